"""A network as the page draws it: its picture, its diagram, its weight table and its verdicts."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from netspec import api
from netspec.analysis.proving.results import Cell, answer_words, point_words
from netspec.base.errors import NetspecError, Place
from netspec.base.lazy import cached_property
from netspec.explain.working import unit_sentences
from netspec.export.tables.terminal import table_cells
from netspec.live import edits, summary
from netspec.live.results import Finding
from netspec.live.tracing import small_trace
from netspec.model.circuit import Circuit
from netspec.model.domain import UNKNOWN
from netspec.model.report import Trace, unmet
from netspec.model.unfolding import unfolded
from netspec.network import Network
from netspec.pictures import scenes
from netspec.pictures.scenes import palette
from netspec.pictures.scenes.parts import ImportanceScene, Scene, Update
from netspec.runtime.engine import Engine

Json = dict[str, Any]
_TABLE_UNITS = 40  # of each layer
_TABLE_WEIGHTS = 8
_MOST_MARKS = 12
_MOST_MARKED_ROWS = 1_000
_MOST_SENTENCES = 1_000


def plain(value: Any, places: int | None = None) -> Any:
    """Dataclasses and arrays as JSON's values. NaN and infinity are null."""
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.kind != "f":
            return value.tolist()
        value = value if places is None else value.round(places)
        if math.isfinite(value.sum()):  # a picture has hundreds of small arrays, and this is the quickest test
            return value.tolist()
        return np.where(np.isfinite(value), value, np.array(None)).tolist()
    if isinstance(value, tuple | list) and not hasattr(value, "_fields"):
        return [plain(part, places) for part in value]
    parts = value._asdict() if hasattr(value, "_asdict") else vars(value)
    return {name: plain(part, places) for name, part in parts.items() if name != "effects"}


def problem_json(problem: Finding, own: str, names: Mapping[str, str]) -> Json:
    """`own` is the name of the spec's text. `names` has the page's name for each path, which stays private."""

    def renamed(text: str) -> str:
        for path, name in names.items():
            text = text.replace(path, name)
        return text.replace(f"{own}:", "line ")

    def span(place: Place | None) -> Json | None:
        if place and place.file == own and place.line:
            return {"line": place.line, "column": place.column or 1, "width": place.width}
        return None

    elsewhere = f"{problem.place}: " if problem.place and problem.place.file != own else ""
    return {
        "severity": problem.severity,
        "message": renamed(elsewhere + problem.message),
        "help": renamed(problem.help),
        "span": span(problem.place),
        "other": span(problem.other),
    }


class Shown:
    """A *view* is what the user has chosen: `axes`, `at`, `box`, `fictive`, and a training's `step`."""

    def __init__(self, network: Network) -> None:
        assert network.spec
        self.network = network
        self.spec = network.spec
        self._probes: dict[int | None, Engine] = {}  # by the number of a training's update

    @cached_property
    def _trace(self) -> Trace | None:
        return small_trace(self.network, partial(api.compile, self.spec))

    @cached_property
    def _updates(self) -> tuple[Update, ...]:
        return scenes.updates(self._trace) if self._trace else ()

    def _update(self, view: Json) -> Update | None:
        step: int = view.get("step", -1)
        return self._updates[step] if step in range(len(self._updates)) else None

    def circuit(self, view: Json) -> Circuit:
        update = self._update(view)
        return scenes.after(self.network.circuit, update) if update else self.network.circuit

    def probe(self, view: Json) -> Engine:
        """For trying one point of the picture, which has a value for each input. It is kept for the next hover."""
        update = self._update(view)
        key = update.number if update else None
        if key not in self._probes:
            self._probes = {key: Engine(unfolded(self.circuit(view)).flat, accelerate=False)}
        return self._probes[key]

    def as_json(self, view: Json) -> Json:
        network = self.network
        circuit = self.circuit(view)
        final = circuit is network.circuit
        fictive = bool(view.get("fictive"))
        marks = [*self._marks(network.report.proofs), *self._failed_expects()][:_MOST_MARKS] if final else []
        rows, signals, notes = table_cells(circuit, _TABLE_UNITS, _TABLE_WEIGHTS, fictive)
        return {
            **self._picture(circuit, view, marks),
            "ok": network.report.ok,
            "summary": summary.lines(network),
            "inputs": [item.name for item in circuit.inputs],
            "numbers": [item.is_number or bool(item.bit) for item in circuit.inputs],
            "classes": list(map(str, circuit.classes)),
            "outputs": [target.name for target in circuit.targets],
            "editable": edits.can_edit(self.spec) and len(circuit.targets) <= 1 and not circuit.has_words,
            "points": self._points(circuit),
            "palette": {"colours": palette.COLOURS, "markers": palette.MARKERS},
            "layout": plain(scenes.layout(circuit, fictive), places=2),
            "table": {"rows": rows, "signals": signals, "notes": notes},
            "training": self._training(view),
        }

    def sentences(self, view: Json) -> Json:
        """What each unit stands for. The page asks once a unit is pointed at, so that a drag need not wait."""
        circuit = self.circuit(view)
        return {"units": unit_sentences(circuit, self.spec) if circuit.units <= _MOST_SENTENCES else {}}

    def marking(self, theirs: Network, view: Json) -> Json:
        """How another network does against this spec."""
        result = theirs.check(self.spec)
        marks = list(self._marks([each.as_json() for each in result]))[:_MOST_MARKS]
        return {"ok": result.ok, "lines": result.lines(), **self._picture(self.network.circuit, view, marks)}

    def _picture(self, circuit: Circuit, view: Json, marks: list[Json]) -> Json:
        draw = partial(scenes.scene, circuit, self.spec, method=self.network.report.method)
        try:
            box = np.array(view["box"], float) if view.get("box") else None
            scene: Scene = draw(axes=view.get("axes", ()), at=view.get("at"), box=box)
        except NetspecError:  # the view was chosen for another text
            view = {}
            scene = draw()
        frame = getattr(scene, "frame", None)
        if marks and frame and frame.sliced and not view.get("at"):  # cut where the counterexample lies
            held = zip(circuit.inputs, marks[0]["inputs"], strict=True)
            scene = draw(
                axes=frame.names, at={item.name: value for item, value in held if item.name not in frame.names}
            )
        found = {"kind": type(scene).__name__.removesuffix("Scene").lower(), **plain(scene)}
        if isinstance(scene, ImportanceScene):
            columns = (circuit.domain.columns[each.position] for each in scene.effects.ranking)
            for curve, column in zip(found["curves"], columns, strict=False):
                curve["categories"] = bool(column.categories)
                curve["texts"] = [column.text(math.nan if value is None else value) for value in curve["values"]]
        return {"scene": found, "marks": marks}

    def _points(self, circuit: Circuit) -> Json:
        """The rows that the network gets wrong, where they are few enough to be the spec's own."""
        rows = self.spec.rows
        if not rows or self.spec.from_data or self.spec.task == "reals" or len(rows) > _MOST_MARKED_ROWS:
            return {"wrong": []}
        engine = self.network.engine if circuit is self.network.circuit else Network(circuit).engine
        return {"wrong": np.flatnonzero(engine.mark(rows).wrong).tolist()}

    def _marks(self, results: Sequence[Json]) -> Iterator[Json]:
        for result in results:
            if point := result["point"]:
                text = f"{point_words(point)} gives {answer_words(result['answer'])}"
                yield {"title": "counterexample", "text": text, "inputs": self._inputs(self._row(point))}

    def _failed_expects(self) -> Iterator[Json]:
        if expects := self.spec.expects:
            failed = unmet(self.network.engine.answers(expects.x), expects.y, self.network.targets)
            for row in expects.x[failed][:_MOST_MARKS]:
                text = self.network.circuit.domain.point_text(row)
                yield {"title": "failed expect", "text": text, "inputs": self._inputs(row)}

    def _row(self, point: Mapping[str, Cell]) -> Any:
        row = []
        for column in self.network.columns:
            cell = point.get(column.name)
            if isinstance(cell, str):
                cell = column.categories.index(cell) if cell in column.categories else UNKNOWN
            row.append(math.nan if cell is None else cell)
        return np.array(row, float)

    def _inputs(self, row: Any) -> Any:
        """In the columns' own units, as a picture's axes are."""
        domain = self.network.circuit.domain
        return plain(domain.quantised(dict.fromkeys(domain.positions)).encode(row[None])[0])

    def _training(self, view: Json) -> Json | None:
        report = self.network.report
        if not report.history:
            return None
        found: Json = {"history": plain(report.history), "steps": len(self._updates)}
        found["measure"] = "mistakes" if report.method == "perceptron" else "loss"
        if self._trace and (update := self._update(view)):
            line = self._trace.rows[update.step] if update.step is not None else ()
            cells = [pair for pair in zip(self._trace.columns, line, strict=False) if pair[1]]
            found["update"] = {"number": update.number, "row": update.row, "epoch": update.epoch, "cells": cells}
        return found
