"""Every weight table and graph loads back: unchanged as an equal network, and edited as it was edited."""

import csv
import json

import circuits
import numpy as np
import pytest
from command import netspec_command
from paths import ROOT, SPECS

import netspec
from netspec.convert.loading import network_kind
from netspec.model.circuit import Circuit
from netspec.model.domain import Column, Domain
from netspec.model.readout import Readout
from netspec.model.report import Report

TABLES = (".csv", ".json", ".md", ".tex", ".dot", ".graphml")
EVERY_TABLE = pytest.mark.parametrize("extension", TABLES)
PROVED = Report(ok=True, proved=("x1 > 3 implies answer == S1",), spec_hash="ab" * 32)


def with_columns():
    """Gaps, unknown categories, a column that nothing reads, and a unit that votes for no class."""
    columns = (
        Column("town", "category", None, ("Ayr", "missing", "a is b", ""), others=True, gaps=True),
        Column("spare", "int", (0, 9)),
        Column("kg", range=(-2.5, 6.1), gaps=True, fill=3, unit="kg"),
    )
    inputs = tuple(item for item in Domain.of_columns(columns).inputs if item.name != "spare")
    layer = circuits.layer("linear", "identity", circuits.tenths(np.random.default_rng(0), 3, 7), [0, 1, 2])
    readout = Readout("largest", (1, "1", "no class"), votes=np.array([1, -1, 2]), temperature=0.5)
    return Circuit(Domain(columns, inputs), (layer,), readout)


def odd_names():
    names = (
        " a",
        "two\nlines",
        "p: 1, q",
        "-->",
        "'=1+1",
        "猫 α",
        "&amp;",
        "ends\\",
        "(1)",
        "50% $5$",
        "a;b",
        "Readout:",
    )
    weights = np.random.default_rng(0).integers(1, 4, (2, len(names) + 1))
    first = circuits.layer("gate", "step", weights[:1, 1:], [0])
    second = circuits.layer("gate", "step", weights, [0, 1])
    inputs = [Column(name) for name in names]
    return Circuit(Domain.of_columns(inputs), (first, second), Readout("first", ("", "x, y --> <z> "), label="-->"))


def reloaded(circuit, path, *edits):
    netspec.Network(circuit, PROVED).export(path)
    text = path.read_text("utf-8")
    for old, new in edits:
        assert old in text, old
        text = text.replace(old, new)
    path.write_text(text, "utf-8")
    return netspec.load(path)


@EVERY_TABLE
def test_a_table_loads_as_an_equal_network(extension, tmp_path):
    rng = np.random.default_rng(5)
    every = [make() for make in (*circuits.EVERY, with_columns, odd_names)]
    every += [circuits.random_circuit(rng) for _ in range(10)] + [circuits.random_logic(rng, 3)]
    every += [netspec.load(path).circuit for path in sorted((ROOT / "tests/networks").glob("*.npz"))]
    for circuit in every:
        loaded = reloaded(circuit, tmp_path / f"net{extension}")
        circuits.assert_same(loaded.circuit, circuit)
        assert (loaded.report.ok, loaded.report.proved, loaded.report.spec_hash) == (None, (), "")


BIAS_EDITS = {
    ".csv": ("H1,,-2", "H1,,-5"),
    ".json": ('{"x1": 1}, "bias": -2', '{"x1": 1}, "bias": -5'),
    ".md": ("(1, 0) | -2", "(1, 0) | -5"),
    ".tex": ("($1$, $0$) & $-2$", "($1$, $0$) & -5"),
    ".dot": ('H1\\nsign\\nbias -2", kind="hyperplane", bias="-2"', 'H1\\nsign\\nbias -5", kind="hyperplane", bias=-5'),
    ".graphml": (">-2.0<", ">-5<"),
}


@EVERY_TABLE
def test_edits_take_effect(extension, tmp_path):
    path = tmp_path / f"net{extension}"
    assert netspec.Network(circuits.xor()).predict([[3, 1], [6, 1]]).tolist() == ["S1", "S1"]
    loaded = reloaded(circuits.xor(), path, BIAS_EDITS[extension])
    assert loaded.predict([[3, 1], [6, 1]]).tolist() == ["S2", "S1"]
    netspec_command("export", path, "-o", tmp_path / "again.md")
    assert "Proved" not in (tmp_path / "again.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("extension", "edit"),
    [
        (".csv", (",S1\n", ",odd\n")),
        (".md", ("| S1 |", "| odd |")),
        (".tex", ("& S1", "& odd")),
        (".dot", ("class S1", "class odd")),
    ],
)
def test_what_is_shown_wins_over_the_details(extension, edit, tmp_path):
    path = tmp_path / f"net{extension}"
    assert reloaded(circuits.xor(), path, edit).classes == ("odd", "S2")
    edits = [("counts as 3.", "counts as 4.5."), ("..6.1", "..7"), ("leaves its inputs at 0", "gives no answer")]
    town, spare, kg = reloaded(with_columns(), path, *edits).columns
    assert (town.others, spare.name, kg.fill, kg.range, kg.unit) == (False, "spare", 4.5, (-2.5, 7), "kg")
    assert [column.name for column in reloaded(with_columns(), path, ("spare must", "x")).columns] == ["town", "kg"]


@pytest.mark.parametrize(
    ("note", "rule"),
    [
        ("Rule: the largest output unit gives the class; of equals, the first.", "largest"),
        ("Rule: the first output unit that fires gives the class; if none does, there is no class.", "first"),
        ("Rule: the one output unit that fires gives the class; if none or several do, there is no class.", "only"),
        ("Rule: the second class if the output unit fires, else the first. The classes are off and on.", "binary"),
        ("Rule: the output units give the outputs; a bit is 1 where its unit fires.", "values"),
        ("Readout: only", "only"),
    ],
)
def test_the_readout_as_earlier_versions_worded_it_or_by_name(tmp_path, note, rule):
    path = tmp_path / "old.md"
    path.write_text(
        f"- {note}\n## Inputs\n|input|type|\n|-|-|\n|a|bit|\n## Layer 1: gate\nActivation: step\n"
        f"|unit|weights|bias|{'output' if rule == 'values' else 'class'}|\n|-|-|-|-|\n|G1|(1)|-1|on|\n"
    )
    assert netspec.load(path).rule == rule


def test_a_table_written_by_hand(tmp_path):
    path = tmp_path / "mine.md"
    path.write_text(
        "Rule: first\n## Inputs\n|input|type|\n|-|-|\n|a_1|bit|\n|b|int in 0..3\n## Layer 1: gate\nActivation: step\n"
        "|unit|weights|bias|class|\n|-|-|-|-|\n|low|b: -1|1|small|\n|both|(1,1)|-3|big|\n"
    )
    assert netspec.load(path).predict([[1, 1], [1, 2], [0, 2], [0, 4]]).tolist() == ["small", "big", None, None]


def test_a_csv_that_a_spreadsheet_saved_again(tmp_path):
    path = tmp_path / "net.csv"
    netspec.Network(circuits.rules()).export(path)
    rows = list(csv.reader(path.read_text("utf-8").splitlines()))
    for row in rows:
        row[4] = row[4].upper()
        row.append("remark")
        row[7] = row[7].replace(".", ",") if row[0] in ("weight", "bias") else row[7]
    with open(path, "w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=";", quoting=csv.QUOTE_ALL).writerows([*(row[::-1] for row in rows), [""] * 9])
    assert netspec.load(path).circuit == circuits.rules()


@pytest.mark.parametrize(
    ("extension", "edit", "message"),
    [
        (".csv", ("H1,,-2", "H1,,two"), r"net.csv:5: error: two is not a finite number"),
        (".csv", ("H1,,-2", "H1,,1e999"), "not a finite number"),
        (".csv", ("H1,,-2", "H1,,-2,5"), "9 cells"),
        (".csv", ("H1,x1,", "H1,A1,"), r"net.csv:4: .* neither an input nor a unit of an earlier layer"),
        (".csv", ("sign,false,H1,,", "step,false,H1,,"), "differs from line 4"),
        (".csv", ("bias,1,hyperplane,sign,false,H1,,-2\n", ""), "H1 has no bias"),
        (".csv", ("rule,,,,,,,first", "rule,,,,,,,frist"), "did you mean first"),
        (".csv", ('""classes""', "classes"), "details of this table are damaged"),
        (".json", ('"H1": 1,', '"H1": 1'), r"net.json:\d+:\d+: error: this is not JSON"),
        (".json", ('"H1": 1,', '"H1": NaN,'), "not a finite number"),
        (".json", ('"H1": 1,', '"H1": 1, "H1": 2,'), "H1 twice"),
        (".json", ('"range": null, "categories"', '"range": [0, 1], "categories"'), "does not fit its column"),
        (".md", ("(1, 0) |", "(1) |"), r"net.md:\d+: error: this unit has 1 weight for 2 signals"),
        (".md", ("| H2 |", "| H1 |"), "H1 is used twice"),
        (".md", ("Activation: sign", "Activation: sigmoid"), "no activation sigmoid"),
        (".md", ("| real |", "| float |"), "cannot read the type of input x1"),
        (".tex", ("Layer 2", "Next"), "cannot tell which layer"),
        (".dot", ('label="1", w="1"', 'label="2", w="1"'), "the label says 2, and w says 1"),
        (".dot", ("n0 -> n2", "n0 -> n1 -> n2"), r"net.dot:\d+: error: cannot read this statement"),
        (".graphml", ("</graph>", ""), "not GraphML"),
    ],
)
def test_a_bad_edit_gets_a_located_error(extension, edit, message, tmp_path):
    with pytest.raises(netspec.NetspecError, match=message) as caught:
        reloaded(circuits.xor(), tmp_path / f"net{extension}", edit)
    assert caught.value.problems[0].place.file.endswith(extension)


@EVERY_TABLE
def test_damage_never_raises_another_error(extension, tmp_path):
    path = tmp_path / f"net{extension}"
    rng = np.random.default_rng(1)
    refused = 0
    for circuit in (with_columns(), circuits.adder(), circuits.binary()):
        netspec.Network(circuit).export(path)
        text = path.read_text("utf-8")
        for start in rng.integers(len(text), size=25):
            path.write_text(text[:start] + rng.choice(["", "9", '"', "\n", ","]) + text[start + rng.integers(1, 9) :])
            try:
                netspec.load(path)
            except netspec.NetspecError:
                refused += 1
    assert refused


def test_tables_are_told_from_data_by_their_content(tmp_path):
    point = {"type": "Feature", "properties": {"label_dtype": 1}, "geometry": {"type": "Point", "coordinates": [0, 0]}}
    others = {
        "rows.csv": "entry,layer,kind,value\n1,2,a,b\n",
        "map.json": json.dumps({"notes": ["A unit"], "type": "FeatureCollection", "features": [point]}),
        "rows.json": json.dumps({"others": True, "layers": [1, 2]}),
        "rows.md": "| input | type |\n|---|---|\n| 1 | a |\n",
    }
    for name, text in others.items():
        (tmp_path / name).write_text(text)
        assert network_kind(tmp_path / name) is None
        with pytest.raises(netspec.NetspecError):
            netspec.load(tmp_path / name)
    path = tmp_path / "net.json"
    netspec.Network(circuits.wide()).export(path)
    path.write_text(json.dumps(json.loads(path.read_text()), indent=2, sort_keys=True))
    assert network_kind(path) == "JSON"


@EVERY_TABLE
def test_commands_take_a_table_as_the_network(extension, tmp_path):
    (tmp_path / "rows.csv").write_text("x1,x2\n3,1\n2,2\n")
    netspec_command("export", SPECS / "xor.ns", "-o", tmp_path / f"net{extension}")
    assert netspec_command("run", tmp_path / f"net{extension}", tmp_path / "rows.csv").stdout.split()[1:] == [
        "S1",
        "S2",
    ]


@pytest.mark.parametrize("name", ["net.onnx", "net.CSV", "net.h"])
def test_save_refuses_the_name_of_an_export(name, tmp_path):
    with pytest.raises(netspec.NetspecError, match="use export"):
        netspec.Network(circuits.xor()).save(tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_a_saved_network_keeps_its_proofs(tmp_path):
    netspec.Network(circuits.xor(), PROVED).save(tmp_path / "net")
    assert netspec.load(tmp_path / "net").report == PROVED
