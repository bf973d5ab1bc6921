import json
import subprocess
import sys

import pytest
from command import netspec_command
from paths import SPECS

import netspec

XOR = SPECS / "xor.ns"


@pytest.mark.parametrize("path", sorted(SPECS.glob("*.*[sl]")), ids=lambda path: path.name)
def test_every_spec_compiles_to_the_same_bytes_twice(path, tmp_path):
    status = int("fails" in path.stem)
    for name in "ab":
        netspec_command("compile", path, "-o", tmp_path / f"{name}.npz", status=status)
    assert (tmp_path / "a.npz").read_bytes() == (tmp_path / "b.npz").read_bytes()
    assert netspec.load(tmp_path / "a.npz") == netspec.compile(path)


def test_compile_prints_the_reference_table():
    lines = [" ".join(line.split()) for line in netspec_command("compile", XOR).stdout.splitlines()]
    assert {"hyperplane H1 (1, 0) -2", "and A2 (-1, 1) -1.5", "or O2 (0, 0, 1, 1) 0.5 S2"} <= set(lines)
    assert "convex hull S1 has the corners (0, 4) (4, 0)" in lines
    assert "units 8 in 3 layers, with 14 weights: 2 hyperplane units, 4 AND units, 2 OR units" in lines


def test_the_summary_says_whether_wrong_rows_are_allowed():
    allowed = netspec_command("compile", SPECS / "iris.ns", "--method", "prototypes").stdout
    assert "11 wrong (which this method allows); 1 test case (expect): ok" in allowed
    failed = netspec_command("compile", SPECS / "xor_perceptron_fails.ns", status=1).stdout
    assert "4 rows, 1 wrong: FAILED" in failed and "on line 9" in failed


def test_compile_json():
    summary = json.loads(netspec_command("compile", XOR, "--json").stdout)
    assert [(layer["kind"], layer["units"]) for layer in summary["layers"]] == [
        ("hyperplane", 2),
        ("and", 4),
        ("or", 2),
    ]
    expected = {
        "ok": True,
        "method": "voronoi",
        "inputs": ["x1", "x2"],
        "classes": ["S1", "S2"],
        "rows": 4,
        "wrong": 0,
    }
    assert expected.items() <= summary.items()


def test_a_failed_expect_exits_with_1_and_still_writes_the_network(tmp_path):
    (tmp_path / "a.ns").write_text("A = {(0)} B = {(2)}\nexpect (5) -> A")
    result = netspec_command("compile", tmp_path / "a.ns", "-o", tmp_path / "a.npz", status=1)
    assert "a.ns:2: expected (5) to give A, but it gives B" in result.stderr
    assert not netspec.load(tmp_path / "a.npz").report.ok


@pytest.mark.parametrize(
    ("method", "advice"),
    [
        ("vornoi", "did you mean voronoi?"),
        ("voronoi(from=winner)", "did you mean form?"),
        ("voronoi(form=winer)", "did you mean winner?"),
    ],
)
def test_a_misspelt_method_exits_with_2(method, advice):
    assert advice in netspec_command("compile", XOR, "--method", method, status=2).stderr


def test_run_keeps_a_line_for_each_row(tmp_path):
    (tmp_path / "rows.csv").write_text("note,X2,x1\na,1,3\nb,,3\nc,inf,3\nd,2,2\n")
    netspec_command("compile", XOR, "-o", tmp_path / "net")
    result = netspec_command("run", tmp_path / "net", tmp_path / "rows.csv")
    assert result.stdout == 'class\nS1\n""\n""\nS2\n'
    assert "2 rows" in result.stderr and "lines 3, 4" in result.stderr


def test_run_takes_points():
    assert netspec_command("run", XOR, "--point", "3,1", "--point", "(-1, -1)").stdout == "class\nS1\nS2\n"
    assert (
        netspec_command("run", SPECS / "letters.ns", "--point", "#.... #.... #.... #.... ####.").stdout == "class\nL\n"
    )
    assert "x1, x2" in netspec_command("run", XOR, "--point", "3", status=2).stderr


def test_export(tmp_path):
    netspec_command("export", XOR, "-o", tmp_path / "xor.md")
    assert "-1.5" in (tmp_path / "xor.md").read_text()


def test_no_command_writes_over_its_input(tmp_path):
    data = tmp_path / "d.csv"
    data.write_text(text := "x1,x2,class\n0,0,a\n1,1,b\n")
    (tmp_path / "d.ns").write_text('data "d.csv"')
    for command in (["compile", data], ["export", tmp_path / "d.ns"], ["run", XOR, data]):
        assert "is an input" in netspec_command(*command, "-o", data, status=2).stderr
    assert data.read_text() == text


def test_a_small_compile_loads_no_heavy_library():
    script = "import sys; from netspec.cli.main import main\n"
    script += f"main(['compile', {str(XOR)!r}], standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "numpy" in loaded and not {"numba", "scipy", "pandas", "networkx", "rich", "yaml"} & set(loaded)
    assert not [name for name in loaded if name.startswith("netspec.read.tables")]
