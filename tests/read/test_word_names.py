"""Names of words and buses that could be taken for something else."""

import pytest

import netspec

AND = ".model m\n.inputs a b c\n.outputs y\n.names a b G1\n11 1\n.names G1 c y\n00 0\n"


def blif(tmp_path, text):
    (tmp_path / "m.blif").write_text(text)
    return netspec.compile(tmp_path / "m.blif")


@pytest.mark.parametrize(
    "text", ["inputs G1: uint[4]\noutput y = G1 > 9", "inputs a, b: bit\noutput G1: uint[2] = a + b"]
)
def test_a_word_is_not_hidden_by_the_gate_of_its_name(text):
    net = netspec.compile(netspec.parse(text))
    assert "G1" in net.circuit.signal_names
    assert net.check("G1 < 2").verdict == "violated"
    assert net.check("G1 < 16")


@pytest.mark.parametrize("name", ["m.blif", "m.eblif", "m.txt"])
def test_an_inner_signal_of_a_blif_file_is_not_taken_for_a_gate(tmp_path, name):
    (tmp_path / name).write_text(AND + ".end")
    (tmp_path / "outer.ns").write_text(f'data "{name}"')
    for source in (name, "outer.ns"):
        with pytest.raises(netspec.NetspecError, match="named G1"):
            netspec.compile(tmp_path / source).check("G1 == y")


def test_a_network_is_checked_against_a_blif_file_of_either_ending(tmp_path):
    (tmp_path / "other.eblif").write_text(AND.replace("00 0", "11 1") + ".end")
    assert blif(tmp_path, AND + ".end").check(str(tmp_path / "other.eblif")).verdict == "violated"


def test_a_bus_in_the_other_order_or_from_1_is_pointed_out(tmp_path):
    text = ".model m\n.inputs {0}\n.outputs y\n.names {0} y\n10 1\n.end"
    assert not blif(tmp_path, text.format("b[0] b[1]")).report.notices
    assert "declared [0:1]" in blif(tmp_path, text.format("b[1] b[0]")).report.notices[0]
    with pytest.raises(netspec.NetspecError, match=r"start at b\[0\]"):
        blif(tmp_path, text.format("b[1] b[2]")).check("b == 1")


def test_a_file_that_is_cut_short_says_so(tmp_path):
    assert "cut short" in blif(tmp_path, AND).report.notices[0]
    with pytest.raises(netspec.NetspecError, match="cut short"):
        blif(tmp_path, AND.removesuffix("00 0\n"))
