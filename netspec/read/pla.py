"""PLA files, in the format of Berkeley's Espresso."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from netspec.base import limits
from netspec.base.errors import NetspecError, Place, Problem, counted, listing, nearest
from netspec.model.conditions import Bit
from netspec.model.domain import Column, Domain
from netspec.model.readout import Output
from netspec.model.spec import Rows, Spec
from netspec.numeric.exact import Bools
from netspec.read.covers import Covers, cube_index

# For each type, what the symbols of an output mean. The others say nothing.
_TYPES = {"f": "1", "fd": "1-", "fr": "10", "fdr": "10-", "r": "0", "dr": "0-"}
_REFUSED = (".mv", ".kiss", ".symbolic", ".symbolic-output", ".label")
_IGNORED = (".p", ".phase", ".pair", ".model", ".name")
_KEYWORDS = (".i", ".o", ".ilb", ".ob", ".type", ".e", ".end", *_IGNORED)
_SYNONYMS = str.maketrans("423", "1-~")
_AGAINST = {"0": str.maketrans("01-", "010"), "1": str.maketrans("01-", "100")}
_NAME_LISTS = {".ilb": ".i", ".ob": ".o"}  # and the keyword that gives each list's length
_COMMENT_AFTER_NAMES = re.compile(r"(?<!\S)#")  # inside a name, as in the active-low cs#, it starts none


@dataclass
class _File:
    name: str
    settings: dict[str, tuple[list[str], Place]] = field(default_factory=dict)
    cubes: list[tuple[str, Place]] = field(default_factory=list)
    phase: tuple[str, Place] | None = None  # from the comment `#.phase 01`: 0 marks an output that Espresso inverted

    def size(self, keyword: str, place: Place) -> int:
        if keyword not in self.settings:
            advice = "start with the numbers of inputs and outputs, as in .i 4 and .o 2"
            raise NetspecError(f"a PLA file needs {keyword} before its cubes", place, advice)
        words, place = self.settings[keyword]
        if len(words) != 1 or not re.fullmatch("0*[1-9][0-9]{0,8}", words[0]):
            raise NetspecError(f"{keyword} takes one whole number, from 1 up", place)
        return int(words[0])

    def names(self, keyword: str, usual: Sequence[str], declared: Sequence[Column | Output]) -> list[str]:
        """A spec's declarations name the columns of a file that does not."""
        names, place = self.settings.get(keyword, ([item.name for item in declared] or list(usual), Place(self.name)))
        noun = "input" if keyword == ".ilb" else "output"
        if len(names) != len(usual):
            raise NetspecError(f"there are {counted(len(names), 'name')} for {counted(len(usual), noun)}", place)
        if declared and [(item.name, item.type) for item in declared] != [(name, "bit") for name in names]:
            advice = f"leave the declaration out, or write: {noun}s {listing(names)}: bit"
            raise NetspecError(f"the declared {noun}s are not the bits of this file", place, advice)
        return names


def read_pla(
    name: str,
    text: str,
    *,
    label: str | None = None,
    ignore: Sequence[str] = (),
    columns: Sequence[Column] = (),
    outputs: Sequence[Output] = (),
) -> Spec:
    """A row for each combination of the inputs on which some output is specified."""
    file = _parsed(name, text)
    whole = Place(file.name)
    if label is not None or ignore:
        raise NetspecError("a PLA file has no columns to choose", whole, "leave out label and ignore")
    width, count = file.size(".i", whole), file.size(".o", whole)
    for keyword, size in ((".i", width), (".o", count)):
        if size > limits.INPUTS:
            raise NetspecError(f"{keyword} is {size:,}, and the limit is {limits.INPUTS:,}", file.settings[keyword][1])
    ins = file.names(".ilb", [item.name for item in Domain.numbered(width).columns], columns)
    outs = file.names(".ob", [f"y{n + 1}" for n in range(count)], outputs)
    seen: set[str] = set()
    for column in ins + outs:
        if column in seen:
            raise NetspecError(f"two columns are named {column}", whole, "rename one in .ilb or .ob")
        seen.add(column)
    spec = Spec(
        Domain.of_columns(columns or (Column(name, "bit") for name in ins)),
        outputs=tuple(Output(name, "bit") for name in outs),
        notices=tuple(_notices(file, outs)),
        files=(file.name,),
    )
    if limits.has_truth_table(width, count):
        return replace(spec, rows=_rows(file, width, outs))
    limits.check_logic(len(file.cubes), len(text), whole)
    return _with_rules(spec, file)


def pla_for_network(name: str, text: str, columns: Sequence[Column], outputs: Sequence[Output]) -> Spec:
    """The file's own names count. If it has none, its columns are the network's, in order."""
    file = _parsed(name, text)
    settings = file.settings
    size = file.size(".i", Place(name)), file.size(".o", Place(name))
    advice = "compile it, or compare a network with it: netspec diff NETWORK FILE"
    limits.check_truth_table(*size, "reading a PLA file as rows", advice, settings[".i"][1])
    bits = [Column(column.name, "bit") for column in columns]
    return read_pla(
        name, text, columns=() if ".ilb" in settings else bits, outputs=() if ".ob" in settings else outputs
    )


def _notices(file: _File, outputs: Sequence[str]) -> Iterator[str]:
    if (stated := file.settings.get(".p")) and stated[0] != [str(len(file.cubes))]:
        yield f"{stated[1]}: .p says {' '.join(stated[0])}, but the file has {counted(len(file.cubes), 'cube')}"
    if file.phase:
        bits, place = file.phase
        if inverted := [name for name, bit in zip(outputs, bits, strict=False) if bit == "0"]:
            yield (
                f"{place}: #.phase says that Espresso inverted {listing(inverted)}. The network follows the cubes, "
                "so it gives the inverse of the original there; for the original, compile the file that Espresso read"
            )


def _parsed(name: str, text: str) -> _File:
    file = _File(name)
    cube = ""  # the symbols so far of a cube, which may wrap over lines
    start = Place(name)  # where that cube starts
    last = ""  # the keyword of the latest line, if it had one
    for number, line in enumerate(text.split("\n"), 1):
        if phase := re.fullmatch(r"\s*#\s*\.phase\s+([01]+)\s*", line):
            file.phase = phase[1], Place(name, number)
        if line.lstrip().lower().startswith(tuple(_NAME_LISTS)) or _names_go_on(file, last):
            content = _COMMENT_AFTER_NAMES.split(line)[0]
        else:
            content = line.partition("#")[0]
        if not (words := content.split()):
            continue
        place = Place(name, number, content.index(words[0]) + 1, len(words[0]), line)
        if words[0].startswith("."):
            last = words[0].lower()
            if cube or last in (".e", ".end"):
                break
            if last in _REFUSED:
                advice = "encode the values as bits, and use .i and .o"
                raise NetspecError(f"{last} is for multiple-valued or symbolic logic, which is not read", place, advice)
            if last not in _KEYWORDS:
                raise NetspecError(f"there is no keyword {words[0]}", place, nearest(last, _KEYWORDS))
            first = file.settings.setdefault(last, (words[1:], place))
            if first[0] != words[1:] and last not in _IGNORED:
                raise NetspecError([Problem(f"{last} is given twice", place, "keep one of them", first[1])])
        elif _names_go_on(file, last) and not _is_cube(file, content):
            file.settings[last][0].extend(words)
        elif file.settings or not content.strip("01-~| \t"):  # else it is a title
            last, width = "", file.size(".i", place)
            length = width + file.size(".o", place)
            start = start if cube else place
            for match in re.finditer(r"[^\s|]", content):
                symbols = "01-2" if len(cube) < width else "01-~234"
                if match[0] not in symbols or len(cube) == length:
                    raise _misfit(match[0], cube, start, Place(name, number, match.end(), 1, line), width, length)
                cube += match[0]
            if len(cube) == length:
                file.cubes.append((cube.translate(_SYNONYMS), start))
                cube = ""
    if cube:
        raise NetspecError("this cube is cut short", start, "give it a symbol for each input and each output")
    return file


def _names_go_on(file: _File, keyword: str) -> bool:
    """Whether the latest keyword was a list of names that still lacks some."""
    size = _NAME_LISTS.get(keyword)
    if size not in file.settings:
        return False
    names, place = file.settings[keyword]
    return len(names) < file.size(size, place)


def _is_cube(file: _File, content: str) -> bool:
    """Whether a line is one whole cube, which a list of names that is too short must not swallow."""
    symbols = re.sub(r"[\s|]", "", content)
    if symbols.strip("01-~234") or not {".i", ".o"} <= file.settings.keys():
        return False
    whole = Place(file.name)
    return len(symbols) == file.size(".i", whole) + file.size(".o", whole)


def _misfit(symbol: str, cube: str, start: Place, place: Place, width: int, length: int) -> NetspecError:
    if len(cube) == length:
        message = f"this cube does not have {length} symbols"
        return NetspecError(message, start, f"give it {width} for the inputs and {length - width} for the outputs")
    side, advice = ("input", "use 0, 1 or -") if len(cube) < width else ("output", "use 0, 1, - or ~")
    return NetspecError(f"{symbol} is not a value of an {side}", place, advice)


def _type(file: _File) -> str:
    words, place = file.settings.get(".type", (["fd"], Place(file.name)))
    if (kind := " ".join(words).lower()) not in _TYPES:
        raise NetspecError(f"there is no type {kind}", place, f"choose from {listing(_TYPES)}")
    return kind


def _contradiction(output: str, bits: str, one: Place, zero: Place) -> NetspecError:
    return NetspecError([Problem(f"{output} is both on and off at {bits}", one, "correct one of them", zero)])


def _with_rules(spec: Spec, file: _File) -> Spec:
    """An output is the OR of its cubes for 1; or where the type has none, the NOR of those for 0."""
    kind, width = _type(file), len(spec.inputs)
    covers = Covers()
    bits = [Bit(n) for n in range(width)]
    cube_condition = cache(lambda cube: covers.cube(cube[:width], bits))
    rules = []
    for n, output in enumerate(spec.outputs):
        on, off = ([item for item in file.cubes if item[0][width + n] == symbol] for symbol in "10")
        if {"f", "r"} <= set(kind):
            _check_disjoint(output.name, width, on, off)
        listed = covers.joined("or", [cube_condition(cube) for cube, _ in (on if "f" in kind else off)])
        rules.append((n, listed if "f" in kind else covers.negated(listed)))
    notices = spec.notices
    if {"f", "r"} <= set(kind) or ("d" in kind and any("-" in cube[width:] for cube, _ in file.cubes)):
        value, other = "10" if "f" in kind else "01"
        notices += (
            f"{file.name} has too many rows to list, so its don't-cares are not used: "
            f"an output is {value} on its cubes for {value}, and {other} everywhere else",
        )
    return replace(spec, rules=tuple(rules), notices=notices)


def _check_disjoint(output: str, width: int, on: list[tuple[str, Place]], off: list[tuple[str, Place]]) -> None:
    # For each input and value, the cubes of `off` that rule that value out, as the bits of an integer.
    columns = ["".join(cube[n] for cube, _ in reversed(off)) or "-" for n in range(width)]
    against = [{value: int(column.translate(_AGAINST[value]), 2) for value in "01"} for column in columns]
    for cube, place in on:
        meeting = (1 << len(off)) - 1
        for symbol, cubes in zip(cube, against, strict=False):
            meeting &= ~cubes.get(symbol, 0)
        if meeting:
            other, other_place = off[meeting.bit_length() - 1]
            bits = "".join("1" if "1" in pair else "0" for pair in zip(cube[:width], other, strict=False))
            raise _contradiction(output, bits, place, other_place)


def _rows(file: _File, width: int, outputs: Sequence[str]) -> Rows:
    kind = _type(file)
    marks: dict[str, Bools] = {symbol: np.zeros((len(outputs), *(2,) * width), bool) for symbol in "10-"}
    lines = np.zeros((2,) * width, np.int64)
    for cube, place in reversed(file.cubes):
        where = cube_index(cube[:width])
        lines[where] = place.line
        for n, symbol in enumerate(cube[width:]):
            if symbol in _TYPES[kind]:
                marks[symbol][n, *where] = True
    on, off, free = (marks[symbol].reshape(len(outputs), -1) for symbol in "10-")
    if (both := on & off).any():
        n, row = divmod(int(both.argmax()), 1 << width)
        bits = f"{row:0{width}b}"
        holding = [c for c in file.cubes if all(a in ("-", b) for a, b in zip(c[0], bits, strict=False))]
        one, zero = (next(place for cube, place in holding if cube[width + n] == symbol) for symbol in "10")
        raise _contradiction(outputs[n], bits, one, zero)
    if "f" not in kind:
        on = ~off
    stated = (on | off if "r" in kind else np.ones_like(on)) & ~free
    if not len(kept := np.flatnonzero(stated.any(axis=0))):
        raise NetspecError("this file specifies no output on any row", Place(file.name), "add cubes")
    x = np.unpackbits(kept.astype(">u4").view(np.uint8).reshape(-1, 4), axis=1)[:, 32 - width :].astype(np.float64)
    return Rows(x, np.where(stated.T[kept], on.T[kept], np.nan), lines.ravel()[kept], file.name)
