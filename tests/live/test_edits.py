import random

import pytest

import netspec
from netspec.live.edits import Editor, snapped
from netspec.model.domain import Column

TEXTS = {
    "ns": [
        "inputs x, y\nclass A = {(0, 0), (1, 2)}  # two\nclass B = {(5, 5), (6, 1),}\nmethod voronoi\n",
        "inputs x, y\nA = {\n  (0, 0),  # one, (9, 9)\n  (1, 2)\n}\nB = {(y = 5, x = 5)} class C = {(6, 1)}",
        "inputs x, y\r\ntable { (0, 0) -> A  (1, 2) -> A\r\n  (5, 5) -> B, (6, 1) -> B }\r\n",
        "const k = 5\ninputs x, y\nclass A = {(0, 0), (1, 2)}\ntable {\n  (k, k) -> B\n  (6, 1) -> B\n}",
    ],
    "yaml": [
        "inputs: [x, y]\nclasses:\n  A: [[0, 0], [1, 2]]  # two\n  B: [[5, 5], [6, 1]]\nmethod: voronoi\n",
        "inputs: [x, y]\nclasses:\n  A:\n    - [0, 0]  # one\n    - [1, 2]\n"
        "  B:\n  - - 5\n    - 5\n  - x: 6\n    y: 1\n",
        "inputs: [x, y]\nclasses: {A: [[0, 0], [1, 2]], B: [[5, 5], [6, 1]]}",
        "inputs: [x, y]\ntable:\n  - [[0, 0], A]\n  - (1, 2) -> A\n  - [[5, 5], B]\n  - '(6, 1) -> B'\n",
    ],
}


def editor(text, syntax="ns"):
    return Editor(text, syntax, netspec.parse(text, syntax))


def labelled(text, syntax):
    spec = netspec.parse(text, syntax)
    return [(*x, spec.classes[y]) for x, y in zip(spec.rows.x.tolist(), spec.rows.y, strict=True)]


@pytest.mark.parametrize(("syntax", "text"), [(syntax, text) for syntax, texts in TEXTS.items() for text in texts])
def test_random_edits_change_just_their_point_and_keep_the_comments(syntax, text):
    chance = random.Random(0)
    comments = text.count("#")
    for turn in range(60):
        rows = labelled(text, syntax)
        row = chance.randrange(len(rows))
        x, y = 10.5 + turn, chance.randint(-9, 9)
        action = chance.choice(["add", "add", "move", "delete", "delete"])
        if action == "add":
            label = chance.choice(["A", "B", "new one", "no", "7"])
            text = editor(text, syntax).added({"x": x, "y": y}, label)
            rows.append((x, y, label))
        elif action == "move":
            text = editor(text, syntax).moved(row, {"x": x, "y": y})
            rows[row] = (x, y, rows[row][2])
        elif len({each[2] for n, each in enumerate(rows) if n != row}) > 1:
            text = editor(text, syntax).deleted(row)
            del rows[row]
        assert sorted(labelled(text, syntax)) == sorted(rows), text
        assert text.count("#") == comments, text


def test_the_text_is_laid_out_as_a_person_would():
    text = "class A = {(0, 0), (1, 2)}\nclass B = {(5, 5)}  # far\nclass C = {(9, 9)}\n"
    assert editor(text).added({"x1": 3, "x2": -0.5}, "A").startswith("class A = {(0, 0), (1, 2), (3, -0.5)}\n")
    assert editor(text).deleted(1).startswith("class A = {(0, 0)}\n")
    assert editor(text).deleted(0).startswith("class A = {(1, 2)}\n")
    assert editor(text).deleted(3) == "class A = {(0, 0), (1, 2)}\nclass B = {(5, 5)}  # far\n"
    assert editor(text).added({"x1": 3, "x2": 3}, "D") == text + "class D = {(3, 3)}\n"


def test_a_row_of_a_regression_moves_with_its_output():
    text = "inputs x outputs y\ntable { (0) -> 1  (1) -> (2) }"
    assert editor(text).moved(0, {"x": 4}, -3).endswith("{ (4) -> -3  (1) -> (2) }")
    assert editor(text).moved(1, {"x": 1}, 7).endswith("{ (0) -> 1  (1) -> (7) }")
    assert editor(text).added({"x": 2}, "2.5").endswith("(1) -> (2)  (2) -> 2.5 }")


def test_a_new_point_keeps_the_last_rows_category_and_a_bitmap_is_drawn():
    text = 'inputs x: real, kind: {up, "far down"}\nclass A = {(0, up)}\nclass B = {(1, "far down")}'
    assert '{(0, up), (3, "far down")}' in editor(text).added({"x": 3}, "A")
    bitmaps = 'class A = {"#. .#"}\nclass B = {".. ##"}'
    values = dict(zip(netspec.parse(bitmaps).domain.positions, [1, 1, 0, 1], strict=True))
    assert editor(bitmaps).added(values, "B").endswith('{".. ##", "## .#"}')


def test_a_point_that_yaml_shares_is_not_changed_in_two_places():
    text = "classes:\n  A: [[&n 0, 0], [*n, 1]]\n  B: [[5, 5]]\n"
    with pytest.raises(netspec.NetspecError, match="cannot make this change"):
        editor(text, "yaml").moved(0, {"x1": 3})


def test_rules_have_no_points_to_edit():
    with pytest.raises(netspec.NetspecError, match="no points of its own"):
        editor("inputs x\nclass A = x < 0\nclass B = otherwise")


def test_a_dragged_number_is_short_and_allowed():
    assert snapped(3.14159, 12) == 3.1
    assert snapped(0.0314159, 0.12) == 0.031
    assert snapped(31415.9, 120_000) == 31_000
    assert snapped(3.6, 1, Column("n", "int")) == 4
    assert snapped(11.3, 12, Column("x", range=(0, 10))) == 10
