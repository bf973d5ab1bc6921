"""The sentences about units are true, and the documents keep them."""

import itertools
import re
import shutil
import subprocess
import sys
from fractions import Fraction

import circuits
import numpy as np
import pytest
from command import netspec_command
from paths import SPECS

import netspec
from netspec.explain.working import unit_sentences
from netspec.model.circuit import Circuit
from netspec.model.domain import Domain, Input
from netspec.model.readout import Output, Readout

POINTS = "class A = {(1, 1), (6, 5), (2, 4)} class B = {(5, 2), (8, 0.5)} class C = {(0, 7), (9, 8)}"
AWKWARD = r"""inputs "$x$", "{0} & 50%_#"
class "<b>" = {(0, 0), (3, 1)} class "- a|b" = {(1, 1.5)} class "\\α猫" = {(4, 4)}"""


def compiled(text, method=None):
    return netspec.compile(netspec.parse(text), method)


def value(text):
    """Of arithmetic on numbers and on tuples."""
    text = re.sub(r"[\d.]+", lambda match: f"F('{match[0]}')", text).replace("^", "**")
    text = re.sub(
        r"\(((?:[^(),]|F\([^)]*\)|\(-F\([^)]*\)\))+, (?:[^(),]|F\([^)]*\)|\(-F\([^)]*\)\))+)\)", r"A([\1])", text
    )
    return np.ravel(eval(text, {"F": Fraction, "A": np.array})).tolist()


def test_the_design_is_named():
    text = str(compiled(POINTS).explain())
    assert "H3 bisects (0, 7) and (9, 8), and fires on the side of (9, 8)." in text
    assert "Its weights are (9, 8) - (0, 7) = (9, 1). It passes through the midpoint (4.5, 7.5)" in text
    assert "A1 is the cell of (6, 5), for class A." in text and "B has 1 cluster" in text


@pytest.mark.parametrize("fictive", [False, True])
@pytest.mark.parametrize(
    "method", ["voronoi", "voronoi(scale = true)", "voronoi(form = winner)", "prototypes", "hulls"]
)
def test_every_sum_adds_up_to_the_units_own_numbers(method, fictive):
    net = compiled(POINTS, method)
    every = [layer.exact(unit) for layer in net.layers for unit in range(len(layer))]
    numbers = dict(zip(net.circuit.signal_names[2:], every, strict=True))
    worked = set()
    for line in str(net.explain(fictive=fictive)).splitlines():
        if start := re.match(r"  ([HAOL]\d+)\b", line):
            name = start[1]
        if match := re.search(r"Its weights are (.*?) = (\(.*?\))\.", line):
            assert value(match[1]) == value(match[2]) == [numbers[name][0].get(n, 0) for n in range(2)]
        if match := re.search(r"its (bias|threshold) is (.*) = (\S+)\.$", line):
            assert match[1] == ("threshold" if fictive else "bias")
            assert value(match[2]) == value(match[3]) == [-numbers[name][1] if fictive else numbers[name][1]]
            worked.add(name)
    assert worked == {name for name in numbers if method != "hulls" or name[0] != "H"}


def test_cells_that_were_joined_and_points_that_were_left_out():
    grid = str(compiled("class A = {(0, 0), (0, 1)} class B = {(1, 0), (1, 1)}").explain())
    assert "A1 joins the cells of (0, 0) and (0, 1)" in grid and "is the cell" not in grid
    text = str(compiled("class A = {(0, 0), (9, 1), (8, 7), (7, -6)} class B = {(12, 0)}").explain())
    assert re.search(r"Left out .*: \(0, 0\)\.", text) and "cell of (0, 0)" not in text


def test_a_given_network_is_not_said_to_come_from_the_rows(tmp_path):
    compiled(POINTS).save(tmp_path / "a.npz")
    (tmp_path / "a.ns").write_text(f'inputs x1, x2\nnetwork "a.npz"\n{POINTS}')
    for net in (netspec.compile(tmp_path / "a.ns"), netspec.load(tmp_path / "a.npz")):
        text = str(net.explain())
        assert "bisects" not in text and "H3 fires where 9 x1 + x2 >= 48." in text


def test_a_unit_that_is_only_called_and_is_not_explained_as_one(tmp_path):
    netspec.compile(SPECS / "xor.ns").export(tmp_path / "a.md")
    (tmp_path / "a.md").write_text((tmp_path / "a.md").read_text().replace("-1.5", "0.5", 1))
    net = netspec.load(tmp_path / "a.md")
    assert unit_sentences(net.circuit, None)[4] == "A1 fires where H1 - H2 >= -0.5."
    assert "H1 and not H2" not in str(net.explain())


def test_sentences_about_gates_have_their_truth_tables():
    rng = np.random.default_rng(0)
    domain = Domain.of_inputs(Input(name, "bit") for name in "abc")
    rows = list(itertools.product([0, 1], repeat=3))
    forms = set()
    for _ in range(150):
        weights = rng.choice([-1, 0, 1, 1], (1, 3)) * rng.choice([1, 2])
        layer = circuits.layer("gate", "step", weights, [rng.integers(-6, 4) / 2], strict=rng.random(1) < 0.5)
        circuit = Circuit(domain, (layer,), Readout("values", targets=(Output("y", "bit"),)))
        sentence = unit_sentences(circuit, None)[3].removesuffix(" It stands for y.")
        if match := re.fullmatch(r"G1 fires where at least (\d) of these hold: (.*)\.", sentence):
            form, code = "count", f"sum([{match[2]}]) >= {match[1]}"
        elif match := re.fullmatch(r"G1 (always|never) fires\.", sentence):
            form, code = match[1], str(match[1] == "always")
        else:
            form, code = "formula", re.fullmatch(r"G1 fires where (.*?)( holds)?\.", sentence)[1]
        forms.add(form)
        said = [int(eval(code, dict(zip("abc", row, strict=True)))) for row in rows]
        assert said == netspec.Network(circuit).predict(rows).tolist(), sentence
    assert len(forms) == 4


@pytest.mark.parametrize("make", circuits.EVERY)
def test_every_kind_of_unit_has_a_sentence(make):
    circuit = make()
    sentences = unit_sentences(circuit, None)
    assert list(sentences) == list(range(circuit.starts[0], circuit.starts[-1]))[:1000]
    assert all(text.startswith(circuit.signal_names[signal]) for signal, text in sentences.items())


def test_markdown_keeps_every_line_and_names_stay_text():
    parser = pytest.importorskip("markdown_it").MarkdownIt("commonmark").enable("table")
    explanation = compiled(AWKWARD).explain([[1, 2]])
    tokens = parser.parse(explanation.markdown())
    inline = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for children in inline for child in children} == {"text"}
    texts = {"".join(child.content for child in children) for children in inline}
    lines = [line.strip() for step in explanation.steps if "layers" not in step.title for line in step.lines]
    assert (
        set(lines) <= texts and {"<b>", "- a|b", "bias"} <= texts and "table_open" in {token.type for token in tokens}
    )


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(tmp_path):
    nets = [
        compiled(AWKWARD),
        compiled(AWKWARD, "voronoi(form = winner)"),
        compiled("class A = {(1e-30)} class B = {(7e40)}"),
    ]
    nets += [netspec.compile(SPECS / name) for name in ("full_adder.ns", "geofence.ns", "letters.ns")]
    nets += [netspec.Network(make()) for make in circuits.EVERY]
    documents = [
        net.explain([[c.categories[0] if c.categories else 0 for c in net.columns]], fictive=n % 2 == 1).latex()
        for n, net in enumerate(nets)
    ]
    bodies = "".join(re.search(r"(?s)\\begin{document}(.*)\\end{document}", text)[1] for text in documents)
    preamble = documents[0].partition(r"\begin{document}")[0]
    (tmp_path / "all.tex").write_text(rf"{preamble}\begin{{document}}{bodies}\end{{document}}", "utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "all.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert run.returncode == 0 and "Missing character" not in (tmp_path / "all.log").read_text("latin-1"), run.stdout[
        -1500:
    ]
    assert r"\{0\} \& 50\%\_\#" in documents[0]


def test_the_command_writes_what_python_does(tmp_path):
    explanation = netspec.compile(SPECS / "xor.ns").explain([[3, 1]], fictive=True)
    assert r"$H_{1}\colon\ x_{1} - 2 = 0$" in explanation.latex() and r"\begin{tabular}" in explanation.latex()
    command = ["explain", SPECS / "xor.ns", "--point", "3,1", "--fictive"]
    assert netspec_command(*command).stdout == f"{explanation}\n" and "H1: (1)(3) + (2)(-1) = 1 -> 1" in str(
        explanation
    )
    for style in ("md", "tex"):
        explanation.save(tmp_path / f"a.{style}")
        netspec_command(*command, "-o", tmp_path / f"b.{style}")
        printed = netspec_command(*command, "--format", style).stdout
        assert (tmp_path / f"a.{style}").read_text() == (tmp_path / f"b.{style}").read_text() == printed
    assert "does not match" in netspec_command(*command, "--format", "md", "-o", tmp_path / "c.tex", status=2).stderr
    with pytest.raises(netspec.NetspecError, match=r"\.html"):
        explanation.save(tmp_path / "a.txt")


def test_a_small_design_needs_no_large_library():
    script = f"""
import sys
sys.modules.update(dict.fromkeys(["matplotlib", "scipy", "numba", "shapely"]))
import netspec
for text in {POINTS!r}, "class A = {{(0, 0), (1, 2)}} class B = {{(5, 1)}}", "inputs x class A = x > 1 class B = x < 0":
    explanation = netspec.compile(netspec.parse(text)).explain()
    assert "Planes" in explanation.markdown() and "Planes" in explanation.latex()
    assert "no pictures" in explanation.html()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-1500:]
