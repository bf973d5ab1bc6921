import csv
import itertools
import shutil
import subprocess
from fractions import Fraction

import numpy as np
import pytest
from command import netspec_command
from oracles import exact
from paths import SPECS

import netspec

AND = [((0, 0), 0), ((0, 1), 0), ((1, 0), 0), ((1, 1), 1)]
OR = [((0, 0), 0), ((0, 1), 1), ((1, 0), 1), ((1, 1), 1)]
FOUR = [((2, 2), 0), ((1, -2), 1), ((-2, 2), 0), ((-1, 1), 1)]
ZEROS = {"weights": 0, "bias": 0}


def from_table(rows, **options):
    table = " ".join(f"{point} -> {bit}" for point, bit in rows)
    return netspec.compile(netspec.parse(f"outputs y: bit table {{ {table} }}"), "perceptron", **options)


def numbers(net):
    layer = net.layers[0]
    return [[*map(exact, w), exact(b)] for w, b in zip(layer.weights, layer.bias, strict=True)]


@pytest.mark.parametrize(
    ("rows", "options", "weights", "epochs", "updates"),
    [
        (AND, {"rate": 0.1, "weights": (0.3, -0.1), "bias": -0.2, "learn_bias": False}, [0.1, 0.1, -0.2], 5, 6),
        (OR, {"rate": 0.5, **ZEROS}, [0.5, 0.5, -0.5], 4, 5),
        (FOUR, ZEROS, [-2, -3, 1], 3, 3),
        (FOUR, {"ties": "rest", **ZEROS}, [0, -1, 2], 2, 2),
        (AND[::-1], {"margin": 0.2, **ZEROS}, [2, 3, -4], 10, 22),
    ],
)
def test_textbook_traces(rows, options, weights, epochs, updates):
    net = from_table(rows, **options)
    assert net.report.ok and numbers(net) == [list(map(exact, weights))]
    assert (net.report.facts["epochs"], net.report.facts["updates"]) == (epochs, updates)
    assert net.predict([point for point, _ in rows]).tolist() == [bit for _, bit in rows]


def naive(x, y, classes, rate):
    """Every state of the textbook loop from zero weights, in fractions, until it converges."""
    rows = [np.array([*map(exact, row), Fraction(1)]) for row in x]
    w = np.full((1 if classes == 2 else classes, len(rows[0])), Fraction(0))

    def answer(w, row):
        nets = list(w @ row)
        return int(nets[0] >= 0) if classes == 2 else nets.index(max(nets))

    def updated(w, row, label, step):
        new = w.copy()
        if classes == 2:
            new[0] += step * (2 * label - 1) * row
        else:
            new[answer(w, row)] -= step * row
            new[label] += step * row
        return new

    clean = False
    while not clean:
        clean = True
        for row, label in zip(rows, y.tolist(), strict=True):
            if answer(w, row) != label:
                steps = (k for k in itertools.count(1) if answer(updated(w, row, label, k), row) == label)
                w, clean = updated(w, row, label, next(steps) if rate == "exact" else exact(rate)), False
                yield w


def separable(rng, rows, classes):
    x = rng.integers(-20, 21, (8 * rows, 3)) / 10
    scores = x @ (np.eye(3)[:, :classes] + rng.normal(0, 0.3, (3, classes)))
    keep = np.flatnonzero(np.diff(np.sort(scores)[:, -2:])[:, 0] > 0.3)[:rows]
    return x[keep], scores[keep].argmax(axis=1)


@pytest.mark.parametrize("rows", [30, 300])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("rate", [0.1, "exact"])
def test_both_arithmetics_agree_with_a_naive_loop(rows, classes, rate):
    x, y = separable(np.random.default_rng([rows, classes]), rows, classes)
    states = list(naive(x, y, classes, rate))
    net = netspec.fit(x, y, method="perceptron", rate=rate, **ZEROS)
    assert net.report.ok and numbers(net) == states[-1].tolist() and net.report.facts["updates"] == len(states)


@pytest.mark.parametrize("classes", [2, 3, 6])
def test_the_best_weights_seen_are_kept(classes):
    rng = np.random.default_rng(classes)
    x, y = rng.integers(-3, 4, (25, 2)) / 2, np.arange(25) % classes
    net = netspec.fit(x, y, method="perceptron", epochs=6, **ZEROS)
    wrong = []
    for w in itertools.islice(naive(x, y, classes, 1), net.report.facts["updates"]):
        nets = np.column_stack([x, np.ones(25)]) @ w.astype(float).T
        wrong.append(((nets[:, 0] >= 0 if classes == 2 else nets.argmax(axis=1)) != y).sum())
    assert not net.report.ok and net.report.wrong == min(wrong)


def test_agrees_with_scikit_learn_under_its_convention():
    linear_model = pytest.importorskip("sklearn.linear_model")
    x, y = separable(np.random.default_rng(0), 400, 2)
    x += np.random.default_rng(1).normal(0, 0.01, x.shape)
    theirs = linear_model.Perceptron(shuffle=False, tol=None, max_iter=200).fit(x, y)
    layer = netspec.fit(x, y, method="perceptron", margin=0, **ZEROS).layers[0]
    assert np.allclose(layer.weights, theirs.coef_) and np.allclose(layer.bias, theirs.intercept_)


def test_updates_keep_within_novikoffs_bound():
    rng = np.random.default_rng(0)
    for _ in range(10):
        plane, x = rng.normal(size=4) * [1, 1, 1, 0.1], np.column_stack([rng.normal(size=(80, 3)), np.ones(80)])
        x = x[np.abs(x @ plane) > 0.3]
        bound = (x**2).sum(axis=1).max() * (plane @ plane) / np.abs(x @ plane).min() ** 2
        assert 0 < netspec.fit(x[:, :3], x @ plane > 0, method="perceptron", **ZEROS).report.facts["updates"] <= bound


def test_of_the_functions_of_3_bits_exactly_the_threshold_ones_are_learned():
    corners = list(itertools.product((0, 1), repeat=3))
    planes = np.array(list(itertools.product(range(-3, 4), repeat=4)))
    threshold = {tuple(row) for row in (planes[:, :3] @ np.array(corners).T >= planes[:, 3:]).astype(int).tolist()}
    assert len(threshold) == 104
    for bits in itertools.product((0, 1), repeat=8):
        report = from_table(zip(corners, bits, strict=True)).report
        assert report.ok == (bits in threshold)
        assert report.ok or report.facts["separability"] == "none"


def test_three_bands_need_the_multiple_perceptron():
    net = netspec.compile(SPECS / "three_bands.ns")
    scores, probabilities = net.outputs([[2, 0.5]]), net.predict_proba([[2, 0.5]])
    assert net.report.ok and np.allclose(probabilities, np.exp(scores) / np.exp(scores).sum())
    report = netspec.compile(SPECS / "three_bands.ns", independent=True).report
    assert not report.ok and "No plane separates middle" in report.failures[-1]


def test_independent_units_leave_undefined_regions():
    net = netspec.compile(netspec.parse("A = {(0, 3)} B = {(-3, -2)} C = {(3, -2)}"), "perceptron", independent=True)
    x = np.random.default_rng(0).normal(size=(500, 2)) * 5
    fired = (x @ net.layers[0].weights.T + net.layers[0].bias >= 0).sum(axis=1)
    assert net.report.ok and (fired != 1).sum() > 0 and ((net.predict_index(x) == -1) == (fired != 1)).all()


def test_a_failure_says_whether_more_passes_help(tmp_path):
    assert "more passes will do it" in from_table(AND, epochs=1, **ZEROS).report.failures[-1]
    result = netspec_command("train", SPECS / "xor_perceptron_fails.ns", "-o", tmp_path / "n.npz", status=1)
    assert "No single layer" in result.stderr and "(0.5, 0.5)" in result.stderr
    assert netspec.load(tmp_path / "n.npz").report.wrong == 1


def test_a_large_diagnosis_waits_to_be_asked_for():
    rng = np.random.default_rng(0)
    x, y = rng.integers(0, 9, (2500, 150)), rng.integers(2, size=2500)
    found = [netspec.fit(x, y, method="perceptron", epochs=2, diagnose=d).report.facts for d in (False, True)]
    assert [facts["separability"] for facts in found] == ["not decided", "none"]


def test_training_goes_on_from_the_present_weights(tmp_path):
    start = from_table(AND[:1] + AND[3:], rate=0.5, ties="rest", **ZEROS)
    before = numbers(start)
    x, y = zip(*AND, strict=True)
    after = start.train(x, y)
    direct = from_table(AND, rate=0.5, ties="rest", weights=start.layers[0].weights[0], bias=start.layers[0].bias)
    assert after == direct and after.report.history == direct.report.history and numbers(start) == before
    start.save(tmp_path / "a.npz")
    (tmp_path / "and.csv").write_text("x1,x2,y\n0,0,0\n0,1,0\n1,0,0\n1,1,1\n")
    netspec_command("train", tmp_path / "a.npz", tmp_path / "and.csv", "-o", tmp_path / "b.npz")
    assert netspec.load(tmp_path / "b.npz") == direct


def test_training_refuses_a_new_class_and_misshapen_weights():
    with pytest.raises(netspec.NetspecError, match="no class S3"):
        netspec.compile(SPECS / "xor.ns").train([[0, 0]], ["S3"])
    with pytest.raises(netspec.NetspecError, match="3 numbers"):
        from_table(AND, weights=(1, 2, 3))


def test_the_trace_in_each_format(tmp_path):
    def trace(style):
        return netspec_command("train", SPECS / "and_perceptron.ns", "--trace", "--format", style).stdout

    rows = list(csv.reader(line for line in trace("csv").splitlines() if not line.startswith("#")))
    assert len(rows) == 21 and rows[3] == ["1", "3", "(1, 0)", "0.1", "+1", "-1", "(0.2, -0.1)", "-0.2"]
    assert "b is not learned" in trace("text") and trace("md").count("\n|") == 22
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    (tmp_path / "t.tex").write_text(trace("tex"))
    subprocess.run(["pdflatex", "-halt-on-error", "t.tex"], cwd=tmp_path, check=True, capture_output=True)


def test_run_gives_probabilities():
    out = netspec_command("run", SPECS / "three_bands.ns", "--point", "0,0", "--probabilities").stdout.splitlines()
    assert out[0] == "class,p(left),p(middle),p(right)"
    assert sum(map(float, out[1].split(",")[1:])) == pytest.approx(1)


@pytest.mark.parametrize("classes", [2, 20])
def test_a_large_training_keeps_its_best_pass(classes):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(4000, 15))
    y = (x @ rng.normal(size=(15, classes)) + rng.normal(size=(4000, classes))).argmax(axis=1)
    rows, w, wrong = np.column_stack([x, np.ones(len(x))]), np.zeros((classes, 16)), []

    def answers(rows):  # with two classes, a tie goes to the second
        return (rows @ w.T).argmax(axis=-1) if classes > 2 else (rows @ w[1] >= 0).astype(int)

    for _ in range(12):
        for row, label in zip(rows, y, strict=True):
            if (given := answers(row)) != label:
                w[label] += row
                w[given] -= row
        wrong.append((answers(rows) != y).sum())
    assert netspec.fit(x, y, method="perceptron", epochs=12, **ZEROS).report.wrong == min(wrong) < wrong[-1]


@pytest.mark.parametrize("classes, inputs", [(2, 1), (2, 21), (3, 2), (4, 4), (9, 7)])
@pytest.mark.parametrize(
    "options",
    [{}, {"margin": 0}, {"margin": 2.5, "rate": 0.5}, {"ties": "rest"}, {"learn_bias": False, "shuffle": True}],
)
def test_the_quick_passes_take_the_steps_of_the_general_loop(classes, inputs, options, monkeypatch):
    """The rows are in tenths, so both work exactly, and they meet many ties."""
    rng = np.random.default_rng(classes)
    x, y = rng.integers(-1, 2, (400, inputs)) / 10, rng.integers(classes, size=400)
    monkeypatch.setattr("netspec.analysis.convergence.diagnosis", lambda *_: ("not decided", "stalled"))
    quick = netspec.fit(x, y, method="perceptron", epochs=5, **ZEROS, **options)
    monkeypatch.setattr("netspec.synthesis.one_layer.training._Problem.counting_pass", lambda self: None)
    general = netspec.fit(x, y, method="perceptron", epochs=5, **ZEROS, **options)
    assert numbers(quick) == numbers(general) and quick.report.history == general.report.history
