"""Words in specs: what they compile to, and what is said of mistakes."""

import re

import numpy as np
import pytest
from command import netspec_command

import netspec
from netspec import NetspecError

ADDER = "inputs a, b: uint[16]\noutput sum: uint[17] = a + b\noutput more = a > b\n"


def compiled(text, syntax="ns", **options):
    return netspec.compile(netspec.parse(text, syntax), **({"effort": 0} | options))


@pytest.fixture(scope="module")
def adder():
    return compiled(ADDER)


def test_a_word_is_one_column_and_one_output(adder):
    assert [(column.name, column.declaration) for column in adder.columns] == [("a", "uint[16]"), ("b", "uint[16]")]
    assert [item.name for item in adder.inputs[15:17]] == ["a[15]", "b[0]"]
    assert [(target.name, target.width) for target in adder.targets] == [("sum", 17), ("more", 0)]
    a, b = np.random.default_rng(0).integers(0, 2**16, (2, 3000))
    answers = adder.predict(np.column_stack([a, b]))
    assert answers.dtype == np.int64 and (answers == np.column_stack([a + b, a > b])).all()
    assert adder.predict([{"b": 30000, "a": 40000}]).tolist() == [[70000, 1]]
    assert np.isnan(adder.predict([[65536, 0], [-1, 0], [0.5, 0]])).all()


def test_the_widest_word_of_one_column_is_exact():
    net = compiled("inputs a, b: uint[53]\noutput d: uint[53] = a - b")
    assert net.predict([[2**53 - 1, 2], [0, 1]]).tolist() == [2**53 - 3, 2**53 - 1]
    assert np.isnan(net.predict([[2**53 + 1, 2]])).all()


def test_a_wider_word_has_a_column_for_each_bit_and_a_spec_still_gives_it_whole():
    text = "inputs a: uint[64], b: uint[8]\noutput s: uint[65] = a + b\nassert s >= a\n"
    net = compiled(f"{text}expect ({2**64 - 1}, 2) -> {2**64 + 1}, (b = 1, a = 4) -> 5")
    assert net.report.ok and len(net.columns) == 65 and len(net.targets) == 65
    assert not compiled(f"{text}expect ({2**64 - 1}, 2) -> {2**64}").report.ok
    assert f"a = {2**64 - 1}" in net.check(f"s != {2**64 + 254}").detail


def test_an_expect_is_exact_however_large_the_word():
    report = compiled("inputs a: uint[40]\noutput s: uint[41] = a + 1\nexpect (999999999999) -> 999999999999").report
    assert "to give (999999999999), but it gives (1000000000000)" in report.failures[0]


def test_claims_and_differences_speak_of_words(adder):
    assert (
        adder.check("sum == a + b")
        and adder.check("more implies a - b >= 1")
        and adder.check("sum[0] == (a[0] xor b[0])")
    )
    result = adder.check("sum < 131070")
    assert (result.point, result.answer) == ({"a": 65535, "b": 65535}, {"sum": 131070, "more": 0})
    other = ADDER.replace("a + b", "a + b + (a == 77) * (b == 50)")
    (change,) = adder.diff(compiled(other))
    assert (change.claim, change.point, change.answer["sum"]) == ("sum changes", {"a": 77, "b": 50}, 128)
    assert adder.check(netspec.parse(ADDER)) and adder.check(netspec.parse(other)).point == {"a": 77, "b": 50}


@pytest.mark.parametrize(
    "text",
    [
        "inputs: ['a, b: uint[16]']\noutputs:\n  sum: uint[17] = a + b\n  more: a > b",
        "inputs:\n  - a\n  - b: uint[16]\noutputs:\n  - 'sum: uint[17] = a + b'\n  - more = a > b",
        "inputs: 'a, b: uint[16]'\noutputs:\n  - sum: uint[17]\n  - more: bit\n  - more: a > b\n  - sum: a + b",
    ],
)
def test_yaml_has_words(adder, text):
    assert compiled(text, "yaml") == adder


@pytest.mark.parametrize(
    ("text", "rows", "answers"),
    [
        ("inputs x, y, z: bit\noutput n: uint[3] = x + y + z", [[1, 1, 1], [0, 1, 0]], [3, 1]),
        ("inputs x: bit[101]\noutput m = popcount(x) >= 51", [[1] * 51 + [0] * 50, [0] * 51 + [1] * 50], [1, 0]),
        ("const n = 3\ninputs a: uint[n]\noutput y = a[n - 1]", [[4], [3]], [1, 0]),
        ("inputs a: uint[2]\noutputs g: uint[2]\noutput g[1] = a[1]\noutput g[0] = a[0] xor a[1]", [[2], [3]], [3, 2]),
        ("inputs a: uint[2]\noutput m = a > 1\noutput y: uint[2] = m * a", [[1], [3]], [[0, 0], [1, 3]]),
        ("inputs a: uint[2]\noutputs s: uint[4]\ntable {(0) -> 0 (1) -> 1 (2) -> 4 (3) -> 9}", [[3], [2]], [9, 4]),
    ],
)
def test_forms(text, rows, answers):
    net = compiled(text)
    assert net.report.ok and net.predict(rows).tolist() == answers


def test_words_stand_beside_other_columns_in_rules():
    text = "inputs a: uint[4], x: real, m: {on, off}\nclass A = a * a > 50 and x < 1 and m == on\nclass B = a + x > 9"
    net = netspec.compile(netspec.parse(text + "\nassert a[3] and x >= 2 implies answer == B"))
    assert net.report.ok
    assert net.predict([[8, 0, "on"], [7, 0, "on"], [7, 2.5, "off"]]).tolist() == ["A", None, "B"]


def test_a_data_file_gives_words(tmp_path):
    (tmp_path / "rows.csv").write_text("a,b,s\n" + "".join(f"{a},{b},{a + b}\n" for a in range(4) for b in range(4)))
    (tmp_path / "s.ns").write_text(
        'inputs a, b: uint[2]\noutputs s: uint[3]\ndata "rows.csv"\nmethod gates(effort = 0)'
    )
    assert netspec.compile(tmp_path / "s.ns").predict([[3, 2]]).tolist() == [5]
    assert netspec_command("run", tmp_path / "s.ns", "--point", "3,3").stdout.split() == ["s", "6"]
    assert netspec_command("run", tmp_path / "s.ns", tmp_path / "rows.csv").stdout.split()[-2:] == ["5", "6"]


@pytest.mark.parametrize(
    ("marked", "said"),
    [
        ("inputs c: uint[«0»]\noutput y = c > 1", "from 1 to 256"),
        ("output y: uint[«257»] = a", "from 1 to 256"),
        ("inputs c: «uint»\noutput y = c > 1", "needs one width"),
        ("inputs c: «uint8»\noutput y = a > 1", "write uint[8]"),
        ("inputs c: uint[4] in «0»..9\noutput y = c > 1", "range of its width"),
        ("output y: «real» = a", "a bit or a word"),
        ("output y: uint[8] = «a / b»", "cannot be divided"),
        ("output y = «a / 2» > b", "cannot be divided"),
        ("output y: uint[8] = «a xor b»", "work bit by bit"),
        ("output y = a == 0«xFF»", "write 255"),
        ("output y: uint[9] = a <«<» 1", "multiply by a power of two"),
        ("output y: uint[4] = a[7«:»4]", "take the bits one by one"),
        ("outputs «y»: uint[4], z: bit\noutput z = a > b", "y has no condition"),
        ("output y = a[«8»]", "a[0], the lowest, to a[7]"),
        ("output y = a[«b»]", "whole number or a const"),
        ("inputs x: bit[3]\noutput y = «x[1]»", "x_1 to x_3"),
        ("inputs x: real\noutput y: uint[9] = «a + x»", "cannot hold x, which is real"),
        ("output y: uint[9] = «0.5 * a»", "has a fraction"),
        ("output y = «a + b»", "output y: uint[8] = ..."),
        ("inputs c: uint[200]\noutput y: uint[8] = «c * c»", "limit is 16,384 pairs"),
        ("output y = «countones»(a) > 2", "write popcount"),
        ("output y = «popcount(a - b)» > 2", "cannot be negative"),
        ("output «a»: uint[8] = b", "already the name of an input"),
        ("output y: uint[8] = a\noutput «y»: uint[8] = b", "defined twice"),
        ("output y: uint[8] = «z»\noutput z: uint[8] = b", "not defined until later"),
        ("output y: uint[8] = a\nexpect («256», 0) -> 0", "change the width of a"),
        ("output y: uint[8] = a\nexpect (1, 0) -> «256»", "in 0..255"),
        ("output y: uint[60] = a\nexpect (1, 0) -> «-1»", "a whole number in 0..1152921504606846975"),
    ],
)
def test_a_mistake_with_words_is_pointed_at(marked, said):
    before, under, after = re.split("[«»]", f"inputs a, b: uint[8]\n{marked}")
    with pytest.raises(NetspecError) as caught:
        netspec.parse(before + under + after)
    (problem,) = caught.value.problems
    assert said in str(problem) and problem.help
    assert problem.place.text[problem.place.column - 1 :][: problem.place.width] == under
