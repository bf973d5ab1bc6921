import ast
import graphlib
import re
import subprocess
import sys

import pytest
from paths import ROOT, SPECS

PACKAGE = ROOT / "netspec"
FRONTS = {"netspec", "netspec.__main__"}  # they stand below everything else


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


SOURCES = {module_name(path): path.read_text("utf-8") for path in PACKAGE.rglob("*.py")}


def imported(source):
    """The netspec modules that some code imports: at any depth, or by naming them in a string."""
    found = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "relative imports would hide from this test"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
            found |= {name if name in SOURCES else node.module for name in names}
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node.value.startswith("netspec."):
            found.add(node.value)
        elif isinstance(node, ast.Call) and "import_module" in ast.unparse(node.func):
            assert not isinstance(node.args[0], ast.JoinedStr | ast.BinOp), "write the module's name in full"
    return found & SOURCES.keys()


def levels():
    """The row of each part, in the table of the architecture page."""
    table = (ROOT / "docs/architecture.md").read_text("utf-8").split("\n## ")[0]
    cells = [line.split("|")[1] for line in table.splitlines() if line.startswith("| `")]
    return {part: number for number, cell in enumerate(cells) for part in re.findall(r"`(\w+)(?:/|\.py)`", cell)}


def part_of(module):
    return "" if module in FRONTS else module.split(".")[1]


def upward_imports(sources):
    level = levels() | {"": len(levels())}
    pairs = ((user, used) for user, source in sources.items() for used in imported(source))
    return [
        (user, used)
        for user, used in pairs
        if part_of(user) != part_of(used) and level[part_of(used)] >= level[part_of(user)]
    ]


def test_each_part_imports_only_from_the_rows_above_it():
    assert {part_of(module) for module in SOURCES} == {"", *levels()}
    assert not upward_imports(SOURCES)


def test_no_modules_import_each_other_in_a_circle():
    needs = {module: imported(source) - {module} for module, source in SOURCES.items()}
    assert set(graphlib.TopologicalSorter(needs).static_order()) == SOURCES.keys()


@pytest.mark.parametrize(
    ("module", "source"),
    [
        ("netspec.model.spec", "import netspec.cli.main"),
        ("netspec.export", "from netspec.explain import steps"),
        ("netspec.runtime.engine", "def later():\n    from netspec import compiler"),
        ("netspec.synthesis.methods", "import_module('netspec.analysis.proving.rules')"),
        ("netspec.cli.main", "from netspec import fit"),
    ],
)
def test_an_import_that_points_up_is_found(module, source):
    assert len(upward_imports({module: source})) == 1


def test_the_root_holds_only_the_fronts():
    assert {path.stem for path in PACKAGE.glob("[a-z]*.py")} == {"api", "compiler", "network", "estimators"}


# Commands that must refuse a spec, or report a failure, and their status. All others must succeed.
STATUS = {
    "assert_fails.ns": dict.fromkeys(["compile", "explain", "train", "export", "plot"], 1),
    "xor_perceptron_fails.ns": dict.fromkeys(["compile", "explain", "train", "export", "plot"], 1),
    **{name: {"train": 2, "eval": 2} for name in ("envelope.ns", "geofence.ns")},
    **{name: {"train": 1, "eval": 2} for name in ("full_adder.ns", "words.ns")},
    **{name: {"train": 1} for name in ("iris.ns", "seven_segment.ns")},  # a perceptron cannot fit them
}


def test_no_command_on_a_spec_of_the_collection_loads_numba(tmp_path):
    script = f"""
import pathlib, sys
from click.testing import CliRunner
from netspec.cli.main import main
for spec in sorted(pathlib.Path(sys.argv[1]).glob("*.*[sl]")):
    for command in ("compile", "explain", "train", "eval", "export -o n.h", "export -o n.onnx", "plot -o n.png"):
        name, *options = command.split()
        result = CliRunner().invoke(main, [name, str(spec), *options], catch_exceptions=False)
        if result.exit_code != {STATUS}.get(spec.name, {{}}).get(name, 0):
            print(spec.name, command, "exited with", result.exit_code)
        assert "numba" not in sys.modules, (spec.name, command)
print("done")
"""
    done = subprocess.run([sys.executable, "-c", script, SPECS], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "done\n", done.stdout + done.stderr[-1000:]


def test_the_library_leaves_the_process_as_it_found_it():
    changers = re.compile(r"\bgc\.|setrecursionlimit|signal\.signal|os\.environ\[.*\] = |\bseterr\(|mallopt")
    assert not [
        name for name, source in SOURCES.items() if part_of(name) not in ("", "cli") and changers.search(source)
    ]
