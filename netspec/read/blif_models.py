"""The text of a BLIF file, as its models. It follows "Berkeley Logic Interchange Format" of 28 July 1992."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from netspec.base import limits
from netspec.base.errors import NetspecError, Place, Problem, counted, nearest

SEQUENTIAL_ADVICE = (
    "netspec reads combinational logic. To turn the latches into inputs and outputs, run: "
    'abc -c "read_blif IN.blif; strash; comb; write_blif OUT.blif"'
)
_STATE_MACHINE = "a state machine", "encode its states, and write only the logic between its latches"
_REFUSED = {
    ".gate": (
        "a gate from a cell library",
        'spell the gates out: abc -c "read_library CELLS.genlib; read_blif IN.blif; unmap; write_blif OUT.blif"; '
        "or in Yosys, leave -gates out of write_blif",
    ),
    ".search": ("a reference to another file", "copy that file's models to the end of this one"),
    **dict.fromkeys([".latch", ".mlatch", ".flop"], ("a latch", SEQUENTIAL_ADVICE)),
    **dict.fromkeys([".start_kiss", ".latch_order", ".code"], _STATE_MACHINE),
    **dict.fromkeys([".mv", ".table"], ("multiple-valued logic", "encode the values as bits, and use .names")),
}
_TIMING = re.compile(
    r"\.(area|delay|wire|wire_load_slope|cycle|clock_event|and_gate_delay"
    r"|(default_)?(input_arrival|input_required|output_arrival|output_required|input_drive|(max_input|output)_load))"
)
_ANNOTATIONS = (".attr", ".attrib", ".param", ".cname", ".clock", ".no_merge")
_KEYWORDS = (".model", ".inputs", ".outputs", ".names", ".subckt", ".conn", ".exdc", ".blackbox", ".end")


class Line(NamedTuple):
    """With the lines that continue it. `number` and `text` are those of the first."""

    file: str
    number: int
    text: str
    words: list[str]

    def place(self, word: str | None = None) -> Place:
        """Of the word, if it is on the first line; else of the line's start."""
        found = word and re.search(rf"(?<![^\s=]){re.escape(word)}(?![^\s=])", self.text)
        start, width = (found.start(), len(found[0])) if found else (self.text.find(self.words[0]), len(self.words[0]))
        return Place(self.file, self.number, start + 1, width, self.text)


@dataclass
class Cover:
    line: Line
    reads: list[str]
    drives: str
    cubes: list[str] = field(default_factory=list)
    value: str = "1"  # of the signal, where a cube holds


@dataclass
class Instance:
    line: Line
    model: str
    ports: dict[str, str]  # from the model's name for a signal to its user's


@dataclass
class Model:
    name: str
    line: Line
    inputs: list[tuple[str, Line]] = field(default_factory=list)
    outputs: list[tuple[str, Line]] = field(default_factory=list)
    covers: list[Cover] = field(default_factory=list)
    instances: list[Instance] = field(default_factory=list)
    refused: list[Problem] = field(default_factory=list)  # raised if the model is used
    blackbox: bool = False
    ended: bool = True  # unless the file stops before its .end
    dont_cares: Line | None = None


def read_models(file: str, text: str) -> dict[str, Model]:
    limits.check_logic(text.count(".names"), len(text), Place(file))
    models: dict[str, Model] = {}
    model: Model | None = None
    cover: Cover | None = None
    skipping = False  # the rows of something that is not read
    for line in _lines(file, text):
        keyword = line.words[0]
        if not keyword.startswith("."):
            if cover:
                _add_cube(cover, line)
            elif not skipping:
                advice = "a cube follows .names; a long line continues after a \\ at its end"
                raise NetspecError("this line is neither a keyword nor a cube of a cover", line.place(), advice)
            continue
        cover = None
        if keyword == ".end":
            model, skipping = None, False
        elif keyword == ".model":
            model, skipping = _new_model(models, " ".join(line.words[1:]), line), False
        elif not (model and model.dont_cares):
            if model is None and models:
                raise NetspecError("this line follows .end", line.place(), "move it up, or start a new .model")
            model = model or _new_model(models, "", line)
            cover = _add_statement(model, line)
            skipping = bool(model.refused or model.dont_cares)
    if cover and cover.reads and not cover.cubes:
        raise NetspecError("the file ends after this line, and seems cut short", cover.line.place(), "end it with .end")
    if model:
        model.ended = False
    if not models:
        raise NetspecError("this file has no model", Place(file), "give .inputs, .outputs and .names")
    return models


def _lines(file: str, text: str) -> Iterator[Line]:
    line: Line | None = None
    for number, whole in enumerate(text.split("\n"), 1):
        content = whole.partition("#")[0].rstrip()
        if words := content.removesuffix("\\").split():
            line = line or Line(file, number, whole, [])
            line.words.extend(words)
        if line and not content.endswith("\\"):
            yield line
            line = None
    if line:
        yield line


def _new_model(models: dict[str, Model], name: str, line: Line) -> Model:
    if name in models:
        first = models[name].line.place()
        raise NetspecError([Problem(f"two models are named {name}", line.place(name), "rename one of them", first)])
    models[name] = Model(name, line)
    return models[name]


def _add_statement(model: Model, line: Line) -> Cover | None:
    """Returns the cover that cubes may follow."""
    keyword, *rest = line.words
    if keyword in (".inputs", ".input"):
        model.inputs += [(name, line) for name in rest]
    elif keyword in (".outputs", ".output"):
        model.outputs += [(name, line) for name in rest]
    elif keyword == ".names":
        if not rest:
            raise NetspecError(".names needs a signal to drive", line.place(), "write: .names INPUT ... OUTPUT")
        model.covers.append(Cover(line, rest[:-1], rest[-1]))
        return model.covers[-1]
    elif keyword in (".conn", ".barbuf"):
        if len(rest) != 2:
            raise NetspecError(f"{keyword} joins two signals", line.place(), f"write: {keyword} FROM TO")
        model.covers.append(Cover(line, rest[:1], rest[1], ["1"]))
    elif keyword == ".subckt":
        model.instances.append(_instance(line))
    elif keyword == ".exdc":
        model.dont_cares = line
    elif keyword == ".blackbox":
        model.blackbox = True
    elif keyword in _REFUSED:
        what, advice = _REFUSED[keyword]
        model.refused.append(Problem(f"{keyword} is {what}, which is not read", line.place(), advice))
    elif not (keyword in _ANNOTATIONS or _TIMING.fullmatch(keyword) or model.refused):
        raise NetspecError(f"there is no keyword {keyword}", line.place(), nearest(keyword, _KEYWORDS))
    return None


def _instance(line: Line) -> Instance:
    advice = "write: .subckt MODEL PORT=SIGNAL ..."
    if len(line.words) < 2:
        raise NetspecError(".subckt needs the name of a model", line.place(), advice)
    ports: dict[str, str] = {}
    for word in line.words[2:]:
        port, _, signal = word.partition("=")
        if not (port and signal):
            raise NetspecError(f"{word} does not join a port to a signal", line.place(word), advice)
        if ports.setdefault(port, signal) != signal:
            raise NetspecError(f"the port {port} is joined to two signals", line.place(word), "keep one of them")
    return Instance(line, line.words[1], ports)


def _add_cube(cover: Cover, line: Line) -> None:
    symbols = "".join(line.words)
    cube, value = symbols[:-1], symbols[-1]
    if cube.strip("01-") or value not in "01" or len(cube) != len(cover.reads) or len(line.words[-1]) > 1:
        reads = counted(len(cover.reads), "signal")
        advice = "write 0, 1 or - for each of them, a space, and then 0 or 1" if cover.reads else "write 0 or 1"
        raise NetspecError(f"this is not a cube of {cover.drives}, which reads {reads}", line.place(), advice)
    if cover.cubes and value != cover.value:
        advice = "list either the cubes where it is 1, or those where it is 0"
        raise NetspecError(f"the cover of {cover.drives} has cubes for both 1 and 0", line.place(), advice)
    cover.cubes.append(cube)
    cover.value = value
