"""A table from any source, and how its columns are found by name or position."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from netspec.base.errors import NetspecError, Place, closest, counted, listing, nearest
from netspec.base.lazy import cached_property
from netspec.model.domain import Column
from netspec.numeric.exact import Bools, Ints
from netspec.read.tables.cells import Cells, Notation, Words, joined, readings

_UNNAMED = re.compile(r"|Unnamed: \d+|__index_level_\d+__")  # the last two are pandas' inventions
_NUMBERED = re.compile(r"x([1-9][0-9]{0,8})")
_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|uuid|guid)|id[\W_].*|rowid)|.*[a-z]I[dD]")
# These may also name a measurement: a heat index, or NO, the gas.
_COUNTER_NAME = re.compile(r"(?i:(.*[\W_])?(index|idx|no|nr|serial)\.?|row([\W_]?num(ber)?|names?)?|\#|s/?n)")


@dataclass(frozen=True)
class Block:
    """Consecutive rows. Columns count from 0."""

    columns: dict[int, Cells]
    lines: Ints

    def rows(self, which: Bools | slice) -> Block:
        return Block({n: cells[which] for n, cells in self.columns.items()}, self.lines[which])


@dataclass
class Table:
    """`read(wanted, as_text)` goes through the rows, once. Columns in `as_text` come as Words.

    `header` has the names as typed, and is all empty if there are none. `empty` and `text` are the
    columns that hold nothing, and words, in the first rows. An array has no `file`.
    """

    file: str
    header: list[str]
    read: Callable[[Collection[int], Collection[int]], Iterator[Block]]
    empty: Collection[int] = ()
    text: Collection[int] = ()
    notations: Sequence[Notation] = ()
    notices: list[str] = field(default_factory=list)
    sample: Sequence[Sequence[str]] = ()  # the first cells of each column, if the source is text
    units: dict[int, str] = field(default_factory=dict)  # of the columns whose numbers have had one so far
    many_valued: list[str] = field(default_factory=list)  # as in Spec; `infer_domain` fills it

    @cached_property
    def names(self) -> list[str]:
        return [name if self.named(n) else f"x{n + 1}" for n, name in enumerate(self.header)]

    @cached_property
    def headed(self) -> bool:
        return any(map(self.named, range(len(self.header))))

    @cached_property
    def columns(self) -> list[int]:
        """All but those with neither a name nor values."""
        return [n for n in range(len(self.header)) if self.named(n) or n not in self.empty]

    @cached_property
    def _positions(self) -> dict[tuple[bool, str], list[int]]:
        positions: dict[tuple[bool, str], list[int]] = {}
        for n in self.columns:
            for key in (True, self.names[n]), (False, _folded(self.names[n])):
                positions.setdefault(key, []).append(n)
        return positions

    def named(self, column: int) -> bool:
        return not _UNNAMED.fullmatch(self.header[column])

    def notation(self, column: int) -> Notation:
        return self.notations[column] if self.notations else Notation()

    def error(self, message: str, help: str = "", line: int | None = None) -> NetspecError:
        return table_error(self.file, message, help, line)

    def whole(self, wanted: Collection[int], as_text: Collection[int]) -> Block:
        """All the rows, except those with nothing in the wanted columns."""
        blocks = [block for block in self.read(wanted, as_text) if len(block.lines)]
        if blocks:
            columns = {n: joined([block.columns[n] for block in blocks], self.notation(n)) for n in wanted}
            block = Block(columns, np.concatenate([block.lines for block in blocks]))
            empty = _empty_rows(block)
        if not blocks or empty.all():
            raise self.error("there are no rows of data")
        if not empty.any():
            return block
        lines = block.lines[empty].tolist()
        self.notices.append(f"left out {counted(len(lines), 'line')} with no values or too few: {listing(lines)}")
        return block.rows(~empty)

    def find(self, name: str, taken: Collection[int] = ()) -> int | None:
        """The column of this name; failing that, of this name in another case or spacing."""
        for key in (True, name), (False, _folded(name)):
            found = [n for n in self._positions.get(key, ()) if n not in taken]
            if len(found) > 1:
                numbers = listing(n + 1 for n in found)
                raise self.error(f"columns {numbers} are all named {name}", "give each a name of its own")
            if found:
                return found[0]
        return None

    def column(self, name: str) -> int:
        """The column that a user means by a name or a number."""
        if (found := self.find(name)) is not None:
            return found
        if (number := _NUMBERED.fullmatch(f"x{name}")) and int(number[1]) <= len(self.header):
            return int(number[1]) - 1
        raise self._absent(name)

    def match(
        self,
        wanted: Sequence[Column],
        taken: Collection[int] = (),
        label: str | None = None,
        classes: Sequence[object] = (),
        spare: Collection[int] = (),
    ) -> list[int]:
        """The position of each wanted column: by name, or else by position. `taken` columns are not inputs.

        The rest helps where there are too many columns: the name and the classes of a label that may be among them,
        and `spare` columns, which the user has put to another use.
        """
        names = [column.name for column in wanted]
        found = [self.find(name, taken) for name in names] if self.headed else []
        by_name = [n for n in found if n is not None]
        if self.headed and (any(map(self.named, by_name)) or not all(map(_NUMBERED.fullmatch, names))):
            if len(by_name) < len(names):
                raise self._absent(names[found.index(None)], [*taken, *by_name], names)
            if len(set(by_name)) < len(names):
                twins = [name for name, n in zip(names, by_name, strict=True) if by_name.count(n) > 1]
                raise self.error(f"one column stands for {listing(twins)}", "give each input its own column")
            return by_name

        free = [n for n in self.columns if n not in taken and (self.named(n) or not self.headed)]
        chosen = free
        if self.file and len(free) > len(wanted):
            chosen = self._without_extras(free, wanted, label, classes, spare)
        if len(chosen) != len(wanted):
            advice = f"give the columns {listing(names)}, in this order or under these names"
            if self.file and len(free) > len(wanted):
                advice = "say which to leave out, such as an ID or the label, as in --ignore 1; or " + advice
            raise self.error(f"the data has {counted(len(free), 'column')} for {counted(len(names), 'input')}", advice)
        if self.headed:
            self._check_positions(chosen, wanted)
        if self.file and (self.headed or chosen != free):
            used = listing(self.names[n] if self.headed else n + 1 for n in chosen)
            self.notices.append(f"columns go by position: {used} for the inputs {listing(names)}")
        return chosen

    def _without_extras(
        self,
        free: list[int],
        wanted: Sequence[Column],
        label: str | None,
        classes: Sequence[object],
        spare: Collection[int],
    ) -> list[int]:
        """Leave out only what the file shows to be a label or an ID. If that is not enough, too many are returned."""
        first, last = free[0], free[-1]
        as_compiled = self._by_number(wanted, free)
        first_is_text = first in self.text and not wanted[0].categories
        first_is_extra = first_is_text or first in spare or self.names_id(first)
        first_may_be_id = first_is_extra or is_serial(self._firsts(first), least=4, step=None)

        target = self.find(label) if label else None
        if target in free and (self.headed or self._may_be_label(target, classes)):
            is_sure = self.headed or target in self.text or target == first
        else:
            is_sure = last in self.text and not wanted[-1].categories
            target = last if is_sure or self._may_be_label(last, classes) else None
            if target in as_compiled:  # it may be an input, or the label
                if classes and not first_may_be_id:
                    return free
                target = None
        if target is not None and not is_sure and first_may_be_id and len(free) == len(wanted) + 1:
            if not first_is_extra:  # either the first column or the label's is one too many
                return free
            target = None

        kept = [n for n in free if n != target]
        for n in [*spare, *filter(self.names_id, kept), *([first] if first_is_text else [])]:
            if len(kept) > len(wanted) and n in kept:
                kept.remove(n)
        shows_layout = target is not None or last in as_compiled or (first_may_be_id and first not in as_compiled)
        if len(kept) > len(wanted) and as_compiled and shows_layout and target not in as_compiled:
            return as_compiled
        return kept

    def _by_number(self, wanted: Sequence[Column], free: Collection[int]) -> list[int]:
        """With no header, x2 and x4 may be the second and the fourth column, as in the file that was compiled."""
        positions = []
        for column in wanted:
            found = _NUMBERED.fullmatch(column.name)
            n = int(found[1]) - 1 if found else -1
            if self.headed or n not in free or (n in self.text and not column.categories):
                return []
            positions.append(n)
        return positions

    def _firsts(self, column: int) -> list[str]:
        return [cell for cell in self.sample[column] if cell] if self.sample else []

    def _may_be_label(self, column: int | None, classes: Sequence[object]) -> bool:
        """Whether a column's first cells are nearly all among the classes. With no classes, any column may be it."""
        cells = [] if column is None else self._firsts(column)
        known = {str(label) for label in classes}
        values = {value for label in known for value in readings(label).values()}
        fitting = sum(cell in known or not values.isdisjoint(readings(cell).values()) for cell in cells)
        return not classes or 10 * fitting >= 9 * len(cells) > 0

    def names_id(self, column: int, counts_up: bool | None = None) -> bool:
        """Whether a column's name says that it is an ID. A name like `index` says so only if the column counts up."""
        if counts_up is None:
            counts_up = is_serial(self._firsts(column))
        name = self.header[column]
        return bool(_ID_NAME.fullmatch(name) or (counts_up and _COUNTER_NAME.fullmatch(name)))

    def _check_positions(self, positions: Sequence[int], wanted: Sequence[Column]) -> None:
        """Stop if the header, which names no input, gives a reason to doubt the order of the columns."""
        names = [self.header[n] for n in positions]
        advice = f"name the columns {listing(column.name for column in wanted)}"
        for n, name, column in zip(positions, names, wanted, strict=True):
            if name in column.categories:
                message = f"the header has {name}, which is a value of {column.name}"
                raise self.error(message, "if there is no header, say so with --no-header")
            if self.file and self.names_id(n):
                raise self.error(
                    f"column {name} seems to be an ID, but it stands in the place of {column.name}", advice
                )
        if all(map(str.isdecimal, names)) and names != sorted(names, key=lambda name: (len(name), name)):
            raise self.error(f"the columns are numbered out of order: {listing(names)}", f"sort them, or {advice}")

    def _absent(self, name: str, taken: Collection[int] = (), needed: Sequence[str] = ()) -> NetspecError:
        """`needed` has the names that a network or a spec asks for, where the user is not choosing one."""
        present = [self.names[n] for n in self.columns if n not in taken]
        advice = nearest(name, present)
        if needed and closest(name, present) is None:
            advice = f"give a column for each input: {listing(needed, 16)}"
        if name.endswith("[0]") and name.removesuffix("[0]") in self.names:
            advice = "this network takes a column for each bit, as it does for any word of over 53 bits"
        elif not self.headed:
            advice = f"there is no header, so give a column number from 1 to {len(self.header)}"
        elif self.sample and len(self.text) == len(self.header):
            advice += "; if the first row is data, say so with --no-header"
        return self.error(f"there is no column {name}", advice)


def is_serial(cells: Sequence[str], least: int = 2, step: int | None = 1) -> bool:
    """Whether these are whole numbers that go up by `step` from row to row; with None, by any amounts."""
    if len(cells) < least or not all(cell.isdecimal() and len(cell) < 20 for cell in cells):
        return False
    return all(b - a == step if step else b > a for a, b in pairwise(map(int, cells)))


def _empty_rows(block: Block) -> Bools:
    empty = np.ones(len(block.lines), bool)
    for cells in block.columns.values():
        if isinstance(cells, Words):
            empty &= np.array([not value for value in cells.values], bool)[cells.codes]
        else:
            empty &= np.isnan(cells)
        if not empty.any():
            break
    return empty


def table_error(file: str, message: str, help: str = "", line: int | None = None) -> NetspecError:
    if file:
        return NetspecError(message, Place(file, int(line or 0)), help)
    return NetspecError(message if line is None else f"row {line}: {message}", help=help)


def held_table(header: list[str], columns: Sequence[Cells], rows: int) -> Table:
    """Columns that are in memory already."""
    block = Block(dict(enumerate(columns)), np.arange(rows))
    text = [n for n, cells in enumerate(columns) if isinstance(cells, Words)]
    return Table("", header, lambda wanted, as_text: iter([block]), text=text)


def _folded(name: str) -> str:
    return re.sub(r"[\s_]+|(?<=\w)[.-](?=[^\W\d])", "", name).casefold()
