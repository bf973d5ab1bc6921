import random

import numpy as np
import pytest

import netspec
from netspec.read.data import read_data

ADDER = ".i 3\n.o 2\n.ilb a b c\n.ob carry sum\n.p 7\n11- 10\n1-1 10\n-11 10\n100 01\n010 01\n001 01\n111 01\n.e\n"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "f.pla").write_text(text, encoding="utf-8")
        return read_data(tmp_path / "f.pla")

    return read


def column(spec):
    """The first output on each row, with ? for a don't-care."""
    given = {int("".join(str(int(v)) for v in x), 2): y for x, y in zip(spec.rows.x, spec.rows.y[:, 0], strict=True)}
    return "".join({0: "0", 1: "1"}.get(given.get(n), "?") for n in range(2 ** len(spec.inputs)))


@pytest.mark.parametrize(
    ("kind", "wanted"),
    [
        ("", "110???00"),
        (".type fd", "110???00"),
        (".type f", "11000100"),
        (".type fr", "110??1??"),
        (".type fdr", "110?????"),
        (".type r", "11011111"),
        (".type dr", "110???11"),
    ],
)
def test_what_each_type_means(read, kind, wanted):
    assert column(read(f".i 3\n.o 1\n{kind}\n000 1\n001 4\n010 0\n011 -\n10- 2\n101 1\n110 ~\n")) == wanted


def test_zero_says_nothing_by_default_but_clashes_in_fr(read):
    assert column(read(".i 1\n.o 1\n- 0\n1 1\n")) == "01"
    for kind in ("fr", "fdr"):
        with pytest.raises(netspec.NetspecError, match=r"(?s)f.pla:5.*on and off at 1.*f.pla:4"):
            read(f".i 1\n.o 1\n.type {kind}\n- 0\n1 1\n")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("11- 10", "1 1 -|1 0  # both"),
        ("11- 10", "11\n-\n10"),
        (".i 3", "A full adder\n.i 3"),
        (".p 7\n", ""),
        (".e\n", ""),
        (".e\n", ".end\nanything"),
        (".p 7", ".phase 01"),
        ("a b c", "a b\n c"),
        ("a b c", "a# b#\n c# # active low"),
        ("\n", "\r\n"),
    ],
)
def test_ways_of_writing_one_file(read, old, new):
    assert read(ADDER.replace(old, new)).rows == read(ADDER).rows


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        *((".p 7", f"{word} 3", f"{word} is for") for word in (".mv", ".kiss", ".symbolic")),
        (".p 7", ".typ fr", "did you mean .type"),
        (".p 7", ".type d", "no type d"),
        (".p 7", ".i 4", "given twice"),
        (".i 3\n", "", "needs .i"),
        ("11- 10", "1x- 10", "6:2: error: x is not"),
        ("11- 10", "11- 1", "6:1: error: this cube does not have 5"),
        ("111 01", "111 0", "cut short"),
        ("carry sum", "carry a", "two columns"),
        ("carry sum", "p q r", "3 names for 2 outputs"),
        ("carry sum\n.p 7\n11- 10", "carry\n11-10", "1 name for 2 outputs"),
        (ADDER, ".i 400000\n.o 1\n", "limit"),
    ],
)
def test_refusals(read, old, new, message):
    with pytest.raises(netspec.NetspecError, match=message):
        read(ADDER.replace(old, new))


def test_a_missing_cube_gets_a_notice(read):
    assert "the file has 6 cubes" in read(ADDER.replace("111 01\n", "")).notices[0]


def test_a_spec_names_the_file(tmp_path):
    (tmp_path / "adder.pla").write_text(ADDER)
    (tmp_path / "adder.ns").write_text('data "adder.pla" expect (1, 1, 0) -> (1, 0)')
    net = netspec.compile(tmp_path / "adder.ns")
    assert net.report.ok and net.report.facts["gates"] == 2 and [t.name for t in net.targets] == ["carry", "sum"]
    assert net == netspec.compile(tmp_path / "adder.pla")
    x = np.indices((2, 2, 2)).reshape(3, -1).T
    assert (net.predict(x) @ [2, 1] == x.sum(axis=1)).all()


def test_mutated_files_give_a_network_or_an_error(read):
    rng, compiled = random.Random(0), 0
    pieces = [*"01-~24|# \n.x²\0", "", "", ".i", ".o 0", ".type fr\n", ".type fdr\n", ".ilb", ".e", "9" * 5000]
    for _ in range(500):
        text = ADDER
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text))
            text = text[:at] + rng.choice(pieces) + text[at + rng.choice([0, 1, 1, 7]) :]
        try:
            assert netspec.compile(read(text), effort=0.02).report.ok
            compiled += 1
        except netspec.NetspecError:
            pass
    assert compiled > 20


@pytest.mark.parametrize(
    ("kind", "wanted"), [("f", [1, 0, 0, 0]), ("fd", [1, 0, 0, 0]), ("fr", [1, 0, 0, 0]), ("r", [1, 0, 1, 1])]
)
def test_a_wide_file_becomes_formulas(read, kind, wanted):
    rest = "-" * 27
    spec = read(f".i 30\n.o 1\n.type {kind}\n11{rest}1 1\n0-{rest}1 0\n10{rest}1 -\n")
    net = netspec.compile(spec, effort=0)
    rows = [[a, b, *[0] * 27, last] for a, b, last in ((1, 1, 1), (0, 1, 1), (1, 0, 1), (1, 1, 0))]
    assert spec.rows is None and net.report.ok and np.ravel(net.predict(rows)).tolist() == wanted
    assert any("don't-cares are not used" in notice for notice in spec.notices) == (kind in ("fd", "fr"))


def test_a_wide_file_is_checked_for_contradictions(read):
    rest = "-" * 28
    with pytest.raises(netspec.NetspecError, match=rf"4:1: error: y1 is both on and off at 11{'0' * 28}(?s:.*)6:1"):
        read(f".i 30\n.o 1\n.type fr\n1-{rest} 1\n00{rest} 0\n-1{rest} 0\n")
