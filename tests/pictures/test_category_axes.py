import numpy as np
import pytest

import netspec
from netspec.pictures import scenes

SPEC = """
inputs size: real, colour: {red, green, blue}
class ripe = {(3, red), (9, green), (5, blue)}
class unripe = {(2, green), (1, red), (3, blue)}
"""


def holds(polygon, point):
    sides = np.roll(polygon, -1, axis=0) - polygon
    offsets = point - polygon
    return (sides[:, 0] * offsets[:, 1] - sides[:, 1] * offsets[:, 0] >= -1e-9).all()


@pytest.mark.parametrize("colour", ["red", "green", "blue"])
def test_both_ends_of_a_category_axis_are_rows_that_can_occur(colour):
    net = netspec.compile(netspec.parse(SPEC))
    scene = scenes.scene(net.circuit, net.spec, axes=["size", f"colour={colour}"])
    other = scene.notes[0].removesuffix(".").split()[-1]
    assert other != colour
    ties = 0
    for size in np.arange(1.013, 9, 0.1):
        for height, category in enumerate([other, colour]):
            regions = scene.panels[0].regions
            drawn = {each.answer for each in regions for piece in each.polygons if holds(piece, [size, height])}
            assert net.predict_index([[size, category]])[0] in drawn  # a tie lies on a border, and has both
            ties += len(drawn) > 1
    assert ties < 20
