import csv
import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from fractions import Fraction
from html import unescape
from pathlib import Path

import circuits
import numpy as np
import pytest

import netspec
from netspec.base.errors import NetspecError
from netspec.export.escape import csv_cell
from netspec.export.formats import FORMATS, export
from netspec.export.tables.content import shortened
from netspec.export.tables.terminal import text_table
from netspec.model.domain import Domain, Input
from netspec.model.readout import RULES


def exported(circuit, path):
    assert export(circuit, path) == ()
    return path.read_text("utf-8-sig")


def assert_by_hand(circuit, inputs, units, rule, taps, labels):
    """`units` has (name, activation, strict, weights by source, bias), in the table's order."""
    for point in circuits.points(circuit):
        values = dict(zip(inputs, point, strict=True))
        for name, activation, strict, weights, bias in units:
            net = sum(Fraction(weight) * values[source] for source, weight in weights.items()) + Fraction(bias)
            values[name] = circuits.activate(activation, net, strict)
        assert circuits.decide(rule, [values[tap] for tap in taps], labels) == circuits.answer(circuit, point)


@pytest.mark.parametrize("make", circuits.EVERY)
def test_csv_by_hand(make, tmp_path):
    rows = list(csv.DictReader(exported(make(), tmp_path / "t.csv").splitlines()))
    assert not any(cell.startswith("=") for row in rows for cell in row.values())
    inputs, units, weights, taps, labels = [], [], {}, [], []
    for row in rows:
        if row["entry"] == "input":
            inputs.append(row["unit"])
        elif row["entry"] == "weight":
            weights[row["source"]] = row["value"]
        elif row["entry"] == "bias":
            units.append((row["unit"], row["activation"], row["strict"] == "true", weights, row["value"]))
            weights = {}
        elif row["entry"] in ("class", "output"):
            taps += [row["unit"]] if row["unit"] else []
            labels.append(row["value"].removeprefix("'"))
    (rule,) = (row["value"] for row in rows if row["entry"] == "rule")
    assert_by_hand(make(), inputs, units, rule, taps, labels)


@pytest.mark.parametrize("make", circuits.EVERY)
def test_json_by_hand(make, tmp_path):
    table = json.loads(exported(make(), tmp_path / "t.json"), parse_float=str)
    units = [
        (unit["name"], layer["activation"], unit["strict"], unit["weights"], unit["bias"])
        for layer in table["layers"]
        for unit in layer["units"]
    ]
    votes = {"binary": [0, 1], "values": []}.get(table["rule"], table["votes"])
    labels = [str(table["classes"][vote]) for vote in votes]
    assert_by_hand(make(), [item["name"] for item in table["inputs"]], units, table["rule"], table["taps"], labels)


@pytest.mark.parametrize("make", [m for m in circuits.EVERY if m().rule not in ("values", "binary")])
def test_rendered_markdown_by_hand(make, tmp_path):
    renderer = pytest.importorskip("markdown_it").MarkdownIt().enable("table")
    notes, *parts = renderer.render(exported(make(), tmp_path / "t.md")).split("<h2>")
    assert "<b>" not in "".join(parts)

    def rows(part):
        head, *body = (map(unescape, re.findall(r"<t[hd]\b.*?>(.*)</t", row)) for row in part.split("<tr>")[1:])
        head = list(head)
        return [dict(zip(head, cells, strict=True)) for cells in body]

    inputs = before = [row["input"] for row in rows(parts[0])]
    units, outputs = [], []
    for part in parts[1:]:
        for row in rows(part):
            terms = row["weights"].strip("()").split(", ") if row["weights"] else []
            named = not row["weights"].startswith("(")
            weights = dict(term.split(": ") for term in terms) if named else dict(zip(before, terms, strict=True))
            activation = re.search(r"Activation: (\w+)", part)[1]
            units.append((row["unit"], activation, row.get("strict") == "yes", weights, row["bias"]))
            outputs += [row] if row.get("class") else []
        before = [row["unit"] for row in rows(part)]
    outputs.sort(key=lambda row: int(row.get("order", 0)))
    (rule,) = (name for name, text in RULES.items() if text in notes)
    assert_by_hand(make(), inputs, units, rule, [r["unit"] for r in outputs], [r["class"] for r in outputs])


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles_and_keeps_names(tmp_path):
    alphabet = "".join(map(chr, range(0x180))) + "αΩ≤猫"
    exotic = circuits.reading(
        circuits.binary(), classes=(" ".join(re.findall(".{1,20}", alphabet, re.DOTALL)), "a--b"), label_dtype="object"
    )
    documents = [exported(c, tmp_path / "t.tex") for c in (*(make() for make in circuits.EVERY), exotic)]
    preamble = documents[0].partition(r"\begin{document}")[0]
    bodies = "\n".join(re.search(r"\\begin{document}(.*)\\end{document}", d, re.DOTALL)[1] for d in documents)
    (tmp_path / "all.tex").write_text(rf"{preamble}\begin{{document}}{bodies}\end{{document}}", "utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "all.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert run.returncode == 0, run.stdout[-1500:]
    assert r"Overfull \vbox" not in run.stdout
    if not shutil.which("pdftotext") or "lmodern" not in run.stdout:
        pytest.skip("it compiles, but reading the text back needs pdftotext and the lmodern fonts")
    text = subprocess.check_output(["pdftotext", "-layout", "all.pdf", "-"], cwd=tmp_path, encoding="utf-8")
    for name in (*circuits.AWKWARD, "a--b", "[U+732B]"):
        assert name in text


@pytest.mark.parametrize("extension", FORMATS)
def test_files_grow_with_the_connections(extension, tmp_path):
    small, large = (tmp_path / f"{name}{extension}" for name in ("small", "large"))
    domain = Domain.of_inputs([Input("x1", "bit" if extension in (".blif", ".v") else "real")])
    export(replace(circuits.wide(200), domain=domain), small)
    export(replace(circuits.wide(2000), domain=domain), large)
    assert large.stat().st_size < 13 * small.stat().st_size


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("t.xls", {}, r"no export format \.xls\nhelp: .*\.csv, \.json"),
        ("t", {}, "no extension"),
        ("t.csv", {"precision": "float32"}, "takes no precision float32"),
        ("t.csv", {"precision": "float23"}, "did you mean float32"),
        ("t.DOT", {"max_bytes": 0}, "takes no size limit"),
        ("missing/t.md", {}, "cannot write"),
    ],
)
def test_refusals_write_nothing(name, options, message, tmp_path):
    with pytest.raises(NetspecError, match=message):
        export(circuits.xor(), tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_every_format_is_documented():
    text = (Path(__file__).parents[2] / "docs" / "formats.md").read_text("utf-8")
    assert all(f"`{extension}`" in text for extension in FORMATS)


def test_csv_cells():
    for text in ("-1", "+2.5e-3", "-", "+", "+/-", "<=50K", 'a"b', "a,b", "a\nb", " a", "a;=b", "Größe"):
        assert next(csv.reader([f"{csv_cell(text)},"])) == [text, ""]
    for text in ("=1+1", "-1+1", "+A1", "@SUM(A1)", "\t=1", '=F("a",1)', "=\n1"):
        assert next(csv.reader([csv_cell(text)])) == [f"'{text}"]


def test_excel_is_told_of_utf8_only_where_needed(tmp_path):
    for circuit, start in ((circuits.xor(), b"entry"), (circuits.awkward(), b"\xef\xbb\xbfentry")):
        export(circuit, tmp_path / "t.csv")
        assert (tmp_path / "t.csv").read_bytes().startswith(start)


def test_the_reference_table_on_a_terminal():
    table, notes = text_table(circuits.xor()).split("\n\n")
    assert table.splitlines() == [
        "layer       unit  weights       bias  class",
        "hyperplane  H1    (1, 0)          -2",
        "hyperplane  H2    (0, 1)          -2",
        "and         A1    (1, -1)       -1.5",
        "and         A2    (-1, 1)       -1.5",
        "and         A3    (1, 1)        -1.5",
        "and         A4    (-1, -1)      -1.5",
        "or          O1    (1, 1, 0, 0)   0.5  S1",
        "or          O2    (0, 0, 1, 1)   0.5  S2",
    ]
    assert RULES["first"] in notes and "cut short" not in notes


def test_a_large_table_is_cut_short_without_visiting_every_unit():
    circuit = circuits.wide(100_000)
    text = text_table(circuit, most_units=3, most_weights=2)
    for part in (
        "H3: 1, H4: -1",
        "A2: 1, A4: 1, ... 49,998 more",
        "... and 99,997 more units",
        "cut short",
    ):
        assert part in text
    assert len(text) < 1500 and "signal_names" not in vars(circuit)


def test_a_deep_table_is_cut_short():
    deep = replace(circuits.binary(), layers=circuits.xor().layers[:1] * 50)
    text = text_table(circuits.reading(deep, taps=np.array([101])))
    assert "38 more layers" in text and re.search("H100 .* True", text)


def test_the_terminal_states_strictness_order_and_skips():
    text = text_table(circuits.rules())
    assert "H1 (strict)" in text and "s > 0" in text and "in the order A2, A1, A3." in text
    assert re.search(r"G2 +a: 1, b: 1, c: 1, G1: -2 +-1 +sum", text_table(circuits.adder()))
    assert "H1'" in text_table(circuits.renamed(circuits.xor(), "H1", "y"))


def test_the_notes_name_the_units_of_each_activation():
    units = "unit a = relu(x) unit b = relu(-x) unit c = relu(x - 1) unit d = tanh(a + b + c) unit e = relu(d)"
    notes = netspec.compile(netspec.parse(f"inputs x {units} output y = e")).table().splitlines()
    assert "For a to c, e, the unit's value is the larger of s and 0." in notes
    assert "For d, the unit's value is tanh(s)." in notes
    assert "Each of these units starts a layer: a, d, e." in notes
    assert not [note for note in notes if "bit" in note]
    assert "A bit is 1 if its unit fires" in text_table(circuits.adder())


def test_an_added_unit_is_not_named_after_one_written_by_hand():
    spec = "inputs x, y unit H1 = sign(x) unit H2 = step(y) class A = H1 and H2 class B = otherwise"
    names = netspec.compile(netspec.parse(spec)).circuit.signal_names
    assert names[2:5] == ("H1", "H2", "H3")


def test_names_stay_text_on_a_terminal():
    text = text_table(circuits.awkward(), most_units=20)
    assert all(f"  {name}\n" in text for name in circuits.AWKWARD)
    assert "\x1b" not in text_table(
        circuits.reading(circuits.binary(), classes=("\x1b[2J", "\x1b[1m"), label_dtype="object")
    )


def test_shortened_numbers_keep_their_size():
    for digits in ("0." + "3" * 40, "-" + "7" * 40, "1" * 15 + "." + "2" * 30, "1." + "5" * 30 + "e-90"):
        short = shortened(digits)
        assert len(short) < 24 and float(short.replace("...", "")) == pytest.approx(float(digits), rel=1e-8, abs=0)
    assert "cut short" in text_table(circuits.long_digits())


def test_the_terminal_table_loads_no_slow_library():
    code = "import sys, netspec.export.tables.terminal, netspec.export.formats, netspec.convert.storage\n"
    code += "print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"scipy", "networkx", "rich", "pandas"} & set(loaded)
