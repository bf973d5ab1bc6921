"""`%%netspec` and rich display, in a real IPython shell."""

import re
import sys
from html import unescape

import pytest
from paths import SPECS

import netspec

XOR = "class S1 = {(4, 0), (0, 4)}\nclass S2 = {(0, 0), (4, 4)}\n"


@pytest.fixture
def shell(tmp_path, monkeypatch):
    interactive = pytest.importorskip("IPython.core.interactiveshell").InteractiveShell
    from traitlets.config import Config

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # a shell puts its own there
    made = interactive.instance(config=Config(HistoryManager={"enabled": False}))
    assert made.run_cell("%load_ext netspec").success
    yield made
    made.cleanup()
    interactive.clear_instance()


@pytest.fixture
def no_pictures(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)


def run(shell, cell):
    from IPython.utils.capture import capture_output

    with capture_output() as captured:
        result = shell.run_cell(cell)
    return result, captured


def words(html):
    return " ".join(unescape(re.sub("<[^>]*>", " ", html)).split())


def test_a_cell_is_compiled_shown_and_kept(shell):
    pytest.importorskip("matplotlib")
    result, captured = run(shell, f"%%netspec net\n{XOR}")
    (output,) = captured.outputs
    assert result.success and shell.user_ns["net"] == netspec.compile(SPECS / "xor.ns")
    assert "4 rows, 0 wrong" in output.data["text/plain"] and output.data["text/html"].count("<img") == 2
    assert "hyperplane H1 (1, 0) -2" in words(output.data["text/html"])


def test_the_options(shell, no_pictures, tmp_path):
    _, captured = run(shell, f"%%netspec --yaml net --quiet\n{(SPECS / 'xor.yaml').read_text()}")
    assert not captured.outputs and shell.user_ns["net"] == netspec.compile(SPECS / "xor.ns")
    (output,) = run(shell, f"%%netspec --explain --fictive  # why\n{XOR}")[1].outputs
    for text in (output.data["text/plain"], words(output.data["text/html"])):
        assert "H1 bisects (0, 0) and (4, 0)" in text and "its threshold is 2 - 0.5 = 1.5" in text
    (tmp_path / "a.csv").write_text("x,kind\n1,low\n2,low\n8,high\n9,high\n")
    run(shell, '%%netspec net --quiet\ndata "a.csv" label kind\nmethod voronoi')
    assert shell.user_ns["net"].predict([[7]]).tolist() == ["high"]


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("%%netspec net\ninputs x\n\nclass A = y > 0", "<cell>:4:11: error:"),
        ("%%netspec net --yaml\ninputs: [x]\nclases: {}", "<cell>:3:1: error:"),
        (f"%%netspec net --yml\n{XOR}", "did you mean --yaml?"),
        (f"%%netspec class A = {{1}}\n{XOR}", "takes one name"),
    ],
)
def test_an_error_stops_the_cell_with_no_traceback(shell, cell, message):
    result, captured = run(shell, cell)
    shown = captured.stdout + captured.stderr
    assert not result.success and message in shown and "net" not in shell.user_ns
    assert "Traceback" not in shown and ".py" not in shown


def test_a_failed_check_names_its_line_and_keeps_the_network(shell):
    _, captured = run(shell, f"%%netspec net --quiet\n{XOR}expect (3, 1) -> S2")
    assert captured.stderr.startswith("failed: <cell>:4") and shell.user_ns["net"].report.ok is False


def test_reports_traces_and_verdicts_display_richly(shell, no_pictures):
    def shown(value):
        html = shell.display_formatter.format(value)[0]["text/html"]
        assert "<i>" not in html and "<style" not in html and "color:black" not in html
        return words(html)

    text = 'inputs x class "<i>" = {(0)} class B = {(4)} assert x > 3 implies answer == B'
    net = netspec.compile(netspec.parse(text), "voronoi")
    assert shown(net.report).startswith("ok method voronoi rows 2 checked") and "holds" in shown(net.report)
    assert shown(net.check("x > 3 implies answer == B")).startswith("holds")
    broken = net.check("answer == B")
    assert shown(broken).startswith("violated") and "<i>" in broken.detail and broken.detail in shown(broken)
    trained = netspec.compile(netspec.parse(text), "perceptron", trace=True)
    assert all(part.claim in shown(net.diff(trained)) for part in net.diff(trained))
    assert all(" ".join(row) in shown(trained.trace) for row in trained.trace.rows) and "<i>" in shown(trained.trace)
    assert trained.trace._repr_html_().count("font-weight:bold") == 8 * len(trained.trace.causes)
    assert "<i>" in shown(net) and "<i>" in shown(net.explain())
    assert shown(netspec.Network(net.circuit).report).startswith("unchecked")
