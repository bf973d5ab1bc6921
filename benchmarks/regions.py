"""Which country is a point in, beside shapely. Both get one thread, since threads cannot share a prepared shape."""

import json

import numpy as np
import shapely
from common import data_folder, duration, race, timed, versus, versus_heading

import netspec


def by_tree(tree, points):
    answers = np.full(len(points), -1)
    rows, shapes = tree.query(shapely.points(points), "intersects")
    answers[rows[::-1]] = shapes[::-1]
    return answers


def by_boxes(shapes, x, y):
    answers = np.full(len(x), -1)
    for number, shape in reversed(list(enumerate(shapes))):
        west, south, east, north = shape.bounds
        near = np.flatnonzero((x >= west) & (x <= east) & (y >= south) & (y <= north))
        answers[near[shapely.contains_xy(shape, x[near], y[near])]] = number
    return answers


def main(count=1_000_000):
    path = data_folder() / "regions/countries.geojson"
    shapes = [
        shapely.make_valid(shapely.geometry.shape(f["geometry"])) for f in json.loads(path.read_bytes())["features"]
    ]
    shapely.prepare(shapes)
    points = np.random.default_rng(0).uniform([-180, -90], [180, 90], (count, 2))
    tree, (x, y) = shapely.STRtree(shapes), points.T.copy()
    peers = {"STRtree": lambda: by_tree(tree, points), "prepared contains_xy": lambda: by_boxes(shapes, x, y)}
    netspec.compile(path, label="continent").predict(points)  # loads the compiled loops
    compiling, net = timed(lambda: netspec.compile(path, label="name"), 1)
    first, answers = timed(lambda: net.predict_index(points), 1)
    (ours, *theirs), (_, *their_answers) = race(lambda: net.predict(points), *peers.values(), threads=1)
    best = np.argmin(theirs)
    versus_heading()
    versus(f"which country, for {count:,} points, on one thread", ours, list(peers)[best], theirs[best], 10)
    print(f"\nThe two differ on {(answers != their_answers[best]).sum()} points. Compiling takes {duration(compiling)}")
    print(f"(target: 5 s) for {sum(map(len, net.layers)):,} units. The first call takes {duration(first)}.")


if __name__ == "__main__":
    main()
