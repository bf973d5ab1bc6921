"""Headers on the host and on two simulated chips."""

import re
import subprocess
from dataclasses import replace
from functools import cache

import chips
import numpy as np
import pytest
from circuits import random_circuit
from command import netspec_command
from integer_networks import layered, rows_for, sensors, tree
from paths import SPECS

import netspec
from netspec.export.code.exported import ExportedEngine
from netspec.export.code.firmware.cost import footprint
from netspec.export.formats import options_for
from netspec.model.builder import Builder
from netspec.model.domain import Column, Domain
from netspec.model.readout import Readout
from netspec.network import Network

PLAIN = sensors(16)
MIXED = sensors(6, mixed=True)
FINE = sensors(3, levels=4000)
SHAPES = {
    "dense": lambda r: layered(PLAIN, [24], 10, r, classes=10),
    "packed": lambda r: layered(sensors(9), [15, 8], 6, r, largest=7, reject=True),
    "sparse": lambda r: layered(sensors(30), [40], 6, r, terms=4),
    "short sums": lambda r: layered(sensors(12, levels=16), [], 30, r, classes=5, largest=40),
    "categories and skips": lambda r: layered(MIXED, [12], 4, r, skip=True),
    "thresholds": lambda r: layered(PLAIN, [30], 6, r, activation="sign", terms=3),
    "outputs": lambda r: layered(MIXED, [10], 2, r, classes=0),
    "16 bits": lambda r: layered(FINE, [8], 1, r, classes=0, activation="relu", largest=2),
    "32 bits": lambda r: layered(FINE, [6], 3, r, activation="relu", largest=3000),
    "axis tree": lambda r: tree(PLAIN, 150, r),
    "sparse tree": lambda r: tree(MIXED, 40, r, terms=3),
    "dense tree": lambda r: tree(PLAIN, 60, r, terms=0),
    "packed tree": lambda r: tree(PLAIN, 60, r, terms=0, largest=7),
    "regression tree": lambda r: tree(FINE, 20, r, classes=0),
    "sum of trees": lambda r: tree(PLAIN, 7, r, classes=2, trees=10),
}


def needs(target):
    if not chips.available(target):
        pytest.skip(f"the compiler or the simulator for {target} is not installed")


@cache
def shape(name):
    return Network(SHAPES[name](np.random.default_rng(0)))


def assert_same(found, expected):
    """Outputs come back as float32."""
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-6 * np.nanmax(np.abs(expected)))


# The host and the Cortex-M0 run the same plain C, so they share most shapes between them.
ON_HOST = [
    "dense",
    "packed",
    "thresholds",
    "outputs",
    "32 bits",
    "axis tree",
    "dense tree",
    "packed tree",
    "sum of trees",
]
ON_CORTEX = ["dense", "packed", "32 bits", *(name for name in SHAPES if name not in ON_HOST)]
BY_TARGET = {"host": ON_HOST, "avr": SHAPES, "cortex_m0": ON_CORTEX}
CASES = [(name, target) for target, names in BY_TARGET.items() for name in names]


@pytest.mark.parametrize(("name", "target"), CASES)
def test_an_integer_network_is_the_same_on_a_chip_and_within_its_estimate(name, target, tmp_path):
    needs(target)
    net = shape(name)
    assert "nothing is rounded" in net.export(tmp_path / "net.h", "int8")[0]
    rows = rows_for(
        net.circuit.domain, 400 if target == "host" else 120 if "tree" in name else 25, np.random.default_rng(1)
    )
    found = chips.run_header(tmp_path / "net.h", rows, target, ["-Wconversion"] * (target == "host"))
    expected = net.engine.answers(rows)
    assert_same(found.answers, expected)
    assert len(np.unique(expected)) > 2
    if target != "host":
        estimate = footprint(net.circuit, target)
        assert found.static_ram == 0 and found.stack <= estimate.ram
        assert found.flash <= estimate.flash <= 1.15 * found.flash
        assert found.cycles.max() <= estimate.cycles <= 1.15 * found.cycles.max()
        assert (name, target) != ("dense", "avr") or found.cycles.max() <= 20 * net.circuit.connections


@pytest.mark.parametrize("name", ["dense", "packed"])
def test_the_margin_is_the_lead_over_the_best_other_class(name, tmp_path):
    needs("host")
    net = shape(name)
    net.export(tmp_path / "net.h", "int8")
    rows = rows_for(net.circuit.domain, 300, np.random.default_rng(1), extremes=False)
    scores = net.engine.outputs(rows)
    own = net.circuit.votes == net.engine.classify(rows)[:, None]
    leads = scores.max(axis=1) - np.where(own, -np.inf, scores).max(axis=1)
    assert np.array_equal(chips.run_header(tmp_path / "net.h", rows, "host").margins, leads)


def test_any_bytes_in_q_get_the_same_answer_everywhere(tmp_path):
    shape("short sums").export(tmp_path / "net.h", "int8")
    driver = f"""#include "{tmp_path / "net.h"}"
const net_input_t *given;
int32_t results[1];
{chips.DECLARATIONS}
void prepare(const void *row) {{ given = (const net_input_t *)row; }}
void measured(void) {{ results[0] = net_predict(given); }}
void finish(void) {{}}
"""
    q = np.random.default_rng(0).choice([-128, -127, -90, 0, 3, 127], (60, 12)).astype(np.int8)
    targets = [target for target in ("host", "avr", "cortex_m0") if chips.available(target)]
    assert len({chips.run_driver(driver, q, 1, target).results.tobytes() for target in targets}) <= 1


def test_two_headers_build_into_a_sketch(tmp_path):
    needs("avr")
    shape("categories and skips").export(tmp_path / "alarm.h", "int8")
    shape("regression tree").export(tmp_path / "curve.h", "int8")
    (tmp_path / "sketch.cpp").write_text("""#define ALARM_TEST
#define ALARM_NAMES
#include "alarm.h"
#include "curve.h"
volatile float reading;
int main() {
    float columns[ALARM_COLUMNS] = {reading, 0, 0, 0, 0, 0, ALARM_MODE_HIGH, 1, ALARM_MISSING}, value;
    alarm_input_t q[ALARM_COLUMNS];
    curve_input_t levels[CURVE_COLUMNS];
    int32_t margin, y = 0;
    alarm_quantize(columns, q);
    curve_quantize(columns, levels);
    curve_outputs(levels, &y);
    curve_dequantize(&y, &value);
    return (alarm_classify(q, &margin) == ALARM_CLASS_C1) + int(value) + alarm_self_test();
}
""")
    for chip in ("atmega328p", "attiny85"):  # the second has no multiplier
        flags = [f"-mmcu={chip}", "-std=gnu++11", "-Os", "-flto", "-Wall", "-Wextra", "-Werror"]
        done = subprocess.run(["avr-g++", *flags, "sketch.cpp"], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


def test_a_network_of_real_numbers_has_no_footprint():
    with pytest.raises(netspec.NetspecError, match="not an integer network"):
        footprint(netspec.compile(SPECS / "iris.ns").circuit)


RULES = """inputs a: int in 1000..1040, b: int in 1000..1040
inputs mode: {off, on}
class high = a + 2 * b > 3070 and mode == on or a < 1005
class odd = (a > 1020) xor (b >= 1030) xor (a - b > 3)
"""


@pytest.mark.parametrize("rule", ["first", "only"])
def test_rules_on_whole_numbers_are_exact(rule, tmp_path):
    needs("host")
    circuit = netspec.compile(netspec.parse(RULES)).circuit
    net = Network(replace(circuit, readout=replace(circuit.readout, rule=rule)))
    assert "nothing is rounded" in net.export(tmp_path / "net.h", "int8")[0]
    rows = np.array([(a, b, mode) for a in range(999, 1042) for b in range(999, 1042) for mode in (0, 1, 2)], float)
    assert np.array_equal(chips.run_header(tmp_path / "net.h", rows, "host").answers, net.engine.classify(rows))


@pytest.mark.parametrize("seed", range(4))
def test_networks_of_any_shape_on_whole_numbers(seed, tmp_path):
    needs("host")
    random = np.random.default_rng(seed)
    circuit = random_circuit(random)
    domain = Domain.of_columns(Column(item.name, "int", (-20, 20)) for item in circuit.inputs)
    net = Network(replace(circuit, domain=domain))
    rows = random.integers(-21, 22, (500, len(domain.columns))).astype(float)
    said = net.export(tmp_path / "net.h", "int8")
    differing = chips.run_header(tmp_path / "net.h", rows, "host").answers != net.engine.classify(rows)
    assert differing.mean() <= (0 if "nothing is rounded" in said[0] else 0.03)


def table(count):
    random = np.random.default_rng(count)
    x = random.normal(size=(count, 4))
    value = x[:, 0] * x[:, 1] + np.abs(x[:, 2]) - x[:, 3] / 2
    return x * [1e-3, 1, 50, 1e4] + [0, 0, 1000, 0], value


@pytest.mark.parametrize(
    ("method", "options", "regression"),
    [
        ("backprop", {"activation": "relu", "hidden": 8, "epochs": 60}, False),
        ("backprop", {"activation": "tanh", "hidden": 5, "epochs": 60}, True),
        ("compact", {"tolerance": 0.1}, False),
    ],
)
def test_a_rounded_network_is_what_was_evaluated_and_close_on_new_rows(method, options, regression, tmp_path):
    needs("host")
    x, value = table(400)
    net = netspec.fit(x, value if regression else value > 0.7, method, regression=regression, **options)
    said = " ".join(net.export(tmp_path / "net.h", "int8"))
    assert re.search("off by at most" if regression else r"differs from netspec's on [\d,]+ of [\d,]+ points", said)
    new = table(1000)[0]
    found = chips.run_header(tmp_path / "net.h", new, "host").answers
    exported = ExportedEngine(net.circuit, options_for(net.circuit, net.report, "int8", x))
    assert_same(found, exported.answers(new))
    if regression:
        assert np.abs(found - net.engine.answers(new)).mean() < 0.02 * value.std()
    else:
        assert (found != net.engine.answers(new)).mean() < 0.02


@pytest.mark.parametrize(("method", "options"), [("compact", {}), ("auto", {"effort": 0.1})])
def test_the_precision_int_keeps_the_answers_of_new_rows(method, options, tmp_path):
    needs("host")
    random = np.random.default_rng(0)
    which = random.integers(8, size=2400)
    x = np.rint(random.normal(size=(8, 30))[which] * 2 + random.normal(size=(2400, 30)) * 4)
    x[:, :3] = x[:, :3] > 6  # columns that seldom vary get large weights
    net = netspec.fit(x[:400], which[:400] % 4, method, **options)
    net.export(tmp_path / "net.h", "int")
    found = chips.run_header(tmp_path / "net.h", x[400:], "host", ["-Wconversion"]).answers
    assert (found != net.engine.classify(x[400:])).mean() < 0.01


def test_a_rounded_regression_tree_is_still_walked(tmp_path):
    needs("host")
    x, value = table(400)
    net = netspec.from_sklearn(pytest.importorskip("sklearn.tree").DecisionTreeRegressor(max_depth=5).fit(x, value))
    net.export(tmp_path / "net.h", "int8", check=x)
    assert "net_walk_axis" in (tmp_path / "net.h").read_text()
    errors = chips.run_header(tmp_path / "net.h", x, "host").answers - net.engine.answers(x)
    assert np.quantile(np.abs(errors), 0.99) < 1e-3


def test_a_network_that_rejects_gives_minus_one_far_from_the_data(tmp_path):
    needs("host")
    x, value = table(400)
    net = netspec.fit(x, value > 0.7, "auto", reject=0.02, effort=0.1)
    net.export(tmp_path / "net.h", "int8")
    far = x[:50] + np.array([0, 0, 0, 1e6])
    assert (net.engine.classify(far) == -1).all()
    answers = chips.run_header(tmp_path / "net.h", np.vstack([far, x]), "host").answers
    assert (answers[:50] == -1).all() and (answers[50:] >= 0).mean() > 0.9


def test_rounded_rules_are_said_to_be_rounded(tmp_path):
    text = "inputs alt in 0..500\nclass down = alt > 121.92\nclass up = otherwise\nexpect (121.92) -> up\n"
    said = " ".join(netspec.compile(netspec.parse(text)).export(tmp_path / "net.h", "int8"))
    assert "NOT kept exactly" in said
    with pytest.raises(netspec.NetspecError, match=r"\(121\.9201\) would break a rule"):
        netspec.compile(netspec.parse(text + "expect (121.9201) -> down")).export(tmp_path / "net.h", "int8")


def test_rounding_needs_to_know_the_columns(tmp_path):
    builder = Builder(Domain.numbered(2))
    taps = builder.connect("perceptron", "sign", [0, 0], [0, 1], [0.3, 0.7], [0.1])
    with pytest.raises(netspec.NetspecError, match="how large x1, x2 can be"):
        Network(builder.finish(Readout("binary", ("a", "b"), taps=taps))).export(tmp_path / "net.h", "int8")


def test_limits_and_targets(tmp_path):
    net = shape("dense")
    flash = footprint(net.circuit, "cortex_m0").flash
    said = net.export(tmp_path / "net.h", "int8", target="cortex_m0", max_bytes=flash)
    assert f"On a Cortex-M0, it takes at most {flash:,} bytes of flash" in " ".join(said)
    for name, precision, options, message in [
        ("net.h", "int8", {"target": "cortex_m0", "max_bytes": flash - 1}, "its code and tables take"),
        ("net.h", "int8", {"target": "uno"}, "no target uno"),
        ("net.h", "float64", {"target": "avr"}, "no 64-bit floats"),
        ("net.h", "int", {"check": np.zeros((1, 16))}, "rounds its own signals"),
        ("net.onnx", "float64", {"target": "avr"}, "not built for a target"),
    ]:
        with pytest.raises(netspec.NetspecError, match=message):
            net.export(tmp_path / name, precision, **options)


@pytest.mark.parametrize("name", ["categories and skips", "sparse tree"])
def test_floats_follow_the_levels_too(name, tmp_path):
    needs("host")
    net = shape(name)
    rows = rows_for(net.circuit.domain, 400, np.random.default_rng(1))
    assert "every row gets netspec's answer" in " ".join(net.export(tmp_path / "net.h", "float32", check=rows))
    assert np.array_equal(chips.run_header(tmp_path / "net.h", rows, "host").answers, net.engine.classify(rows))


@pytest.mark.parametrize(("spec", "precision"), [("iris.ns", "float32"), ("letters.ns", "int")])
def test_tables_stay_in_flash_at_every_precision(spec, precision, tmp_path):
    needs("avr")
    net = netspec.compile(SPECS / spec)
    said = " ".join(net.export(tmp_path / "net.h", precision))
    rows = net.spec.rows.x[::5]
    found = chips.run_header(tmp_path / "net.h", rows, "avr")
    assert np.array_equal(found.answers, net.engine.classify(rows))
    assert found.static_ram == 0 and found.stack < 200
    flash = int(re.search(r"about ([\d,]+) bytes of flash", said)[1].replace(",", ""))
    assert 0.75 * found.flash < flash < 1.5 * found.flash


def test_eval_measures_the_export(tmp_path):
    x, value = table(300)
    np.savetxt(tmp_path / "rows.csv", np.column_stack([x, value > 0.7]), "%.6g", ",", header="a,b,c,d,y", comments="")
    arguments = "eval", tmp_path / "rows.csv", "--method", "compact(tolerance = 0.1)", "--folds", "2", "--precision"
    assert "accuracy" in netspec_command(*arguments, "int8").output
    assert "needs whole" in netspec_command(*arguments, "int", status=2).output


def test_a_bit_from_a_sign_unit_is_0_or_1_in_fixed_point(tmp_path):
    text = "inputs a: int in 0..9, b: int in 0..9\nunit H = sign(a - b)\noutput y = H"
    netspec.compile(netspec.parse(text)).export(tmp_path / "net.h", "int8")
    assert set(re.findall(r"y\[0\] != (\d+)", (tmp_path / "net.h").read_text())) == {"0", "1"}
