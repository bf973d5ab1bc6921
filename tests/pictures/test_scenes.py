"""What a plane scene holds, against the network's own answers and against the points."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import shapely
from paths import SPECS
from scipy.spatial import Voronoi

import netspec
from netspec.model.builder import Builder
from netspec.model.domain import Domain
from netspec.model.readout import Readout
from netspec.pictures import scenes
from netspec.runtime.engine import Engine
from netspec.runtime.reference import Reference

SITES = np.random.default_rng(0).uniform(0, 10, (50, 2)).round(2)
LABELS = np.random.default_rng(1).integers(0, 3, 50)


def made(text, method=None):
    return netspec.compile(netspec.parse(text), method)


def scattered(scene, count=1500):
    return np.random.default_rng(2).uniform(*scene.frame.box, (count, 2))


def inputs_at(scene, points):
    x = np.tile(scene.frame.held, (len(points), 1))
    x[:, scene.frame.axes] = points[:, : len(scene.frame.axes)]
    return x


def covering(polygons, points):
    """How many of the polygons hold each point."""
    return sum(shapely.contains_xy(shapely.Polygon(polygon), *points.T).astype(int) for polygon in polygons)


def check(circuit, scene):
    """Regions, borders, planes and cells all agree with what the circuit computes."""
    points = scattered(scene)
    engine = Engine(circuit, accelerate=False)
    answers = engine.classify(inputs_at(scene, points))
    (panel,) = scene.panels
    assert panel.raster is None and set(answers) <= set(panel.present)
    for region in panel.regions:
        assert np.array_equal(covering(region.polygons, points), answers == region.answer)

    # A short step changes the answer just when it crosses a border.
    span = scene.frame.box[1] - scene.frame.box[0]
    ends = (points + 0.02 * span * np.random.default_rng(3).normal(size=points.shape)).clip(*scene.frame.box)
    ends = ends + 1e-6 * (points - ends)
    steps = shapely.linestrings(np.stack([points, ends], axis=1))
    hits = shapely.STRtree(shapely.linestrings(panel.borders)).query(steps, "intersects")[0]
    crossed = np.bincount(hits, minlength=len(points))
    changed = engine.classify(inputs_at(scene, ends)) != answers
    assert np.array_equal(changed[crossed <= 1], crossed[crossed <= 1] == 1)

    signals = np.hstack(Reference(circuit).signals(inputs_at(scene, points)))
    for plane in scene.planes:
        assert plane.name == circuit.signal_names[plane.signal]
        assert np.array_equal(covering([plane.side], points), signals[:, plane.signal] > 0)
        assert np.array_equal((points - plane.line[0]) @ plane.normal > 0, signals[:, plane.signal] > 0)
    allowed = circuit.domain.inputs[0].range is None or answers != -1
    if circuit.lone_winner_layer:  # with a class for each unit, ties are settled exactly
        by_unit = replace(circuit, readout=Readout("largest", tuple(range(circuit.units))))
        winners = Reference(by_unit).classify(inputs_at(scene, points))
    for cell in scene.cells:
        active = signals[:, cell.signal] > 0
        if circuit.lone_winner_layer:
            active = winners == cell.signal - circuit.starts[0]
        assert np.array_equal(covering(cell.polygons, points), active & allowed)
        assert cell.answer is None or (answers[active & allowed] == cell.answer).all()


@pytest.mark.parametrize("method", ["voronoi", "voronoi(form = winner)", "hulls", "compact", "prototypes"])
def test_networks_from_points(method):
    net = netspec.fit(SITES[:30], LABELS[:30], method)
    scene = scenes.scene(net.circuit, net.spec)
    check(net.circuit, scene)
    assert scene.cells and scene.voronoi == method.startswith(("voronoi", "prototypes"))
    assert len(scene.means) == 3 * (method == "prototypes")
    assert np.array_equal(scene.points, net.spec.rows.x[scene.rows])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("geofence", {}),
        ("envelope", {}),
        ("envelope", {"at": {"temperature": 90}}),  # in a plane of the network
        ("envelope", {"axes": ["temperature"]}),
        ("iris", {}),
        ("three_bands", {}),
    ],
)
def test_the_collection(name, options):
    net = netspec.compile(SPECS / f"{name}.ns")
    check(net.circuit, scenes.scene(net.circuit, net.spec, **options))


def random_circuit(random):
    """Small whole weights, so that planes coincide and sums tie. Any layer may read any earlier signal."""
    builder = Builder(Domain.numbered(2))
    rule = random.choice(["largest", "first", "only"])
    last = ["identity", "relu", "step"] if rule == "largest" else ["sign", "step"]
    activations = [*random.choice(["sign", "step", "relu", "identity"], random.integers(0, 4)), random.choice(last)]
    for activation in map(str, activations):
        count = 3 if len(builder.layers) == len(activations) - 1 else int(random.integers(2, 6))
        units = np.arange(count).repeat(3)
        first = 0 if random.random() < 0.4 or not builder.layers else builder.signals - len(builder.layers[-1])
        sources = random.integers(first, builder.signals, len(units))
        weights, bias = random.integers(-2, 3, len(units)), random.integers(-2, 3, count)
        strict = (random.random(count) < 0.3) & (activation in ("sign", "step"))
        builder.connect("perceptron", activation, units, sources, 1.0 * weights, 1.0 * bias, strict=strict)
    return builder.finish(Readout(str(rule), ("a", "b", "c")))


def test_random_piecewise_linear_networks():
    random = np.random.default_rng(4)
    varied = 0
    for _ in range(40):
        circuit = random_circuit(random)
        scene = scenes.scene(circuit, None, box=[[-3, -3], [3, 3]])
        check(circuit, scene)
        varied += len(scene.panels[0].present) > 1
    assert varied > 15


def test_overlapping_cells_are_no_tiling_even_if_their_areas_add_up():
    net = made(
        """inputs x, y
        unit H1 = sign(x) unit H2 = sign(y)
        unit A1 = sign(H1 - 0.5) unit A2 = sign(H2 - 0.5)
        class right = A1 class up = A2"""
    )
    scene = scenes.scene(net.circuit, net.spec, box=[[-1, -1], [1, 1]])
    check(net.circuit, scene)
    assert scene.panels[0].present == (-1, 0, 1)


def test_each_plane_is_the_ridge_between_its_two_points():
    net = netspec.fit(SITES, np.arange(50), "voronoi")
    scene = scenes.scene(net.circuit, net.spec)
    window = shapely.box(*scene.frame.box.ravel())
    diagram = Voronoi(np.vstack([SITES, 1e4 * np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])]))
    ridges = [shapely.LineString(diagram.vertices[ends]) & window for ends in diagram.ridge_vertices if -1 not in ends]
    ridges = [ridge for ridge in ridges if not ridge.is_empty]
    edges = [shapely.LineString(edge) for plane in scene.planes for edge in plane.edges]
    distances = shapely.hausdorff_distance(np.array(ridges)[:, None], np.array(edges))
    assert len(ridges) == len(edges) > 100 and distances.min(axis=0).max() < 1e-6 and distances.min(axis=1).max() < 1e-6
    for plane in scene.planes:
        weights, bias = net.layers[0].weights[plane.signal - 2], net.layers[0].bias[plane.signal - 2]
        assert np.allclose(
            np.vstack([plane.line, *plane.edges]) @ weights / np.abs(weights).max(), -bias / np.abs(weights).max()
        )

    points = scattered(scene)
    nearest = np.linalg.norm(points[:, None] - net.spec.rows.x, axis=2).argmin(axis=1)
    cells = [cell for cell in scene.cells if cell.convex]
    assert len(cells) == 50
    for cell in cells:
        assert np.array_equal(covering(cell.polygons, points), nearest == cell.site)


@pytest.mark.parametrize(("shift", "size"), [(1e6, 1), (0, 1e-9), (-47, 1e-4), (0, 1e12)])
@pytest.mark.parametrize("form", ["layers", "winner"])
def test_points_of_any_size_and_far_from_zero(shift, size, form):
    net = netspec.fit(shift + size * SITES[:12], LABELS[:12], f"voronoi(form = {form})")
    scene = scenes.scene(net.circuit, net.spec)
    points = scattered(scene)
    answers = net.predict_index(points)
    for region in scene.panels[0].regions:
        assert np.array_equal(covering([p - shift for p in region.polygons], points - shift), answers == region.answer)
    assert len(scene.panels[0].regions) == 3


def test_a_curved_network_gets_a_raster():
    net = made("inputs x, y unit t = tanh(3 * x) unit u = step(t - y) class below = u class above = otherwise")
    (panel,) = scenes.scene(net.circuit, net.spec, box=[[-1, -2], [3, 2]]).panels
    x, y = np.meshgrid(np.linspace(-1, 3, len(panel.raster)), np.linspace(-2, 2, len(panel.raster)))
    assert not panel.regions and (panel.raster == (np.tanh(3 * x) < y)).mean() > 0.999


def test_each_bit_output_has_a_panel():
    net = made("inputs x in 0..4, y in 0..4 output p = x > 1 output q = x + y > 4")
    scene = scenes.scene(net.circuit, net.spec)
    areas = [{r.answer: sum(shapely.Polygon(p).area for p in r.polygons) for r in own.regions} for own in scene.panels]
    assert [panel.title for panel in scene.panels] == ["p", "q"]
    assert [own[1] for own in areas] == pytest.approx([12, 8]) and [own[0] for own in areas] == pytest.approx([4, 8])


def test_a_box_keeps_the_window():
    first = made("A = {(0), (9)} B = {(4)}")
    moved = made("A = {(0), (90)} B = {(4)}")
    box = scenes.scene(first.circuit, first.spec).frame.box
    assert np.array_equal(scenes.scene(moved.circuit, moved.spec, box=box).frame.box, box)
    for bad in ([[1, 0], [1, 1]], [[0, 0], [np.inf, 1]], [0, 1, 2], [[0], [1, 2]], "wide"):
        with pytest.raises(netspec.NetspecError, match="box"):
            scenes.scene(first.circuit, first.spec, box=bad)


def test_each_update_adds_the_row_that_caused_it():
    text = "A = {(0, 1), (1, 3), (2, 4)} B = {(1, 1), (3, 4)} method perceptron(rate = 1, shuffle = true, trace = true)"
    net = made(text)
    start, *updates = scenes.updates(net.trace)
    before = start
    for update in updates:
        x, y = net.spec.rows.x[update.row], net.spec.rows.y[update.row]
        assert np.allclose(update.weights - before.weights, (2 * y - 1) * np.append(x, 1))
        assert Engine(scenes.after(net.circuit, before)).classify(x[None])[0] != y
        assert net.trace.rows[update.step][:2] == (str(update.epoch), str(update.row + 1))
        before = update
    assert len(updates) == sum(net.report.history) > 2 and start.row is None


def test_scenes_need_only_numpy(tmp_path):
    names = ["xor", "envelope", "letters", "full_adder", "line"]
    script = f"""
import sys, netspec
from netspec.pictures import scenes
networks = [netspec.compile({str(SPECS)!r} + f"/{{name}}.ns") for name in {names}]
for library in ("matplotlib", "scipy", "shapely", "contourpy", "numba"):
    assert library not in sys.modules or library in ("scipy", "shapely"), library
    sys.modules.update({{name: None for name in [library, *sys.modules] if name.split(".")[0] == library}})
for net in networks:
    print(type(scenes.scene(net.circuit, net.spec)).__name__, len(scenes.layout(net.circuit).nodes) > 1)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    kinds = ["Plane", "Plane", "Bitmap", "Karnaugh", "Regression"]
    assert done.stdout == "".join(f"{kind}Scene True\n" for kind in kinds), done.stderr
