import random
import re

import pytest
from editing import CURSOR
from paths import SPECS

from netspec.synthesis.methods import METHODS, option_names

DRONE = """const ceiling = 120
inputs alt in 0..500, "top speed" or missing, mode: {manual, auto} or another
region high = alt > ceiling
class LAND = alt < 5
class HOLD = otherwise
"""
DRONE_YAML = """const: {ceiling: 120}
inputs: [alt in 0..500, top speed, "mode: {manual, auto} or another"]
regions:
  high: alt > ceiling
classes:
  LAND: alt < 5
  HOLD: otherwise
"""
COLUMNS = ["id", "bill length", "island", "mass", "species"]
DATA_OPTIONS = ["label", "weight", "delimiter", "decimal", "header", "ignore"]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("method ¦", METHODS),
        ("class A = {(1,\nmethod vor¦\nclass B = ", METHODS),
        ("A = {(1)} B = {(2)} method ¦", METHODS),
        ("method voronoi(¦", ["form", "scale"]),
        ("method voronoi(scale = true,\n  ¦)", ["form"]),
        ("method voronoi(form = ¦", ["auto", "layers", "winner"]),
        ("method perceptron(weights = (1, 2), rate = ex¦", ["exact"]),
        ("method nonsense(¦", []),
        ("readout ¦", ["largest", "first", "only", "binary", "values"]),
        ("readout largest(type = int64, ¦", ["classes", "label", "temperature"]),
        ("inputs x: ¦", ["real", "int", "bit", "uint"]),
        ("inputs x ¦", ["in", "or missing"]),
        ("inputs c: {a, b} or ¦", ["missing", "another"]),
        ("inputs c: {a, ¦", []),
        (DRONE + "inputs z in 0..¦", ["ceiling"]),
        (DRONE + "class X = alt ¦", ["in", "not in", "is", "and", "or", "xor", "implies"]),
        (DRONE + "class X = alt not ¦", ["in"]),
        (DRONE + "class X = alt is ¦", ["not", "missing"]),
        (DRONE + "class X = mode == ¦", ["manual", "auto"]),
        (DRONE + "class X = alt > > 1 and (mode not in {manual, ¦", ["manual", "auto"]),
        (DRONE + "assert answer != ¦", ["LAND", "HOLD", "none"]),
        (DRONE + "expect (1, 2, auto) -> ¦", ["LAND", "HOLD", "none"]),
        (DRONE + "expect (mode = ¦", ["manual", "auto", "another"]),
        (DRONE + "expect (alt = 1, ¦", ["top speed", "mode"]),
        (DRONE + "expect (1, 2, ¦", ["manual", "auto", "another", "alt", "top speed", "mode"]),
        (DRONE + 'expect ("top speed" = ¦', ["ceiling", "missing"]),
        (DRONE + "class X = alt > 1¦", []),
        (DRONE + "# method ¦", []),
        ("table {(0) -> A (1) -> B (2) -> ¦", ["A", "B"]),
        ("inputs a: bit\noutputs s, c: bit\noutput ¦", ["s", "c"]),
        ('data "penguins.csv" ¦', DATA_OPTIONS),
        ('data "penguins.csv" label ¦', COLUMNS),
        ('data "penguins.csv" label sp¦\nmethod (', COLUMNS),
        ('data "penguins.csv" ignore id, ¦', COLUMNS),
        ('data "penguins.csv" header ¦', ["true", "false"]),
        ('inputs mass, ¦\ndata "penguins.csv"', COLUMNS),
        ('data "penguins.csv"\nclass Adelie = island == ¦', ["Dream", "Biscoe"]),
        ('data "penguins.csv"\nassert answer in {¦', ["Adelie", "Gentoo", "none"]),
        ('data "absent.csv" label ¦', []),
        ('network "nets/¦"', ["nets/hand.npz"]),
        ('network "nets/hand.npz"\nexpect (1, 2) -> ¦', ["up", "down", "none"]),
    ],
)
def test_exactly_these_are_offered(editor, text, wanted):
    assert sorted(editor.offers(text)) == sorted(wanted)


@pytest.mark.parametrize(
    ("text", "present", "absent"),
    [
        ("¦", "inputs class method expect assert data", "and label voronoi"),
        ("inputs x\nclass A = x >\nme¦", "method", ""),
        (DRONE + "class X = ¦", "alt mode ceiling high LAND abs polygon not otherwise", "answer sign method"),
        (DRONE + "class X = high and ¦", "alt high", "otherwise and"),
        (DRONE + "assert ¦", "answer alt high", "otherwise"),
        (DRONE + "region r = polygon(alt, ¦", "alt", "ceiling high abs"),
        (DRONE + "const c = 2 * ¦", "ceiling", "alt high"),
        ("class A = 2 * ¦\ninputs later, other:", "later other", ""),
        ("inputs x\nregion broken = x < (\nclass A = ¦", "broken", ""),
        ("inputs x\nunit H1 = sign(x)\nunit H2 = ¦", "sign relu H1 x", "polygon"),
        ("inputs p: bit[2, 2]\nclass A = ¦", "p_1_1 p_2_2", "p"),
        ("inputs p: bit[28, 28]\nclass A = p_28_¦", "p_28_1 p_28_28", "p_1_1"),
        ("A = {(1, 2)}\nB = {(3, 4)}\nassert ¦", "x1 x2 answer", "x3 A"),
        ('data "penguins.csv" ignore mass\nassert ¦', "island", "mass species"),
        ('network "nets/hand.npz"\nassert ¦', "u v H", ""),
        ('network "nets/hand.npz"\ninputs v in 0..1\nassert ¦', "u v", ""),
        ('network "nets/hand.npz"\ninputs a, b\nassert ¦', "a b", "u v"),
        ('network "nets/hand.npz"\nreadout first(classes = (P, Q))\nassert answer == ¦', "P Q", "up"),
        ('data "¦', "penguins.csv nets/", "label"),
    ],
)
def test_these_are_among_those_offered(editor, text, present, absent):
    offered = set(editor.offers(text))
    assert offered >= set(present.split())
    assert not offered & set(absent.split())


@pytest.mark.parametrize("method", METHODS)
def test_each_method_offers_its_own_options(editor, method):
    assert set(editor.offers(f"method {method}(¦")) == option_names(method)


@pytest.mark.parametrize(
    ("text", "present", "absent"),
    [
        ("inputs: [x]\ncla¦", "classes method expect", "class"),
        ("method: ¦", "voronoi", "inputs"),
        ("method: voronoi(form = ¦\nclasses: [", "layers", "scale"),
        ('method: "voronoi(¦"', "form scale", ""),
        ("inputs: [x, y: ¦", "bit real", ""),
        ("inputs:\n  x: ¦", "bit real", ""),
        (DRONE_YAML + "  X: alt > 1 and ¦", "alt high ceiling", "inputs answer"),
        (DRONE_YAML + "  X: mode == ¦\nmethod: regions", "manual auto", "alt"),
        (DRONE_YAML + "  X: mode == (¦\nmethod: [", "alt high", ""),
        (DRONE_YAML + "assert:\n  - alt > 1\n  - answer == ¦", "LAND HOLD", "alt"),
        (DRONE_YAML + "expect:\n  - [[1, 2, auto], ¦", "LAND none", "alt"),
        (DRONE_YAML + "expect:\n  - [[1, 2, ¦", "manual", "LAND"),
        (DRONE_YAML + "expect:\n  - [{alt: 1, mode: ¦", "manual", "alt"),
        (DRONE_YAML + "expect:\n  - [{alt: 1, m¦", "mode", "manual"),
        (DRONE_YAML + "expect:\n  - (1, 2, auto) -> ¦", "LAND", "alt"),
        ("inputs: [a: bit]\noutputs:\n  y: not ¦", "a", "bit"),
        ("data: pen¦", "penguins.csv", "label"),
        ("data:\n  file: penguins.csv\n  la¦", "label ignore", "penguins.csv"),
        ("data: {file: penguins.csv, ¦", "label ignore", "island"),
        ("data: {file: penguins.csv, ignore: [id, ¦", "island mass", "label"),
        ("data:\n  file: penguins.csv\n  label: ¦", "species", "label"),
        ("method: voronoi # ¦", "", "voronoi"),
    ],
)
def test_yaml(editor, text, present, absent):
    offered = set(editor.offers(text, ".yaml"))
    assert offered >= set(present.split())
    assert not offered & set(absent.split())


@pytest.mark.parametrize(
    ("suffix", "start", "typed", "label", "result"),
    [
        (".ns", "", "method vo¦ron(scale = true)", "voronoi", "method voronoi(scale = true)"),
        (".ns", DRONE, "class X = to¦ > 1", "top speed", 'class X = "top speed" > 1'),
        (".ns", DRONE, 'class X = "to¦" > 1', "top speed", 'class X = "top speed" > 1'),
        (".ns", DRONE, 'class X = "to¦', "top speed", 'class X = "top speed"'),
        (".ns", "", 'data "pen¦" label 5', "penguins.csv", 'data "penguins.csv" label 5'),
        (".ns", "class 0 = {(0)} class 1 = {(1)}\r\n", "expect (1) -> ¦", "1", "expect (1) -> 1"),
        (".ns", '\ufeffinputs "😀", größe ', 'class A = "😀" > gr¦', "größe", 'class A = "😀" > größe'),
        (".ns", "inputs none\n", "class A = ¦", "none", 'class A = "none"'),
        (".yaml", DRONE_YAML, '  X: "1 < to¦"', "top speed", "  X: \"1 < 'top speed'\""),
        (".yaml", "data: {file: penguins.csv,", " label: bill l¦}", "bill length", ' label: "bill length"}'),
    ],
)
def test_what_a_completion_writes(editor, suffix, start, typed, label, result):
    assert editor.completed(start + typed, label, suffix) == start + result


def test_every_word_of_a_spec_is_offered_where_it_stands(editor):
    """The oracle is the spec itself, cut off in the middle of each word that it does not declare there."""
    text = DRONE + 'assert mode in {auto} and abs("top speed") < ceiling or not high implies answer == HOLD\n'
    text += "method regions\nexpect (alt = ceiling, mode = manual) -> LAND"
    words = [word for word in re.finditer(r'"[^"]*"|[A-Za-z]+', text) if word.start() >= len(DRONE)]
    assert len(words) == 22
    for word in words:
        assert word[0].strip('"') in editor.offers(text[: word.start() + 2] + CURSOR), word


@pytest.mark.parametrize("suffix", [".ns", ".ns.yaml"])
def test_any_damaged_text_gets_answers(editor, suffix):
    chance = random.Random(1)
    names = ["envelope.ns", "letters.ns", "full_adder.ns"] if suffix == ".ns" else ["xor.yaml"]
    texts = [DRONE if suffix == ".ns" else DRONE_YAML, *((SPECS / name).read_text() for name in names)]
    offered = 0
    for _ in range(40):
        text = chance.choice(texts)
        for _ in range(3):
            at = chance.randrange(len(text))
            text = text[:at] + chance.choice([*"\"'(){}[],:=#\n\f😀", "", "->"]) + text[at + chance.randrange(9) :]
        uri = editor.open(text, suffix)
        before = text[: chance.randrange(len(text))]
        offered += bool(editor.ask("completion", uri, before))
        editor.ask("hover", uri, before)
        editor.ask("definition", uri, before)
        editor.close(uri)
    assert offered > 5
