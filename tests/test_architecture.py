import ast
import graphlib
import re
import subprocess
import sys

from paths import ROOT, SPECS

PACKAGE = ROOT / "netspec"
MODULES = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in PACKAGE.rglob("[a-z]*.py")}


def imported(path):
    """The netspec modules that a file imports, at any depth of its code."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom | ast.Import):
            base = getattr(node, "module", None)
            yield from MODULES.keys() & {base, *(f"{base}.{a.name}" if base else a.name for a in node.names)}


def test_imports_run_one_way_as_the_architecture_page_says():
    table = (ROOT / "docs/architecture.md").read_text("utf-8").split("\n## ")[0]
    rows = [re.findall(r"`(\w+)/?`", line.split("|")[1]) for line in table.splitlines() if line.startswith("| `")]
    level = {part: number for number, parts in enumerate(rows) for part in parts}
    needs = {name: set(imported(path)) for name, path in MODULES.items()}
    assert not [(a, b) for a in needs for b in needs[a] if level[b.split(".")[1]] > level[a.split(".")[1]]]
    assert len(list(graphlib.TopologicalSorter(needs).static_order())) == len(MODULES)


def test_no_command_on_a_spec_of_the_collection_loads_numba(tmp_path):
    script = """
import pathlib, sys
from click.testing import CliRunner
from netspec.cli.main import main
for spec in sorted(pathlib.Path(sys.argv[1]).glob("*.*[sl]")):
    for command in ("compile", "explain", "train", "eval", "export -o n.h", "export -o n.onnx", "plot -o n.png"):
        name, *options = command.split()
        CliRunner().invoke(main, [name, str(spec), *options], catch_exceptions=False)
        assert "numba" not in sys.modules, (spec.name, command)
"""
    done = subprocess.run([sys.executable, "-c", script, SPECS], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-1000:]
