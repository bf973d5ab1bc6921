import os
import re

import pytest
from editing import Editor
from lsprotocol.types import DiagnosticSeverity, MarkupKind

XOR = "class S1 = {(4, 0), (0, 4)}\nclass S2 = {(0, 0), (4, 4)}\n"
ODD = '\ufeffinputs "😀é", «"😀é"»\r\n# \f \u2028\r\nA = {(0, 0)}\rclass "😀" = {«(1,\r\n 2, 3)»}'


def test_an_error_comes_with_its_advice_and_goes_when_mended(editor):
    uri = editor.open(XOR + "method voronoy")
    [error] = editor.diagnostics(uri)
    assert error.message == "there is no method voronoy\nhelp: did you mean voronoi?"
    assert (editor.marked(uri, error.range), error.severity) == ("voronoy", DiagnosticSeverity.Error)
    editor.change(uri, XOR + "method voronoi")
    assert editor.diagnostics(uri) == []
    editor.change(uri, XOR + "method")
    assert "the text ends here" in editor.diagnostics(uri)[0].message
    editor.close(uri)
    assert editor.diagnostics(uri) == []


def check_odd_positions(editor):
    uri = editor.open(re.sub("[«»]", "", ODD))
    twice, too_long = editor.diagnostics(uri)
    parts = re.split("[«»]", ODD)
    assert editor.cut(uri, twice.range)[:2] == tuple(parts[:2])
    assert editor.cut(uri, too_long.range)[:2] == ("".join(parts[:3]), parts[3])
    assert editor.cut(uri, twice.related_information[0].location.range)[:2] == ("\ufeffinputs ", '"😀é"')
    return uri


def test_positions_in_utf_16(editor):
    check_odd_positions(editor)


def test_an_editor_that_counts_bytes_and_takes_no_markdown(tmp_path):
    editor = Editor(tmp_path, "utf-8", markdown=False)
    hover = editor.ask("hover", check_odd_positions(editor), '\ufeffinputs "😀')
    assert (hover.contents.kind, hover.contents.value) == (MarkupKind.PlainText, 'inputs "😀é": real')
    assert editor.quit() == (0, "")


def test_failed_expects_and_violated_asserts(editor):
    before = sorted(editor.folder.rglob("*"))
    uri = editor.open(XOR + "expect (4, 0) -> S2\nassert x1 > 3 implies answer == S1")
    assert editor.diagnostics(uri) == []
    expect, claim = editor.diagnostics(uri, 2)
    assert expect.message == "expected (4, 0) to give S2, but it gives S1"
    assert editor.marked(uri, expect.range) == "expect (4, 0) -> S2"
    assert editor.marked(uri, claim.range) == "assert x1 > 3 implies answer == S1"
    x1, x2 = map(float, re.search(r"x1 = ([-\d.]+), x2 = ([-\d.]+)", claim.message).groups())
    assert x1 > 3 and x2 >= 2
    assert sorted(editor.folder.rglob("*")) == before
    editor.close(uri)


def test_yaml(editor):
    uri = editor.open("classes:\n  😀: [[0, 0], [1, 1]]\n  B: [[2, 2], [1, 1]]\n", ".yaml")
    [error] = editor.diagnostics(uri)
    assert editor.cut(uri, error.range)[1:] == ("[1, 1]", "]\n")
    assert editor.cut(uri, error.related_information[0].location.range)[0].endswith("😀: [[0, 0], ")
    editor.change(uri, "clases: 1")  # it stays a spec
    assert "did you mean classes" in editor.diagnostics(uri)[0].message


def test_the_yaml_of_other_tools_is_left_alone(editor):
    text = "name: greet\ninputs:\n  who: {required: true}\noutputs: {}\nruns: {using: node20}\n"
    other = editor.open(text, ".yaml")
    assert editor.diagnostics(editor.open(text, ".ns.yaml"))
    assert (other, 1) not in editor.published
    assert editor.ask("completion", other, text) == []


def test_a_problem_in_a_data_file_is_shown_at_its_statement(editor):
    (editor.folder / "bad.csv").write_text("x,kind\n1,a\n2,b\n99,a\n")
    uri = editor.open('inputs x in 0..9\ndata "bad.csv"')
    [error] = editor.diagnostics(uri)
    assert editor.marked(uri, error.range) == "data"
    location = error.related_information[0].location
    assert (location.uri, location.range.start.line) == ((editor.folder / "bad.csv").as_uri(), 3)


def test_a_notice_is_a_hint_and_an_unsaved_spec_finds_the_files_of_the_workspace(editor):
    uri = editor.open('data "penguins.csv"', uri="untitled:Untitled-1")
    notice, *_ = editor.diagnostics(uri)
    editor.close(uri)
    assert notice.severity == DiagnosticSeverity.Hint
    assert "left out column id" in notice.message


def test_a_changed_data_file_is_read_again(editor):
    path = editor.folder / "changing.csv"
    text = 'data "changing.csv" label '
    uri = editor.open(text)
    for time, name in enumerate(["old", "new"]):
        path.write_text(f"x,{name}\n1,a\n2,b\n")
        os.utime(path, (time, time))
        assert [item.label for item in editor.ask("completion", uri, text)] == ["x", name]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="it needs a named pipe")
def test_a_pipe_is_not_read(editor):
    os.mkfifo(editor.folder / "pipe.csv")
    [error] = editor.diagnostics(editor.open('data "pipe.csv"'))
    assert "does not read from a pipe" in error.message


def test_large_data_is_fitted_only_on_saving(editor):
    rows = "".join(f"{n % 7}.{'0' * 400}1,{'ab'[n % 7 > 3]}\n" for n in range(2600))
    (editor.folder / "large.csv").write_text("x,kind\n" + rows)
    text = 'data "large.csv"\nmethod prototypes\nexpect (0) -> b'
    uri = editor.open(text)
    assert editor.diagnostics(uri) == []  # the file has not been read yet
    assert "save the spec" in editor.diagnostics(uri, 2)[-1].message
    editor.save(uri)
    assert "but it gives a" in editor.diagnostics(uri, 5)[0].message
    editor.change(uri, text + " (")
    assert editor.diagnostics(uri)[0].severity == DiagnosticSeverity.Error


def test_an_edit_stops_a_compile_that_would_take_days(editor):
    uri = editor.open(XOR + "method backprop(epochs = 1000000000)")
    editor.diagnostics(uri)
    editor.save(uri)  # which compiles with no pause
    editor.diagnostics(uri, 2)
    assert "voronoi" in editor.offers("method ¦")
    editor.change(uri, XOR + "expect (0, 0) -> S1")
    assert "but it gives S2" in editor.diagnostics(uri, 2)[0].message
    editor.close(uri)
