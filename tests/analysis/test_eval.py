"""`netspec eval`, against answers worked out by brute force, and against scikit-learn's metrics."""

import json
import subprocess
import sys

import numpy as np
import pytest
from command import netspec_command
from paths import SPECS
from sklearn import metrics
from sklearn.model_selection import TimeSeriesSplit

import netspec
from netspec.analysis.evaluation import grouped_folds, stratified_folds
from netspec.read.source import read_source

XOR = SPECS / "xor.ns"


def results(*arguments):
    return json.loads(netspec_command("eval", *arguments, "--json").stdout)["results"]


def table(path, header, rows):
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n", "utf-8")
    return path


def test_folds_are_even_and_methods_share_them(tmp_path):
    x, y = np.random.default_rng(0).normal(size=(63, 2)).round(4), np.repeat([0, 1, 2, 3], [1, 40, 19, 3])
    data = table(tmp_path / "d.csv", "u,v,kind", [(*row, "abcd"[n]) for row, n in zip(x, y, strict=True)])
    spec = netspec.compile(data, "prototypes").spec
    folds = stratified_folds(spec, 5)
    assert all(np.ptp(np.bincount(part, minlength=5)) <= 1 for part in (folds, *(folds[y == n] for n in range(4))))
    assert (folds != stratified_folds(spec, 5, seed=1)).any()
    distances = np.where(folds[:, None] == folds, np.inf, np.square(x[:, None] - x).sum(axis=2))
    expected = np.zeros((4, 5), int)
    np.add.at(expected, (y, y[distances.argmin(axis=1)]), 1)
    means, nearest = results(data, "--method", "prototypes", "--method", "voronoi")
    assert nearest["confusion"] == expected.tolist() and nearest["accuracy"] == expected.trace() / 63
    assert means["method"] == "prototypes" and means["weights"] < nearest["weights"]


def test_new_labels_and_rows_with_no_class_are_wrong_and_shown(tmp_path):
    (spec := tmp_path / "s.ns").write_text("inputs x in 0..9  class a = {(1)}  class b = {(8)}")
    test = table(tmp_path / "t.csv", "x,kind", [(2, "a"), (7, "a"), (7, "b"), (20, "b"), (1, "c\x1b[2J")])
    netspec_command("compile", spec, "-o", saved := tmp_path / "s.npz")
    for source in (spec, saved):
        (found,) = results(source, "--test", test)
        assert found["accuracy"] == 0.4 and found["confusion"] == [[1, 1, 0], [0, 1, 1], [1, 0, 0]]
        assert (found["compile_seconds"] is None) == (source is saved)
    shown = netspec_command("eval", spec, "--test", test).output
    assert "no class" in shown and "c\\x1b[2J (new)" in shown and "\x1b" not in shown


@pytest.mark.parametrize("classes", [26, 60])
def test_many_classes_stay_readable(tmp_path, classes):
    data = table(tmp_path / "d.csv", "x,kind", [(n, f"species {n // 2}") for n in range(2 * classes)])
    shown = netspec_command("eval", data, "--method", "prototypes", "--folds", 2).stdout
    assert max(map(len, shown.splitlines())) <= 120 and len(shown.splitlines()) < 70


def test_real_outputs(tmp_path):
    x = np.arange(6.0)
    y = np.array([1, 2.5, 2.9, 4.4, 5, 7])
    data = table(tmp_path / "d.csv", "u,cost", zip(x, y, strict=True))
    errors = np.array([np.polyval(np.polyfit(x[x != n], y[x != n], 1), n) for n in x]) - y
    fit = results(data, "--outputs", "cost", "--method", "linear", "--folds", 6)[0]["outputs"]["cost"]
    mean = np.mean(errors**2)
    assert fit == pytest.approx({"rms_error": mean**0.5, "r_squared": 1 - mean / y.var()})
    assert "R squared" in netspec_command("eval", data, "--outputs", "cost").stdout


def test_bit_outputs_and_a_perceptron_that_does_not_converge(tmp_path):
    rows = [(0, 0, 0), (0, 1, 1), (1, 0, 1), (1, 1, 0)]
    test, spec = table(tmp_path / "t.csv", "a,b,y", rows), SPECS / "xor_perceptron_fails.ns"
    assert results(SPECS / "and_perceptron.ns", "--test", test)[0]["accuracy"] == 0.25
    assert not results(spec, "--test", test)[0]["ok"]
    assert "failed its own check" in netspec_command("eval", spec, "--test", test).stderr


def test_a_tiny_spec_leaves_out_one_row_at_a_time():
    result = netspec_command("eval", XOR)
    assert "4 folds" in result.stdout and " 0.00%" in result.stdout and "each is a fold" in result.stderr


def test_refusals(tmp_path):
    (pair := tmp_path / "s.ns").write_text("a = {(1)} b = {(8)}")
    netspec_command("compile", pair, "-o", saved := tmp_path / "s.npz")
    for arguments, said in [
        ([pair], "only class"),
        ([saved], "--test"),
        ([saved, "--test", pair, "--method", "voronoi"], "takes no --method"),
        ([XOR, "--test", pair, "--folds", 3], "--folds"),
        ([XOR, "--folds", 1], "--folds"),
        ([XOR, "--method", "voronoi", "--method", "voronoy"], "did you mean"),
    ]:
        assert said in netspec_command("eval", *arguments, status=2).stderr


@pytest.mark.parametrize(("command", "absent"), [("compile", "netspec.analysis.evaluation"), ("eval", "sklearn")])
def test_what_a_command_does_not_load(command, absent):
    script = "import sys; from netspec.cli.main import main\n"
    script += f"main([{command!r}, {str(XOR)!r}], standalone_mode=False); assert {absent!r} not in sys.modules"
    subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)


def noisy_rows(count, seed=0):
    """Two inputs, a weight, and three overlapping classes of unlike sizes."""
    random = np.random.default_rng(seed)
    y = random.choice(3, count, p=[0.5, 0.3, 0.2])
    x = (random.normal(size=(count, 2)) + y[:, None]).round(3)
    return x, random.integers(0, 4, count) * (1 + 2 * y), np.array(list("abc"))[y]


def weighted_table(path, x, weights, y):
    return table(path, "u,v,w,kind", zip(*x.T, weights, y, strict=True))


def assert_scores(found, y, answers, probabilities, weights):
    precision, recall, _, _ = metrics.precision_recall_fscore_support(y, answers, sample_weight=weights)
    assert [own["recall"] for own in found["per_class"]] == pytest.approx(recall)
    assert [own["precision"] for own in found["per_class"]] == pytest.approx(precision)
    assert found["accuracy"] == pytest.approx(metrics.accuracy_score(y, answers, sample_weight=weights))
    assert found["log_loss"] == pytest.approx(metrics.log_loss(y, probabilities, sample_weight=weights))
    constants = {label: metrics.accuracy_score(y, [label] * len(y), sample_weight=weights) for label in "abc"}
    assert found["baseline_accuracy"] == pytest.approx(max(constants.values()))
    assert found["baseline_class"] == max(constants, key=constants.get)


def test_weights_train_each_fold_and_weigh_the_scores(tmp_path):
    x, weights, y = noisy_rows(150)
    data = weighted_table(tmp_path / "d.csv", x, weights, y)
    folds = stratified_folds(read_source(data, weight="w"), 2)
    answers, probabilities = np.empty_like(y), np.empty((150, 3))
    for tested in (folds == 0, folds == 1):
        network = netspec.fit(x[~tested], y[~tested], sample_weight=weights[~tested])
        answers[tested], probabilities[tested] = network.predict(x[tested]), network.predict_proba(x[tested])
    (spec := tmp_path / "s.ns").write_text('data "d.csv" weight w')
    for source in ([data, "--weight", "w"], [spec]):
        assert_scores(results(*source, "--folds", 2)[0], y, answers, probabilities, weights)


def test_a_test_file_has_its_own_weights(tmp_path):
    data = weighted_table(tmp_path / "d.csv", *noisy_rows(100))
    x, weights, y = noisy_rows(200, seed=1)
    test = weighted_table(tmp_path / "t.csv", x, weights, y)
    network = netspec.compile(data, weight="w")
    network.save(saved := tmp_path / "n.npz")
    expected = y, network.predict(x).astype(str), network.predict_proba(x)
    (spec := tmp_path / "s.ns").write_text('data "d.csv" weight w')
    for source in ([spec], [saved, "--weight", "w"]):
        assert_scores(results(*source, "--test", test)[0], *expected, weights)
    plain = table(tmp_path / "p.csv", "u,v,kind", zip(*x.T, y, strict=True))
    assert_scores(results(spec, "--test", plain)[0], *expected, None)
    shown = netspec_command("eval", spec, "--test", plain).output
    assert "all count the same" in shown and "log loss" in shown
    assert f"{metrics.recall_score(*expected[:2], average=None)[2]:.2%}" in shown
    assert "no column w" in netspec_command("eval", saved, "--weight", "w", "--test", plain, status=2).stderr


def test_weighted_errors_of_real_outputs(tmp_path):
    x, weights, _ = noisy_rows(40)
    data = table(tmp_path / "d.csv", "u,w,v", zip(x[:, 0], weights, x[:, 1], strict=True))
    given = netspec.compile(data, outputs="v", weight="w").predict(x[:, :1])
    error = metrics.mean_squared_error(x[:, 1], given, sample_weight=weights) ** 0.5
    expected = {"rms_error": error, "r_squared": metrics.r2_score(x[:, 1], given, sample_weight=weights)}
    assert results(data, "--outputs", "v", "--weight", "w", "--test", data)[0]["outputs"]["v"] == pytest.approx(
        expected
    )


def test_threshold_layers_have_no_log_loss():
    layered, winner = results(
        SPECS / "iris.ns", "--method", "prototypes", "--method", "prototypes(form=winner)", "--folds", 2
    )
    assert layered["log_loss"] is None and winner["log_loss"] > 0


def sensor_log(path, room_name):
    """Each room has its own climate and one state, so the readings tell the room, and nothing about a new room."""
    random = np.random.default_rng(0)
    rooms = random.permutation(np.repeat(np.arange(30), 4))
    x = (random.normal(size=(30, 2))[rooms] + random.normal(size=(120, 2)) / 300).round(4)
    y = rooms % 2
    table(path, "room_id,heat,damp,busy", zip(map(room_name, rooms.tolist()), *x.T, y, strict=True))
    return rooms, x, y


@pytest.mark.parametrize("room_name", ["room {}".format, lambda n: n / 4, lambda n: 10**18 + n])
def test_groups_stay_in_one_fold_where_shuffled_folds_flatter(tmp_path, room_name):
    rooms, x, y = sensor_log(data := tmp_path / "log.csv", room_name)
    folds = grouped_folds(read_source(data, group="room_id"), 5)
    assert all(len(set(folds[rooms == room])) == 1 for room in range(30))
    assert np.bincount(2 * folds + y).tolist() == [12] * 10
    distances = np.where(folds[:, None] == folds, np.inf, np.square(x[:, None] - x).sum(axis=2))
    expected = metrics.accuracy_score(y, y[distances.argmin(axis=1)])
    nearest = "--method", "voronoi(form=winner)"
    assert expected < 0.7 < 0.95 < results(data, "--ignore", "room_id", *nearest)[0]["accuracy"]
    (spec := tmp_path / "s.ns").write_text('data "log.csv"')
    (declared := tmp_path / "t.ns").write_text('inputs room_id, heat, damp  data "log.csv"  expect (1, 0, 0) -> 1')
    for source in (data, spec, declared):
        assert results(source, "--group", "room_id", *nearest)[0]["accuracy"] == expected


def test_a_few_groups_are_a_fold_each_and_follow_their_rows(tmp_path):
    rows = [(room, "" if n == 0 else n % 2, "ab"[n % 2]) for room in ("x", "y", "") for n in range(5)]
    data = table(tmp_path / "d.csv", "room,u,kind", rows)
    result = netspec_command("eval", data, "--group", 1, "--method", "voronoi")
    assert "12 rows in 3 folds" in result.stdout
    assert "only 3 groups" in result.stderr and "empty in 5 rows" in result.stderr


def test_ordered_folds_train_only_on_earlier_rows(tmp_path):
    x, _, y = noisy_rows(63)
    data = table(tmp_path / "d.csv", "u,v,kind", zip(*x.T, y, strict=True))
    expected = []
    for earlier, later in TimeSeriesSplit(4).split(x):
        nearest = np.square(x[later, None] - x[earlier]).sum(axis=2).argmin(axis=1)
        expected.append(metrics.accuracy_score(y[later], y[nearest]))
    (found,) = results(data, "--ordered", "--folds", 4, "--method", "voronoi")
    assert found["accuracies"] == expected and found["rows"] == 48


def test_min_accuracy(tmp_path):
    (spec := tmp_path / "s.ns").write_text("a = {(0), (9)} b = {(5)}")
    test = table(tmp_path / "t.csv", "x1,kind", [(0, "a")] * 19 + [(0, "b")])
    for least, status in [("0.95", 0), ("95%", 0), ("95.001%", 1), ("1", 1)]:
        result = netspec_command("eval", spec, "--test", test, "--min-accuracy", least, "--json", status=status)
        assert json.loads(result.stdout)["results"][0]["meets_min_accuracy"] == (status == 0)
        assert ("failed: voronoi has an accuracy of 95.00%" in result.stderr) == (status == 1)
    both = "--method", "voronoi", "--method", "prototypes"
    test = table(test, "x1,kind", [(9, "a")])
    said = netspec_command("eval", spec, "--test", test, *both, "--min-accuracy", "90%", status=1).stderr
    assert "failed: prototypes" in said and "failed: voronoi" not in said


@pytest.mark.parametrize(
    ("method", "first"),
    [
        ("auto(effort = 0.1, balance = true)", "auto(effort=0.1, balance=true, shrink=100)"),
        ("compact", "compact(max_units=3)"),
        ("backprop(hidden = 5, epochs = 3)", "backprop(epochs=3, hidden=2)"),
    ],
)
def test_each_row_of_a_sweep_is_what_its_method_gives(tmp_path, method, first):
    x, _, y = noisy_rows(120)
    data = table(tmp_path / "d.csv", "u,v,kind", zip(*x.T, y, strict=True))
    found = results(data, "--method", method, "--sweep", "--folds", 2, "--plot", picture := tmp_path / "p.svg")
    assert found[0]["method"] == first and found[0]["weights"] < found[-1]["weights"]
    for row in found[1], found[-1]:
        (alone,) = results(data, "--method", row["method"], "--folds", 2)
        assert (alone["confusion"], alone["weights"]) == (row["confusion"], row["weights"])
    assert "non-zero weights" in picture.read_text("utf-8")


def test_a_sweep_of_real_outputs(tmp_path):
    data = table(tmp_path / "d.csv", "u,v", noisy_rows(30)[0])
    options = "--outputs", "v", "--method", "backprop(epochs=2)", "--test", data
    shown = netspec_command("eval", data, *options, "--sweep", "--plot", picture := tmp_path / "p.svg").stdout
    assert "backprop(epochs=2, hidden=128)" in shown and "RMS error of v" in picture.read_text("utf-8")


def test_gaps_and_new_categories_are_answered_as_in_new_rows(tmp_path):
    rows = [("pq"[n % 2], n % 7, "" if n % 3 else n, "ab"[n % 2]) for n in range(20)]
    odd = [("new", 1, 2, "a"), ("p", "", 2, "a")]
    header = "town,u,v,kind"
    earlier = table(tmp_path / "e.csv", header, rows)
    later = table(tmp_path / "l.csv", header, rows[:8] + odd)
    netspec.compile(earlier).save(saved := tmp_path / "n.npz")
    whole = table(tmp_path / "d.csv", header, rows + rows[:8] + odd)
    every = [whole, "--ordered", "--folds", 2], [earlier, "--test", later], [saved, "--test", later]
    for arguments, count in zip(every, (20, 10, 10), strict=True):
        (found,) = results(*arguments)
        assert (found["rows"], found["unanswered"]) == (count, 1)
        assert (found["refused_gaps"], found["new_categories"]) == ({"u": 1}, {"town": 1})
        said = netspec_command("eval", *arguments).stderr
        assert "no answer for 1 row with a missing value in u" in said and "none of the known ones" in said
    assert results(*every[0])[0]["accuracies"][1] == results(*every[1])[0]["accuracy"]
    assert results(whole, "--method", "auto(gaps=true)")[0]["unanswered"] == 0
    assert "no answer for 1 row with a category" in netspec_command("eval", whole, "--method", "voronoi").stderr


def test_options_that_cannot_take_effect(tmp_path):
    data = table(tmp_path / "d.csv", "site,room,u,kind", [("s", n % 3, n, "ab"[n // 6]) for n in range(12)])
    netspec.compile(XOR).save(saved := tmp_path / "n.npz")
    for arguments, said in [
        ([data, "--group", "room", "--test", data], "cannot go with --group"),
        ([data, "--ordered", "--test", data], "cannot go with --ordered"),
        ([data, "--ordered", "--group", "room"], "give one of them"),
        ([data, "--ordered", "--seed", 0], "--seed"),
        ([data, "--ordered", "--folds", 12], "12 rows are too few"),
        ([data, "--ordered"], "has only class a"),
        ([data, "--group", "site"], "one group"),
        ([data, "--group", "room", "--folds", 4], "3 groups are too few"),
        ([data, "--group", "rom"], "did you mean room"),
        ([data, "--group", "kind", "--label", "kind"], "cannot give the groups"),
        ([XOR, "--group", "x1"], "data table"),
        ([data, "--outputs", "u", "--min-accuracy", "0.5"], "no accuracy"),
        *(([data, "--min-accuracy", text], "0.95 or 95%") for text in ("95", "nan", "-1", "101%", "")),
        ([data, "--sweep", "--method", "voronoi"], "nothing to sweep"),
        ([saved, "--sweep", "--test", data], "one size"),
        ([data, "--plot", tmp_path / "p.png"], "needs --sweep"),
        ([data, "--sweep", "--plot", tmp_path / "p.gif"], ".svg"),
    ]:
        assert said in netspec_command("eval", *arguments, status=2).stderr, arguments
