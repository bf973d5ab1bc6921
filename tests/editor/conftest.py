import pytest
from editing import Editor

import netspec

PENGUINS = "id,bill length,island,mass,species\n" + "".join(
    f"{n},{30 + n}.5,{('Dream', 'Biscoe')[n % 2]},{3000 + 170 * (n % 5)},{('Adelie', 'Gentoo')[n > 5]}\n"
    for n in range(12)
)


@pytest.fixture(scope="session")
def editor(tmp_path_factory):
    """One server for all the tests, since it takes a second to start."""
    folder = tmp_path_factory.mktemp("workspace")
    (folder / "penguins.csv").write_text(PENGUINS)
    (folder / "nets").mkdir()
    (folder / "hand.ns").write_text("inputs u, v\nunit H = sign(u - v)\nclass up = H\nclass down = otherwise")
    netspec.compile(folder / "hand.ns").save(folder / "nets/hand.npz")
    editor = Editor(folder)
    yield editor
    assert editor.quit() == (0, "")
