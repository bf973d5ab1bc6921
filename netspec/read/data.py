"""Data files: as a Spec, as labelled rows for a network, and as a stream of rows to answer."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from netspec.base.errors import NetspecError, Place, counted
from netspec.base.files import AnyPath
from netspec.model.domain import Column, Domain
from netspec.model.readout import NO_CLASS, Label, Output
from netspec.model.spec import Rows, Spec
from netspec.numeric.exact import Floats, Ints
from netspec.read.blif import read_blif
from netspec.read.dialect import DETECT, Dialect
from netspec.read.geojson import read_geojson
from netspec.read.pla import read_pla
from netspec.read.tables.cells import Words, as_words, in_order
from netspec.read.tables.files import open_data, open_table
from netspec.read.tables.inputs import infer_domain, matrix, numbers, untyped_column
from netspec.read.tables.rows import Targets, check_declared, known_rows, table_spec, without_total
from netspec.read.tables.table import Block, Table
from netspec.read.tables.truth_tables import truth_spec

# Readers of data that is not a table, by the kind of file. Each takes the file's name and its text.
READERS: dict[str, Callable[..., Spec]] = {"GeoJSON": read_geojson, "PLA": read_pla, "BLIF": read_blif}


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of a file."""

    x: Floats
    lines: Ints
    notices: tuple[str, ...] = ()  # on how the file is read, each in the first batch that it bears on
    kept: tuple[tuple[str, Words], ...] = ()  # the names and cells of the columns to copy


def read_data(
    path: AnyPath,
    *,
    label: str | None = None,
    ignore: Sequence[str] = (),
    columns: Sequence[Column] = (),
    untyped: Collection[str] = (),  # those of `columns` that hold categories if their cells are text
    outputs: Sequence[Output] = (),
    weight: str | None = None,
    group: str | None = None,  # a column that is no input, and says which rows belong together
    dialect: Dialect = DETECT,
    gates: bool = False,  # whether the method is `gates`, which makes the table a truth table
) -> Spec:
    """`label`, `ignore` and `weight` hold names, or column numbers from 1. The path "-" is standard input."""
    with open_data(path, dialect) as data:
        if weight is not None and (data.kind in READERS or data.kind == "Logisim"):
            raise NetspecError("this file has no column to take weights from", Place(data.name), "leave it out")
        has_words = any(column.width for column in columns) or any(output.width for output in outputs)
        if (data.kind in READERS or data.kind == "Logisim") and has_words:
            advice = "leave the words out: a condition can still read bits such as a[0] and a[1] as the word a"
            raise NetspecError("this file has a column for each bit, and no words", Place(data.name), advice)
        only_numbers = not any(column.categories or column.gaps for column in columns)
        if reader := READERS.get(data.kind):
            if not only_numbers:
                advice = "declare its inputs as numbers"
                raise NetspecError("this file can hold no categories or missing values", Place(data.name), advice)
            text = "".join(data.lines())
            spec = reader(data.name, text, label=label, ignore=ignore, columns=columns, outputs=outputs)
            return replace(spec, kind=data.kind)
        table = data.table(columns, outputs)
        if (
            only_numbers
            and (weight, group) == (None, None)
            and (logic := truth_spec(table, label=label, ignore=ignore, columns=columns, outputs=outputs, gates=gates))
        ):
            return logic
        ignored = {table.column(name) for name in ignore}
        weights = [] if weight is None else [table.column(weight)]
        groups = [] if group is None else [_group_column(table, group, label, outputs)]
        if groups and columns:
            columns = [column for column in columns if table.find(column.name) not in groups]
            if not columns:
                raise table.error(f"column {group} gives the groups, so no column is left to be an input")
        ignored.update(groups)
        aims = _target_columns(table, label, outputs, {*ignored, *weights}, columns)
        taken = {*ignored, *weights, *aims}
        positions = table.match(columns, taken) if columns else [n for n in table.columns if n not in taken]
        # A column that starts out empty and has no name may yet hold values further down.
        late = [] if columns else [n for n in table.empty if not table.named(n) and n not in taken]
        as_text = [*groups, *(() if outputs else aims), *(_text_columns(columns, positions) if columns else ())]
        block = without_total(table, table.whole({*positions, *aims, *weights, *groups, *late}, as_text))
    if columns:
        columns = [
            untyped_column(table, block, n, column) if column.name in untyped else column
            for column, n in zip(columns, positions, strict=True)
        ]
        domain = Domain.of_columns(columns)
    else:
        domain, positions = infer_domain(table, block, sorted([*positions, *late]))
    x = matrix(table, block, domain.columns, positions)
    if columns:
        check_declared(table, x, domain, block.lines)
        placed = zip(columns, positions, strict=True)
        domain = Domain.of_columns(replace(column, unit=table.units.get(n, "")) for column, n in placed)
    targets = _targets(table, block, aims, outputs)
    if weights:
        targets = replace(targets, weights=numbers(table, block, weights[0]))
    if groups:
        targets = replace(targets, groups=_groups(table, block, groups[0]))
    spec = table_spec(table, domain, x, targets, block.lines, declared=bool(columns))
    return replace(spec, weight=table.names[weights[0]]) if weights else spec


def _group_column(table: Table, group: str, label: str | None, outputs: Sequence[Output]) -> int:
    position = table.column(group)
    if position in _present(table, [output.name for output in outputs] if label is None else [label]):
        raise table.error(f"column {table.names[position]} is the target, so it cannot give the groups")
    return position


def _groups(table: Table, block: Block, position: int) -> Ints:
    """A number for each row's group. Cells are compared as text, since a float would round a long ID."""
    words = as_words(block.columns[position])
    if empty := words.counts().get(""):
        table.notices.append(f"column {table.names[position]} is empty in {counted(empty, 'row')}, taken as one group")
    return words.codes


def read_rows(
    path: AnyPath,
    domain: Domain,
    *,
    classes: Sequence[Label] = (),
    outputs: Sequence[Output] = (),
    label: str | None = None,
    ignore: Sequence[str] = (),
    spare: Sequence[str] = (),
    weight: str | None = None,  # the column of row weights, which this file need not have
    dialect: Dialect = DETECT,
) -> tuple[Rows, tuple[Label, ...], tuple[str, ...]]:
    """Labelled rows for a network; its classes, then any new labels; and notices.

    `label` may be the network's own, which a file with no header, or just one spare column, need not have.
    `ignore` and `spare` are as for `stream_rows`.
    """
    with open_table(path, dialect, domain.columns, outputs) as table:
        if outputs and (logic := truth_spec(table, ignore=ignore, columns=domain.columns, outputs=outputs)):
            assert logic.rows is not None
            return logic.rows, (), logic.notices
        ignored = {table.column(name) for name in ignore}
        has_room = len(table.columns) - len(ignored) > len(domain.columns) + max(1, len(outputs))
        weights = _present(table, [weight]) if weight is not None and has_room else []
        ignored.update(weights)
        for n in _present(table, spare):
            if len(table.columns) - len(ignored) > len(domain.columns) + max(1, len(outputs)):
                ignored.add(n)
        extra = len(table.columns) - len(ignored) - len(domain.columns)
        if label and extra == 1 and not label.isdecimal() and table.find(label) is None:
            table.notices.append(f"there is no column {label}, so the label is the one that is not an input")
            label = None
        aims = _target_columns(table, label, outputs, ignored, domain.columns)
        positions = table.match(domain.columns, {*aims, *ignored})
        as_text = _text_columns(domain.columns, positions) | set(() if outputs else aims)
        block = table.whole({*positions, *aims, *weights}, as_text)
    block = without_total(table, block)
    x = matrix(table, block, domain.columns, positions)
    targets = _targets(table, block, aims, outputs)
    if weights:
        targets = replace(targets, weights=numbers(table, block, weights[0]))
    return known_rows(table, domain, x, targets, block.lines, classes)


def stream_rows(
    path: AnyPath,
    domain: Domain,
    *,
    label: str | None = None,
    classes: Sequence[Label] = (),
    ignore: Sequence[str] = (),
    spare: Sequence[str] = (),
    keep: Sequence[str] = (),
    dialect: Dialect = DETECT,
) -> Iterator[Batch]:
    """Every row of a file, in flat memory. The network's `classes` came from the column `label`, if any.

    `ignore` names columns of this file that are not inputs. `spare` names those of the file that was compiled, which
    this one need not have. `keep` names the columns to hand on as text. A file with no rows gives one empty batch.
    """
    with open_table(path, dialect, domain.columns) as table:
        kept = [table.column(name) for name in keep]
        ignored = {table.column(name) for name in ignore}
        positions = table.match(domain.columns, ignored, label, classes, [*_present(table, spare), *kept])
        told = 0
        is_empty = True
        for block in table.read({*positions, *kept}, {*_text_columns(domain.columns, positions), *kept}):
            if len(block.lines):
                x = matrix(table, block, domain.columns, positions)
                notices = tuple(table.notices[told:])
                told += len(notices)
                is_empty = False
                yield Batch(x, block.lines, notices, tuple((table.names[n], as_words(block.columns[n])) for n in kept))
        if is_empty:
            no_cells = tuple((table.names[n], Words.of([])) for n in kept)
            yield Batch(np.zeros((0, len(positions))), np.zeros(0, np.int64), tuple(table.notices), no_cells)


def _present(table: Table, names: Sequence[str]) -> list[int]:
    """The columns that these names or numbers mean, where the table has them."""
    found = []
    for name in names:
        with suppress(NetspecError):
            found.append(table.column(name))
    return found


def _text_columns(columns: Sequence[Column], positions: Sequence[int]) -> set[int]:
    return {n for column, n in zip(columns, positions, strict=True) if column.categories}


def _target_columns(
    table: Table,
    label: str | None,
    outputs: Sequence[Output],
    ignored: Collection[int],
    columns: Sequence[Column],
) -> list[int]:
    """The label's column, or each output's. Unless named, they are the last that are not inputs."""
    if label is not None and len(outputs) > 1:
        raise table.error("a label cannot go with several outputs", "the outputs name their own columns")
    if label is not None:
        aims = [table.column(label)]
    elif outputs and table.headed:
        aims = [table.column(output.name) for output in outputs]
    else:
        used = {table.find(column.name, ignored) for column in columns} if table.headed else set()
        aims = [n for n in table.columns if n not in ignored and n not in used][-max(1, len(outputs)) :]
        if len(aims) < max(1, len(outputs)):
            raise table.error("no column is left for the label or the outputs", "add it as the last column")
    if both := [n for n in aims if n in ignored]:
        raise table.error(f"column {table.names[both[0]]} is the target, so it cannot be ignored or give weights")
    if len(table.columns) == 1:
        advice = "separate the cells with commas, semicolons, tabs or spaces"
        raise table.error("this table has one column, but needs inputs and a label", advice)
    return aims


def _targets(table: Table, block: Block, columns: list[int], outputs: Sequence[Output]) -> Targets:
    if outputs:
        return Targets(np.stack([numbers(table, block, n) for n in columns], axis=1), outputs=tuple(outputs))
    words, name = as_words(block.columns[columns[0]]), table.names[columns[0]]
    classes = in_order(words.counts().keys() - {""})
    if not classes:
        raise table.error(f"the label's column, {name}, is empty", "name another with --label")
    position = {label: n for n, label in enumerate(classes)}
    y = np.array([position.get(value, NO_CLASS) for value in words.values], dtype=np.int64)[words.codes]
    return Targets(y, tuple(classes), label=name)
