"""Answers on a grid, from as few runs of the network as a sharp edge allows."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netspec.numeric.exact import Floats, Ints

Grid = NDArray[np.int32]  # answers, by row upwards and then by column
_STRETCH = 1 + 2**0.5 * 1e-7  # keeps the samples off round numbers, where planes lie and answers need exact arithmetic


def sampled(answer: Callable[[Floats], Ints], box: Floats, marks: Floats, coarse: int, fine: int) -> Grid:
    """Answers on a fine grid. A cell is split only where its corners differ, or it holds one of the marks."""

    def at(rows: NDArray[Any], columns: NDArray[Any], cells: int) -> Ints:
        shares = (np.column_stack([columns, rows]) / cells + 1e-7) / _STRETCH
        return answer(box[0] + shares * (box[1] - box[0]))

    rows, columns = np.indices((coarse + 1, coarse + 1)).reshape(2, -1)
    grid = at(rows, columns, coarse).astype(np.int32).reshape(coarse + 1, -1)
    marks = (marks - box[0]) / (box[1] - box[0])
    marks = marks[((marks >= 0) & (marks < 1)).all(axis=1)]
    while (cells := len(grid) - 1) < fine:
        split = mixed(grid)
        split[tuple((marks[:, ::-1] * cells).astype(np.int64).T)] = True
        grid = grid.repeat(2, axis=0).repeat(2, axis=1)[:-1, :-1].copy()
        known = np.zeros(grid.shape, bool)
        known[::2, ::2] = True
        todo = np.argwhere(split)
        while len(todo):
            nodes = (2 * todo[:, None] + [[0, 1], [1, 0], [1, 1], [1, 2], [2, 1]]).reshape(-1, 2)
            rows, columns = np.divmod(np.unique(nodes[~known[tuple(nodes.T)]] @ [len(grid), 1]), len(grid))
            if not len(rows):
                break
            found = at(rows, columns, 2 * cells)
            surprises = np.column_stack([rows, columns])[found != grid[rows, columns]]
            grid[rows, columns] = found
            known[rows, columns] = True
            # A sliver may run on into a cell whose corners agree: follow it there.
            todo = np.vstack([surprises // 2, (surprises - 1) // 2]).clip(0, cells - 1)
            todo = todo[~split[tuple(todo.T)]]
            split[tuple(todo.T)] = True
    return grid


def mixed(grid: Grid) -> NDArray[np.bool_]:
    """The cells whose four corners do not all have the same answer."""
    corner = grid[:-1, :-1]
    return np.asarray((corner != grid[1:, :-1]) | (corner != grid[:-1, 1:]) | (corner != grid[1:, 1:]))
