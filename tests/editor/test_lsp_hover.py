import re

import pytest
from editing import CURSOR
from markdown_it import MarkdownIt

SPEC = """const ceiling = 400 * 0.3048
inputs alt in 0..ceiling, "top speed": int or missing, mode: {manual, auto}
region high = alt > ceiling
class LAND = alt < 5
class HOLD = otherwise
"""
YAML = "const: {ceiling: 400 * 0.3048}\ninputs: [alt in 0..ceiling]\nclasses:\n  LAND: alt < 5\n  HOLD: otherwise\n"
HAND = """inputs x, y
unit H1 = sign(x - 2)
unit H2 = sign(y - 2)
class A = H1
class B = H2
table {(4, 0) -> A  (4, 4) -> A  (0, 4) -> B}
expect (0, 0) -> none
assert x > 3 implies answer == A
assert answer == A
"""


@pytest.mark.parametrize(
    ("suffix", "text", "word", "wanted"),
    [
        (".ns", SPEC + "assert alt < cei¦ling", "ceiling", "const ceiling = 400 * 0.3048  # 121.92"),
        (".ns", SPEC + "assert a¦lt <", "alt", "inputs alt: real in 0..121.92"),
        (".ns", SPEC + 'assert "top ¦speed" > 1', '"top speed"', 'inputs "top speed": int or missing'),
        (".ns", SPEC + "assert ¦high", "high", "region high = alt > ceiling"),
        (".ns", SPEC + "assert mode == au¦to", "auto", "{manual, auto}"),
        (".ns", SPEC + "method au¦to", "auto", "does well on new rows"),
        (".ns", SPEC + "ass¦ert high", "assert", "to prove"),
        (".ns", "inputs x o¦r missing", "or", "value be missing"),
        (".ns", "inputs x or miss¦ing", "missing", "value be missing"),
        (".ns", "inputs x: b¦it", "bit", "0 or 1"),
        (".ns", "inputs pix¦el: bit[2, 2]", "pixel", "pixel_1_1: bit"),
        (".ns", "un¦it = {(1)} B = {(2)}", "unit", "class unit"),
        (".ns", "method compact(toler¦ance = 0.1)", "tolerance", "or auto. The default is `0`."),
        (".ns", "method voronoi(sc¦ale = true)", "scale", "The default is `false`."),
        (".ns", "inputs x unit H = re¦lu(x)", "relu", "or 0 if"),
        (".ns", 'data "penguins.csv"\nassert isl¦and == Dream', "island", "Biscoe"),
        (".yaml", YAML + "assert: alt < cei¦ling", "ceiling", "121.92"),
        (".yaml", YAML + "expect: [[[1], LA¦ND]]", "LAND", "class LAND = alt < 5"),
        (".yaml", "inputs: {c: [red, dark gr¦een]}", "dark green", "inputs c: {red, dark green}"),
        (".yaml", YAML + "reg¦ions:", "regions", "Maps names to conditions"),
        (".yaml", "method: compact(se¦ed = 1)", "seed", "The default is `0`."),
    ],
)
def test_hover(editor, suffix, text, word, wanted):
    uri, hover = editor.at_cursor("hover", text, suffix)
    assert wanted in hover.contents.value
    assert editor.marked(uri, hover.range) == word


@pytest.mark.parametrize("text", [SPEC + "# a¦lt", SPEC + "assert unkn¦own", "¦"])
def test_nothing_to_say(editor, text):
    assert editor.at_cursor("hover", text)[1] is None
    assert editor.at_cursor("definition", text)[1] is None


def test_what_the_compiled_network_says(editor):
    uri = editor.open(HAND)
    editor.diagnostics(uri, 2)

    def after(start):
        return editor.ask("hover", uri, HAND[: HAND.index(start) + 1])

    assert "gives A\nunits that fire: H1\n" in after("(4, 0)").contents.value
    assert "gives A\nunits that fire: H1, H2\n" in after("(4, 4)").contents.value
    assert "gives no class\nunits that fire: none" in after("(0, 0)").contents.value
    assert editor.marked(uri, after("(0, 4)").range) == "(0, 4)"
    assert "2 rows, 0 wrong\noutput units: H1" in after("A = H1").contents.value
    assert "holds: x > 3" in after("assert x").contents.value
    assert "violated: answer == A" in after("assert answer").contents.value

    editor.change(uri, HAND + "(")
    assert after("(4, 0)") is None  # it would be about another text
    editor.close(uri)


def test_users_text_stays_text(editor):
    name = "``` <img src=x> [a](b)"
    _, hover = editor.at_cursor(
        "hover", f'inputs "{name}"\nregion r = "{name}" > 1 # \n```\n**b** or 1\nassert "`¦{name[1:]}"'
    )
    assert [token.type for token in MarkdownIt().parse(hover.contents.value)] == ["fence"]
    assert name in hover.contents.value


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        (".ns", "inputs a, «b»\nclass A = a < ¦b"),
        (".ns", "inputs a in 0..¦top\nconst «top» = 3"),
        (".ns", "inputs c: {«red», green}\nclass A = c == r¦ed and"),
        (".ns", "inputs A\nclass «A» = A > 1\nassert answer == ¦A"),
        (".ns", "inputs «A»\nclass A = A > 1\nassert ¦A > 2"),
        (".ns", "inputs «p»: bit[2]\nunit H = sign(p_¦2)"),
        (".ns", "inputs x\nunit «H» = sign(x -\nclass A = ¦H"),
        (".ns", "table {(0) -> «A» (1) -> B (2) -> A}\nexpect (0) -> ¦A"),
        (".ns", "class «-1» = {(0)}\nclass 1 = {(1)}\nexpect (0) -> -¦1"),
        (".ns", "class -1 = {(0)}\nclass «1» = {(1)}\nexpect (0) -> ¦1"),
        (".ns", '\ufeffinputs "😀", «"😀😀"»\r\n# \u2028\f\r\nassert "😀" < "😀¦😀"'),
        (".yaml", "inputs: [a, «b»]\nclasses:\n  A: a < ¦b"),
        (".yaml", "classes:\r\n  😀: [[0]]\r\n  «B b»: [[1]]\r\nexpect: [[[1], B¦ b]]"),
        (".yaml", "regions:\n  bad: x <\n  «near»: x < 1\nassert: ne¦ar"),
    ],
)
def test_definition(editor, suffix, text):
    uri, location = editor.at_cursor("definition", re.sub("[«»]", "", text), suffix)
    assert location.uri == uri
    assert list(editor.cut(uri, location.range)) == re.split("[«»]", text.replace(CURSOR, ""))


@pytest.mark.parametrize(
    ("suffix", "text", "file"),
    [
        (".ns", 'data "pen¦guins.csv" label', "penguins.csv"),
        (".ns", 'data "penguins.csv"\nassert ma¦ss > 1', "penguins.csv"),
        (".ns", 'network "nets/¦hand.npz"', "nets/hand.npz"),
        (".yaml", "data: {file: pen¦guins.csv}", "penguins.csv"),
        (".ns", 'data "abs¦ent.csv"', None),
    ],
)
def test_definition_in_a_file(editor, suffix, text, file):
    location = editor.at_cursor("definition", text, suffix)[1]
    assert (location and location.uri) == (file and (editor.folder / file).as_uri())
