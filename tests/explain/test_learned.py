"""The columns and the rules of a network that `auto` learned, from tables whose effects are known."""

import re
import sys
from html import unescape

import numpy as np
import pytest
from command import netspec_command

import netspec
from netspec.analysis.effects import effects
from netspec.explain import steps
from netspec.explain.columns import columns_step
from netspec.model.builder import Builder
from netspec.model.domain import Column, Domain
from netspec.model.readout import Output, Readout
from netspec.model.report import Report
from netspec.model.spec import Rows

pd = pytest.importorskip("pandas")
REGIONS = ["east", "west", "north", "<b>"]


def customers(count, seed):
    """Older people in two regions say yes, as do those with a high or a missing income."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": random.integers(18, 70, count),
            "region": random.choice(REGIONS, count),
            "income": np.where(random.random(count) < 0.1, np.nan, random.integers(0, 100, count)),
            "constant": 1,
        }
    )
    yes = (table.age > 40) & table.region.isin(["east", "west"]) | ~(table.income <= 90)
    return table, np.where(yes, "yes", "no")


@pytest.fixture(scope="module")
def learned():
    return netspec.fit(*customers(1500, 0), "auto")


def design(net):
    return {step.title: step for step in steps.design(net.spec, net.circuit, net.report)}


def holds(condition, row):
    """A printed condition, as a reader would take it."""
    if " and " in condition:
        return all(holds(part, row) for part in condition.split(" and "))
    if condition.startswith("("):
        name = next(word for word in condition[1:].split() if word in row)
        return any(holds(part.replace("missing", f"{name} is missing"), row) for part in condition[1:-1].split(" or "))
    if found := re.fullmatch(r"(\w+) is (not |neither )?(.*)", condition):
        value = "missing" if pd.isna(row[found[1]]) else row[found[1]]
        return (value in re.split(", | or | nor ", found[3])) != bool(found[2])
    return eval(condition, {}, dict(row))


def printed_total(lines, row):
    total = float(lines[0].split()[-1])
    for line in lines[1:]:
        condition, weight = re.match(r"if (.*): \w+ (\S+)", line).groups()
        if holds(condition, row):
            total += float(weight)
    return total


def test_the_printed_rules_give_the_networks_score(learned):
    rules = design(learned)["Rules"]
    table = customers(400, 1)[0]
    totals = [printed_total(rules.lines, row) for row in table.to_dict("records")]
    assert "Nothing else is added" in rules.intro and "yes if the score is above 0" in rules.intro
    assert np.allclose(totals, learned.outputs(table)[:, 1])
    sizes = [abs(float(re.search(r": yes (\S+)", line)[1])) for line in rules.lines[1:]]
    assert len(sizes) > 1 and sizes == sorted(sizes, reverse=True)
    assert len({line.split(":")[0] for line in rules.lines}) == len(rules.lines)


def test_any_conjunction_is_printed_truly():
    """Gaps are filled on either side of a threshold, and categories are listed or excluded."""
    random = np.random.default_rng(0)
    kinds = Column("kind", "category", categories=("a", "b", "c"), others=True, gaps=True)
    domain = Domain.of_columns([Column("x", gaps=True, fill=2.0), kinds])  # x, its gap, a, b, c, the gap of kind
    builder = Builder(domain, "")
    above = builder.connect(
        "hyperplane", "step", np.arange(2), np.zeros(2, int), np.ones(2), np.array([-1.0, -3]), strict=np.ones(2, bool)
    )
    on_x = [{above[0]: 1}, {above[1]: 1}, {above[0]: -1}, {above[1]: -1}, {above[0]: 1, above[1]: -1}, {1: 1}, {1: -1}]
    on_x += [{above[0]: 1, 1: -1}]
    on_kind = [{2: 1}, {2: 1, 3: 1, 5: 1}, {4: -1}, {2: -1, 3: -1, 5: -1}, {5: 1}]
    pairs = [(first, second) for first in on_x for second in on_kind]
    edges = [(n, source, weight) for n, pair in enumerate(pairs) for part in pair for source, weight in part.items()]
    units, sources, weights = np.array(edges).T
    bias = np.array([0.5 - sum(1 in part.values() for part in pair) for pair in pairs])
    rules = builder.connect("and", "step", units, sources, weights.astype(float), bias)
    read = np.concatenate([[1, 3], above, rules])
    builder.connect("linear", "identity", 0 * read, read, random.normal(size=len(read)).round(3), np.array([0.5]))
    net = netspec.Network(builder.finish(Readout("values", targets=(Output("y"),))), Report(method="auto"))
    rows = [{"x": x, "kind": kind} for x in (0, 1, 2, 3, 4, np.nan) for kind in ("a", "b", "c", "new", None)]
    with pytest.warns(UserWarning, match="new category"):
        answers = net.predict(pd.DataFrame(rows))
    assert np.allclose([printed_total(design(net)["Rules"].lines, row) for row in rows], answers)


def test_the_columns_are_told_and_idle_steps_are_not(learned):
    found = design(learned)
    lines = {line.split()[0]: line for line in found["Columns"].lines}
    assert list(found) == ["Columns", "Rules", "The layers"] and lines["Not"] == "Not used: constant."
    assert re.search(r"P\(yes\) rises from \d+% at 40 to \d+% at 41$", lines["age"])
    assert re.search(r"rises from \d+% at 90 to (99|100)% at 91; (99|100)% if missing", lines["income"])
    assert re.search(r"is \d+% for (east|west).*the lowest is \d+% for (north|<b>)", lines["region"])


def test_a_point_lists_just_the_rules_that_hold(learned, tmp_path):
    learned.save(tmp_path / "net.npz")
    rules = [line.split("  (")[0] for line in design(learned)["Rules"].lines[1:]]
    for point, values, answer in [("50,east,?,1", (50, "east", np.nan), "yes"), ("20,new,3,1", (20, "new", 3), "no")]:
        row = dict(zip(["age", "region", "income"], values, strict=True))
        text = netspec_command("explain", tmp_path / "net.npz", "--point", point).stdout.split("The input")[1]
        assert re.findall("if .*", text) == [rule for rule in rules if holds(rule[3:].split(":")[0], row)]
        assert text.endswith(f"answer: {answer}\n")


def test_the_page_keeps_names_as_text(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    table, labels = customers(1500, 0)
    table.assign(label=labels).rename(columns={"age": "<b>"}).to_csv(tmp_path / "a.csv", index=False)
    netspec_command("explain", tmp_path / "a.csv", "-o", tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text("utf-8")
    assert "<b>" not in page and "<b>" in unescape(page) and "<h2>Rules</h2>" in page


def test_importance_and_curves_of_a_plane_are_those_of_theory():
    x = np.random.default_rng(0).normal(size=(4000, 3))
    net = netspec.fit(x, x @ [1, -3, 0.5], "linear")
    found = effects(net.circuit, net.spec.rows)
    # A shuffle adds the weight times the difference of two independent values, whose deviation is the root of 2.
    assert [each.position for each in found.ranking] == [1, 0, 2]
    assert np.allclose([each.loss for each in found.ranking], np.sqrt(2) * np.array([3, 1, 0.5]), rtol=0.06)
    curve = found.curve(1)
    assert np.allclose(curve.means[:, 0], -3 * curve.values, atol=0.2)
    assert [each.loss for each in effects(net.circuit, net.spec.rows).ranking] == [each.loss for each in found.ranking]


def test_accuracy_lost_and_an_effect_that_averages_out():
    rules = "inputs a, b, c class odd = a > 0 and b <= 0 or a <= 0 and b > 0 class even = otherwise"
    circuit = netspec.compile(netspec.parse(rules)).circuit
    x = np.random.default_rng(0).normal(size=(2000, 3))
    rows = Rows(x, ((x[:, 0] > 0) == (x[:, 1] > 0)).astype(int), np.arange(len(x)))
    found = effects(circuit, rows)
    assert found.unused == (2,) and np.allclose([each.loss for each in found.ranking], [0.5, 0.5], atol=0.03)
    assert "depends on other columns" in columns_step(found).lines[0]


def test_a_rare_class_is_ranked_by_log_loss():
    x = np.random.default_rng(0).normal(size=(3000, 2))
    builder = Builder(Domain.numbered(2), "")
    builder.connect(
        "linear", "identity", np.array([1, 1]), np.array([0, 1]), np.array([0.01, 0.8]), np.array([0, -4.0])
    )
    y = np.random.default_rng(1).random(len(x)) < 1 / (1 + np.exp(4 - 0.8 * x[:, 1]))
    found = effects(builder.finish(Readout("largest", ("no", "yes"))), Rows(x, y.astype(int), np.arange(len(x))))
    assert found.measure == "log loss" and found.ranking[0].position == 1 and found.ranking[0].loss > 0.005
