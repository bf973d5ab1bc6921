import pytest
from command import netspec_command

import netspec


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pumps")
    (folder / "pumps.csv").write_text(
        "Temp (C),Load %,on,state\n10,5%,true,fine\n20,80%,true,worn\n30,90%,false,idle\n15,10%,false,idle\n"
    )
    netspec.compile(folder / "pumps.csv", method="voronoi").save(folder / "pumps.npz")
    return folder / "pumps.npz"


@pytest.mark.parametrize("point, answer", [("20,80%,true", "worn"), ("20,80 %,1", "worn"), ("20,?,1", '""')])
def test_a_point_is_read_as_a_row_of_a_file_is(saved, point, answer):
    assert netspec_command("run", saved, "--point", point).stdout.split() == ["class", answer]


@pytest.mark.parametrize("point, message", [("20,80kg,1", "learned it in %"), ("20x,80,1", "must be a number")])
def test_a_point_with_another_unit_is_refused(saved, point, message):
    assert message in netspec_command("run", saved, "--point", point, status=2).stderr


@pytest.mark.parametrize("name", ["Temp (C)", "Load %"])
def test_a_claim_is_told_which_name_needs_quotes(saved, name):
    net = netspec.load(saved)
    with pytest.raises(netspec.NetspecError) as error:
        net.check(f"{name} > 9 implies answer == worn")
    assert f'needs quotes: "{name}"' in str(error.value)
    with pytest.raises(netspec.NetspecError) as error:
        net.check(f'"{name}" > 9 implies answer == warn')
    assert "needs quotes" not in str(error.value)


def test_a_frame_that_lacks_a_column_is_told_the_inputs(saved):
    frame = pytest.importorskip("pandas").DataFrame({"Temp (C)": [1], "on": [1], "notes": [2]})
    with pytest.raises(netspec.NetspecError, match=r"each input: Temp \(C\), Load %, on"):
        netspec.load(saved).predict(frame)


def test_a_folder_is_refused_with_advice(saved):
    assert "name one file" in netspec_command("compile", saved.parent, status=2).stderr
