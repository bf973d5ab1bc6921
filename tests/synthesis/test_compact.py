import json

import numpy as np
import pytest
from command import netspec_command
from oracles import by_hand
from paths import SPECS
from point_sets import DEGENERATE, awkward_queries, some_labels
from scipy.stats import norm
from sklearn.datasets import load_digits, load_wine
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import netspec
from netspec.synthesis.compact import growth, matches, neighbours, scoring_kernel, sites, sparse_kernel, units
from netspec.synthesis.compact.points import Examples, SparseRows
from netspec.synthesis.compact.small_products import product


def rings(rows, seed=0, flipped=0.0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 2))
    return x * [1000, 0.01], ((x**2).sum(axis=1) > 1.4) ^ (rng.random(rows) < flipped)


@pytest.mark.parametrize("name", DEGENERATE)
def test_awkward_points_are_all_right_in_both_forms(name):
    x = np.array(DEGENERATE[name], float)[:120]
    y = some_labels(len(x), np.random.default_rng(0))
    winner, layers = (netspec.fit(x, y, form=form) for form in ("winner", "layers"))
    assert winner.report.method == "compact" and winner.report.ok and layers.report.ok
    assert [by_hand(winner, row) for row in x[:20]] == y[:20].tolist() and (layers.predict(x) == y).all()
    queries = awkward_queries(x, np.random.default_rng(1), 10)
    assert (winner.predict(queries) == layers.predict(queries)).all()
    assert [layer.kind for layer in layers.layers] == ["hyperplane", "and", "or"]


@pytest.mark.parametrize("shape", [(300, 2), (1500, 6), (40, 400)])
def test_random_labels_and_near_twins_are_fitted(shape):
    rng = np.random.default_rng(0)
    x = rng.normal(size=shape)
    x[1], x[3] = np.nextafter(x[0], 9), x[2] + 1e-7
    y = np.arange(len(x)) % 2
    y[-1] = 2  # a class of one row
    assert (netspec.fit(x, y, "compact").predict(x) == y).all()


@pytest.mark.parametrize("rows", [600, 3000])
def test_a_smooth_boundary_takes_few_sites_and_generalises(rows):
    net, (x, y) = netspec.fit(*rings(rows), "compact"), rings(2000, seed=1)
    assert net.report.wrong == 0 and len(net.layers[0]) < rows / 15 and "advice" not in net.report.facts
    assert (net.predict(x) == y).mean() > 0.96 and net.layers[0].digits is None
    assert net == netspec.fit(*rings(rows), "compact")


def test_repeated_and_conflicting_rows():
    net = netspec.fit([[0, 1]] * 3 + [[2, 1]] * 2 + [[4, 1]], list("abbccb"), "compact")
    assert net.report.ok and net.report.wrong_rows == net.report.outvoted_rows == (0,)
    assert netspec.fit([[1]] * 3, list("aab"), "compact").predict([[5]]).tolist() == ["a"]


def test_noise_is_pointed_out_and_a_tolerance_avoids_it():
    (x, y), (unseen, truth) = rings(1500, flipped=0.1), rings(3000, seed=1)
    exact, loose, auto = (netspec.fit(x, y, tolerance=t) for t in (0, 0.13, "auto"))
    assert "tolerance = auto" in exact.report.facts["advice"]
    assert 0 < loose.report.wrong <= 0.13 * 1500
    assert loose.report.wrong_rows == tuple(np.flatnonzero(loose.predict(x) != y))
    for net in (loose, auto):
        assert net.report.ok and len(net.layers[0]) < len(exact.layers[0]) / 3
        assert (net.predict(unseen) == truth).mean() > (exact.predict(unseen) == truth).mean() + 0.03


def test_a_tolerance_counts_repeated_rows():
    x, y = rings(300, flipped=0.2)
    repeats = np.random.default_rng(0).integers(1, 9, 300)
    report = netspec.fit(x.repeat(repeats, axis=0), y.repeat(repeats), tolerance=0.05).report
    assert report.ok and report.wrong <= 0.05 * repeats.sum()


def overlapping(rows):
    """Two classes of unit variance, with means of -1 and 1, at evenly spaced quantiles."""
    quantiles = norm.ppf((np.arange(rows) + 0.5) / rows)
    return np.append(quantiles - 1, quantiles + 1)[:, None], np.repeat([0, 1], rows)


def boundary(net):
    line = np.linspace(-3, 3, 601)[:, None]
    return -3 + 6 * np.mean(net.predict(line) == 0)


@pytest.mark.parametrize("options", [{"tolerance": "auto"}, {"max_units": 2}])
def test_repeats_move_the_boundary_to_where_bayes_rule_puts_it(options):
    x, y = overlapping(300)
    repeats = np.where(y == 1, 20, 1)
    assert boundary(netspec.fit(x, y, **options)) == pytest.approx(0, abs=0.25)
    weighted = netspec.fit(x.repeat(repeats, axis=0), y.repeat(repeats), **options)
    assert boundary(weighted) == pytest.approx(-np.log(20) / 2, abs=0.4)


def test_a_tolerance_is_spent_on_the_rows_that_are_not_repeated():
    x, y = overlapping(300)
    repeats = np.where(y == 1, 20, 1)
    # The best single threshold gets 3.9% of these rows wrong, so few sites are needed.
    net = netspec.fit(x.repeat(repeats, axis=0), y.repeat(repeats), tolerance=0.05)
    assert net.report.ok and len(net.layers[0]) <= 8


@pytest.mark.parametrize("options", [{"tolerance": "auto"}, {"max_units": 2}])
def test_outvoted_repeats_count_too(options):
    """Class 1 has x >= 0. Between -2 and 0, every other point has it by one vote, or else by 39."""
    x = np.arange(-200, 200)[:, None] / 50
    disputed = (x[:, 0] >= -2) & (x[:, 0] < 0) & (np.arange(400) % 2 == 0)
    found = []
    for against in (39, 1):
        ones = np.where(disputed, 40, np.where(x[:, 0] >= 0, 10, 0))
        zeros = np.where(disputed, against, np.where(x[:, 0] < 0, 10, 0))
        rows = np.vstack([x.repeat(ones, axis=0), x.repeat(zeros, axis=0)])
        found.append(boundary(netspec.fit(rows, np.repeat([1, 0], [ones.sum(), zeros.sum()]), **options)))
    assert found[0] > -1 and found[1] == pytest.approx(-2, abs=0.4)


def test_no_point_is_both_trained_on_and_held_out(monkeypatch):
    seen = []
    best_round = growth._best_round

    def watched(start, validation):
        seen.extend([start.examples, validation])
        return best_round(start, validation)

    monkeypatch.setattr(growth, "_best_round", watched)
    x, y = rings(120)
    netspec.fit(np.tile(x, (3, 1)), np.tile(y, 3), tolerance="auto")
    trained, held_out = ({tuple(point) for point in part.z} for part in seen)
    assert not trained & held_out and len(trained | held_out) == 120 and len(held_out) in (19, 20)
    assert sum(part.copies.sum() for part in seen) == 360


def test_repeating_every_row_alike_changes_nothing():
    x, y = rings(300, flipped=0.1)
    once, thrice = (netspec.fit(x.repeat(n, axis=0), y.repeat(n), tolerance="auto") for n in (1, 3))
    assert once.layers == thrice.layers


@pytest.mark.parametrize(("form", "most"), [("winner", 2), ("winner", 12), ("layers", 40), ("layers", 2)])
def test_max_units_is_never_exceeded(form, most):
    result = netspec_command(
        "compile", SPECS / "spirals.ns", "--method", f"compact(max_units={most}, form={form})", "--json", status=1
    )
    summary = json.loads(result.stdout)
    assert sum(layer["units"] for layer in summary["layers"]) <= most
    assert f"{summary['wrong']} rows of 194 are wrong" in result.stderr


def test_a_generous_max_units_changes_nothing():
    assert netspec.compile(SPECS / "iris.ns", "compact", max_units=50) == netspec.compile(SPECS / "iris.ns", "compact")


def test_the_compiled_scoring_agrees_with_numpy():
    rng = np.random.default_rng(0)
    rows, units = (rng.integers(-5, 5, shape).astype(np.float32) for shape in [(1001, 5), (23, 6)])
    arguments = rows, rng.integers(4, size=1001), units, np.sort(np.arange(23) ** 2 % 7 % 4 + (np.arange(23) == 3))
    for compiled, plain in zip(scoring_kernel.best_sites(*arguments), matches.best_sites(*arguments), strict=True):
        assert (compiled == plain).all()


@pytest.mark.parametrize("count", [200, 1100])
def test_matches_that_are_kept_up_to_date_are_those_of_a_fresh_search(count):
    rng = np.random.default_rng(0)
    z, y = rng.normal(size=(count, 3)).astype(np.float32), rng.integers(3, size=count)
    placed = sites.Sites.at_means(Examples(z, y, np.ones(count, int)), 0)

    def check(found):
        distances = np.square((z @ placed.map)[:, None] - placed.positions).sum(axis=2)
        own = np.where(y[:, None] == placed.classes, distances, np.inf)
        rival = np.where(y[:, None] != placed.classes, distances, np.inf)
        assert (found.own == own.argmin(axis=1)).all() and (found.rival == rival.argmin(axis=1)).all()
        assert found.margin == pytest.approx((rival.min(axis=1) - own.min(axis=1)) / 2, abs=1e-4)
        return found

    found = placed.matches()
    for new in (np.arange(1), np.arange(1, 30)):  # the first has only one of the classes
        found = check(placed.extend(found, placed.mapped(new), y[new]))
    check(placed.prune(found, 0.0, 8))
    assert len(placed) == 25


def test_a_stray_row_among_many_inputs_sets_off_no_avalanche_of_sites():
    rng = np.random.default_rng(0)
    y = np.arange(3000) % 2
    z = (rng.normal(size=(3000, 16)) + 10 * np.outer(y, np.eye(16)[0])).astype(np.float32)
    z[1] = 1.2 * z[0]
    placed = sites.Sites.at_means(Examples(z, y, np.ones(3000, int)), 0)
    assert (growth._complete(placed, placed.matches(), 0).margin > 0).all()
    assert len(placed) <= 6


def test_a_small_wide_table_does_as_well_as_the_nearest_row():
    x, y = load_digits(return_X_y=True)
    ours, nearest = [], []
    for seed in range(5):
        seen, unseen = np.split(np.random.default_rng(seed).permutation(len(x)), [200])
        net = netspec.fit(x[seen], y[seen], "compact")
        assert (net.predict(x[seen]) == y[seen]).all()
        ours.append((net.predict(x[unseen]) == y[unseen]).mean())
        peer = make_pipeline(StandardScaler(), KNeighborsClassifier(1)).fit(x[seen], y[seen])
        nearest.append(peer.score(x[unseen], y[unseen]))
    assert np.mean(ours) >= np.mean(nearest)


def clusters(rows, seed):
    """Forty small clusters in 12 inputs, of 4 classes."""
    rng = np.random.default_rng(seed)
    which = rng.integers(40, size=rows)
    return np.random.default_rng(0).normal(size=(40, 12))[which] + 0.5 * rng.normal(size=(rows, 12)), which % 4


def test_a_small_table_of_many_clusters_keeps_its_rows_as_sites():
    (x, y), (unseen, truth) = clusters(200, 1), clusters(2000, 2)
    net, small = netspec.fit(x, y, "compact"), netspec.fit(x, y, "compact", max_units=60)
    assert (net.predict(x) == y).all() and (small.predict(x) == y).all() and len(small.layers[0]) <= 60
    assert "max_units" in net.report.facts["advice"] and net == netspec.fit(x, y, "compact", max_units=300)
    peer = make_pipeline(StandardScaler(), KNeighborsClassifier(1)).fit(x, y)
    accuracy = (net.predict(unseen) == truth).mean()
    assert accuracy > peer.score(unseen, truth) - 0.01 and accuracy > (small.predict(unseen) == truth).mean() + 0.05


def test_a_small_table_that_planes_suit_keeps_few_sites():
    assert len(netspec.fit(*load_wine(return_X_y=True), "compact").layers[0]) <= 6


@pytest.mark.parametrize("gap", [0.0, 1e-13, 1e-5])
def test_a_small_table_of_twins_and_lone_classes_is_fitted(gap):
    x, y = clusters(90, 1)
    x = np.vstack([x, x + gap])
    y = np.append(y, y)
    y[:4] = [4, 5, (y[2] + 1) % 4, (y[3] + 1) % 4]
    net = netspec.fit(x, y, "compact")
    assert net.report.ok and (net.predict(x) != y).sum() == (0 if gap else 4) and len(net.layers[0]) > 40


def test_the_learned_map_shrinks_columns_that_say_nothing():
    x, y = clusters(300, 1)
    z = np.column_stack([x[:, :6], np.random.default_rng(3).normal(size=(300, 6))]).astype(np.float32)
    lengths = np.linalg.norm(neighbours.learned_map(Examples(z, y, np.ones(300, int))), axis=1)
    assert lengths[:6].mean() > 2 * lengths[6:].mean()


def one_hot(rows, rng):
    """Two numbers, and four text columns of ten categories each."""
    codes = rng.integers(10, size=(rows, 4))
    return np.column_stack([rng.integers(-3, 4, (rows, 2)), np.eye(10)[codes].reshape(rows, -1)]), codes


@pytest.mark.parametrize("count", [1, 5, 64, 200])
def test_the_sparse_scoring_agrees_with_numpy(count):
    rng = np.random.default_rng(0)
    z = (3 * one_hot(1001, rng)[0] - 1).astype(np.float32)
    linear_map, table = (rng.integers(-3, 4, shape).astype(np.float32) for shape in [(42, 5), (count, 6)])
    labels, classes = rng.integers(4, size=1001), np.sort(rng.choice(3, count, p=[0.8, 0.1, 0.1]))
    found = sparse_kernel.best_sites(SparseRows.of(z), labels, linear_map, table, classes)
    for compiled, plain in zip(found, matches.best_sites(z @ linear_map, labels, table, classes), strict=True):
        assert (compiled == plain).all()
    assert SparseRows.of(rng.normal(size=z.shape).astype(np.float32)) is None


@pytest.mark.parametrize("rows", [3, 48, 131])
def test_a_product_in_pieces_is_the_whole_product(rows):
    rng = np.random.default_rng(0)
    left, right = (rng.integers(-9, 9, shape).astype(np.float32) for shape in [(rows, 100), (100, 101)])
    table = np.zeros((102, rows + 5), np.float32)
    product(left, right, out=table[:-1, :rows].T)
    assert (product(left, right) == left @ right).all() and (left @ right == table[:-1, :rows].T).all()


def test_a_chain_of_close_points_needs_no_long_digits(monkeypatch):
    x, y = rings(300)
    x[:6], y[:6] = x[0] + np.arange(6)[:, None] * [0.1, 0], np.arange(6) % 2
    monkeypatch.setattr(units, "_exact", lambda *_: pytest.fail("float64 can tell these apart"))
    assert (netspec.fit(x, y, "compact").predict(x) == y).all()


def test_the_shortcuts_for_large_fits_keep_the_promise_and_the_size(monkeypatch):
    rng = np.random.default_rng(0)
    x, codes = one_hot(1200, rng)
    y = (codes[:, 0] + codes[:, 1] > 9) ^ (rng.random(1200) < 0.1)
    x[0], y[0] = x[1] + 1e-4 * np.eye(42)[0], not y[1]
    with monkeypatch.context() as patch:
        patch.setattr(SparseRows, "of", lambda z: None)
        plain = netspec.fit(x, y, "compact")
    monkeypatch.setattr(sites, "_LOOK_AHEAD_FROM", 1)
    monkeypatch.setattr(units, "_COSTLY_PASS", 1)
    net = netspec.fit(x, y, "compact")
    layer = net.layers[0]
    assert net.report.ok and (net.predict(x) != y).sum() == len(net.report.outvoted_rows)
    assert len(layer) < 1.25 * len(plain.layers[0])
    assert len(np.unique((x @ layer.weights.T + layer.bias).argmax(axis=1))) == len(layer)


def test_spare_parallel_planes_do_not_spoil_merged_cells():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 4, (40, 1)) / 7 + rng.normal(size=(40, 1)) * 1e-16  # too close for any plane to be ruled out
    y = rng.integers(2, size=40)
    winner, layers = (netspec.fit(x, y, form=form) for form in ("winner", "layers"))
    queries = np.vstack([x, rng.random((200, 1))])
    assert layers.report.ok and (layers.predict(queries) == winner.predict(queries)).all()
