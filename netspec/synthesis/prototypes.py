"""The class of the nearest class mean."""

from __future__ import annotations

from math import fsum

import numpy as np

from netspec.model.spec import Spec
from netspec.numeric.duplicates import first_copies
from netspec.numeric.exact import Floats, Ints
from netspec.synthesis.built import Built
from netspec.synthesis.nearest import Options, axis_weights, nearest_site

__all__ = ["Options", "build"]

_DIGITS = 6  # that a mean keeps, counted from the first digit of its column's span


def build(spec: Spec, options: Options) -> Built:
    assert spec.rows is not None
    classes = np.unique(spec.rows.y)
    means = class_means(spec.rows.x, spec.rows.y, classes)
    first = first_copies(means)
    distinct = first == np.arange(len(means))
    names = [spec.classes[position] for position in classes]
    weights, notices = axis_weights(spec, options.scale)
    notices += tuple(
        f"{names[n]} has the same mean as {names[first[n]]}, so it never wins; method voronoi tells them apart"
        for n in np.flatnonzero(~distinct)
    )
    circuit, form = nearest_site(spec, means[distinct], classes[distinct], weights, options.form)
    return Built(circuit, most_wrong=None, facts={"form": form}, notices=notices)


def class_means(x: Floats, y: Ints, classes: Ints) -> Floats:
    spans = np.ptp(x, axis=0)
    places = (_DIGITS - np.ceil(np.log10(np.where(spans > 0, spans, 1)))).astype(int).tolist()
    means = np.empty((len(classes), x.shape[1]))
    for mean, position in zip(means, classes, strict=True):
        columns = x[y == position].T.tolist()
        # fsum rounds once, so that the order of the rows cannot matter.
        mean[:] = [round(fsum(column) / len(column), count) for column, count in zip(columns, places, strict=True)]
    means[:, spans == 0] = x[0, spans == 0]
    return means
