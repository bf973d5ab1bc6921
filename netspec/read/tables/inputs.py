"""From columns to inputs: which inputs a table has, and their values."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from netspec.base import limits
from netspec.base.errors import NetspecError, listing
from netspec.model.complete_rows import ColumnLeftOut, too_many_texts
from netspec.model.domain import UNKNOWN, Column, Domain
from netspec.numeric.exact import Floats, written
from netspec.read.tables.cells import (
    GAPS,
    MISSING,
    TRUTHS,
    Cells,
    Notation,
    Words,
    as_words,
    in_order,
    is_number,
    number_and_unit,
    readings,
)
from netspec.read.tables.dates import days, is_date
from netspec.read.tables.table import Block, Table, held_table

_FEW = 12  # so many values are categories, however short the table, if any of them repeats
_COUNTER_ROWS = 20  # from so many rows, a column that counts 1, 2, 3 is unlikely to be a measurement
_EXACT = 2.0**53  # a float holds every whole number up to this
_RANGE = re.compile(r"[<>≤≥]=?\s?\d+|\d+\s?(\+|[-–]\s?\d+|(or |-)?(more|plus|less))")  # 3+, <5, 5more, 6-10
_CODE = re.compile(r"(?!.*[a-z]\.? )(?=.*[^\W\d_]).*\d.*|\d+[-/][\d/-]+")  # A/5 21171, 85123A, 12-345; not ca. 900
_CODE_NAME = re.compile(r"(?i)(.*[\W_])?(ticket|code|zip|postcode|sku|invoice|serial)([\W_]?(no|nr|number))?\.?")
_DATE_NAME = re.compile(r"(?i)day|(.*[\W_])?(date|datum|datetime|timestamp)")
# The years 1980 to 2050 as numbers: a spreadsheet's days, 20240301, and Unix time in seconds and in milliseconds.
_DATE_NUMBERS = ((29_000, 55_000), (1980_00_00, 2051_00_00), (3e8, 2.6e9), (3e11, 2.6e12))
_KEEP = "to use it, declare it in inputs"


def infer_domain(table: Table, block: Block, positions: Sequence[int]) -> tuple[Domain, list[int]]:
    """The domain that the columns at these positions make, and the position of each column that is kept."""
    columns: dict[int, Column] = {}
    others = set(table.columns) - set(positions)
    for n in positions:
        if column := _column(table, block, n, alone=len(positions) == 1):
            table.find(table.names[n], others)  # two of one name could not be told apart later
            columns[n] = column
    for n in sorted(columns, key=lambda n: -len(columns[n].categories)):
        if columns[n].name in table.many_valued and _width(columns.values()) + len(columns) > limits.INPUTS:
            column = columns.pop(n)
            table.many_valued.remove(column.name)
            table.notices.append(too_many_texts(column.name, len(column.categories)))
    if not columns:
        raise table.error("no column is left to be an input", "; ".join(table.notices))
    check_width(table, _width(columns.values()))
    return Domain.of_columns(columns.values()), list(columns)


def _width(columns: Iterable[Column]) -> int:
    return sum(len(column.categories) or 1 for column in columns)


def check_width(table: Table, count: int) -> None:
    if count > limits.INPUTS:
        advice = "give a row for each example and a column for each input"
        raise table.error(f"this makes {count:,} inputs, and the limit is {limits.INPUTS:,}", advice)


def _column(table: Table, block: Block, n: int, alone: bool) -> Column | None:
    """What a column becomes. None, with a notice, if it is left out. The only input is never an ID or a date."""
    name, cells = table.names[n], block.columns[n]
    if _is_empty(cells):
        if table.named(n):
            _leave_out(table, n, "it is empty")
        return None
    if isinstance(cells, Words):
        counts = _present(table, cells)
        if not cells.categorical and all(value.lower() in TRUTHS for value in counts):
            return Column(name, "bit")
        is_dates = not cells.categorical and _holds_dates(counts)
        if is_dates and not alone:
            _leave_out(table, n, f"it holds dates; {_KEEP}")
            return None
        if cells.categorical or not (is_dates or _holds_numbers(table, n, counts)):
            return _text_column(table, n, counts, cells.categorical, alone)
        cells = block.columns[n] = numbers(table, block, n)
    if not alone and (reason := _why_dates(name, cells) or _why_an_id(table, n, cells)):
        _leave_out(table, n, reason)
        return None
    if _EXACT < np.nanmax(np.abs(cells)) < 2.0**64:  # larger numbers were never written out digit by digit
        table.notices.append(
            f"column {name} has whole numbers of more than 15 digits, and their last digits are lost; "
            "subtract a starting value from them"
        )
    return Column(name, unit=table.units.get(n, ""))


def _leave_out(table: Table, n: int, reason: str) -> None:
    table.notices.append(ColumnLeftOut.of(table.names[n] if table.named(n) else n + 1, reason))


def _is_empty(cells: Cells) -> bool:
    if isinstance(cells, Words):
        return cells.counts().keys() <= MISSING
    return bool(np.isnan(cells[0]) and np.isnan(cells).all())


def _present(table: Table, cells: Words) -> dict[str, int]:
    """How many rows hold each value that is not missing. Among codes such as EU and APAC, NA is a value."""
    every = cells.counts()
    counts = {value: count for value, count in every.items() if value not in MISSING}
    if "NA" in every and "YES" not in counts and all(re.fullmatch("[A-Z]{2,5}", value) for value in counts):
        is_truths = all(value.lower() in TRUTHS for value in counts)
        stands_for_gaps = any("NA" in column and any(map(is_number, column)) for column in table.sample)
        if not is_truths and not stands_for_gaps:
            counts["NA"] = every["NA"]
    return counts


def _holds_dates(counts: dict[str, int]) -> bool:
    some = list(islice((value for value in counts if value not in GAPS), 100))
    return 10 * sum(map(is_date, some)) >= 9 * len(some) > 0


def _holds_numbers(table: Table, n: int, counts: dict[str, int]) -> bool:
    """Whether a column was meant as numbers, so that a word in it is a fault and not a category or a code."""
    present = {value: count for value, count in counts.items() if value not in GAPS}
    plain = set(filter(is_number, present))
    others = {value: number_and_unit(value)[1] for value in present if value not in plain}
    units = set(others.values())
    if present and (not others or (not plain and len(units) == 1 and "" not in units)):
        return True
    is_few = len(present) <= _FEW
    numeric = plain if is_few else plain | {value for value, unit in others.items() if unit}
    if not numeric or 2 * sum(map(present.__getitem__, numeric)) < sum(present.values()):
        return False
    if not plain or not all(map(str.isdecimal, plain)):
        return True
    if is_few and all(_RANGE.fullmatch(value) or present[value] > 1 for value in others):
        return False
    codes = [value for value in others if _CODE.fullmatch(value) and not is_date(value)]
    codes = [code for code in codes if not others[code] or re.fullmatch(r"\d{4,}[A-Z]", code)]  # 12kg is no code
    has_codes = len(codes) > 1 or any(re.match(r"[A-Z].*\d{3}", code) for code in codes)
    return not (has_codes or table.names_id(n) or _CODE_NAME.fullmatch(table.names[n]))


def _text_column(table: Table, n: int, counts: dict[str, int], categorical: bool, alone: bool) -> Column | None:
    name = table.names[n]
    rows = sum(counts.values())
    if not categorical and not alone and len(counts) == rows > 1:
        _leave_out(table, n, "no two rows have the same text, as with names or IDs")
        return None
    if not categorical and len(counts) > max(_FEW, rows // 2):
        table.notices.append(too_many_texts(name if table.named(n) else n + 1, len(counts)))
        return None
    return _categories(table, name, counts, categorical)


def untyped_column(table: Table, block: Block, n: int, column: Column) -> Column:
    """A column that a spec names with no type or range. It holds categories if it is text, and else numbers."""
    cells = block.columns[n]
    if not isinstance(cells, Words) or _is_empty(cells):
        return column
    counts = _present(table, cells)
    if all(value.lower() in TRUTHS for value in counts) or _holds_dates(counts) or _holds_numbers(table, n, counts):
        return column
    return _categories(table, column.name, counts, cells.categorical)


def _categories(table: Table, name: str, counts: dict[str, int], categorical: bool) -> Column:
    categories = in_order(counts)
    if not categorical and len(counts) > limits.CATEGORIES:
        table.many_valued.append(name)
    else:
        table.notices += lookalikes(counts, f"in column {name},")
        table.notices.append(f"column {name} is text, with the categories {listing(categories, 6)}")
    return Column(name, "category", categories=tuple(categories))


def _why_dates(name: str, values: Floats) -> str | None:
    if not _DATE_NAME.fullmatch(name):
        return None
    is_dates = any(low <= np.nanmin(values) and np.nanmax(values) <= high for low, high in _DATE_NUMBERS)
    return f"it seems to hold dates; {_KEEP}" if is_dates else None


def _why_an_id(table: Table, n: int, values: Floats) -> str | None:
    """Being whole and distinct is not enough, since many measurements are. The name or the place must say so too."""
    is_first = n == table.columns[0]
    if not (is_first or table.names_id(n, counts_up=True)):
        return None
    values = values[~np.isnan(values)]
    if not (np.isfinite(values).all() and (values == np.floor(values)).all()):
        return None
    if is_first and table.headed and not table.named(n):
        return "it has no name, and seems to number the rows"
    distinct = np.unique(values)
    counts_up = len(distinct) == len(values) == distinct[-1] - distinct[0] + 1  # in any order
    if table.names_id(n, counts_up) and 10 * len(distinct) >= 9 * len(values) and len(values) > 1:
        return f"it seems to be an ID; {_KEEP}"
    if is_first and counts_up and len(values) >= _COUNTER_ROWS:
        if table.file and not table.headed and distinct[0] in (0, 1):
            return f"it seems to number the rows; {_KEEP}"
        table.notices.append(f"column {table.names[n]} counts up like an ID; if it is one, leave it out with ignore")
    return None


def lookalikes(values: Iterable[str], what: str) -> list[str]:
    """Notices of texts that are kept apart, though they may well mean the same."""
    groups: dict[object, list[str]] = {}
    for value in values:
        folded = unicodedata.normalize("NFKC", value).casefold().rstrip(".")
        key = Notation().number(value) if is_number(value) else folded
        groups.setdefault(value if key is None else key, []).append(value)
    alike = [" and ".join(f'"{value}"' for value in sorted(group)) for group in groups.values() if len(group) > 1]
    return [f"{what} {listing(alike, 5)} look alike, but count as different"] if alike else []


def numbers(table: Table, block: Block, n: int) -> Floats:
    """A column that must hold numbers, which may all be dates or all have one unit. NaN is a missing value."""
    cells = block.columns[n]
    if not isinstance(cells, Words):
        return cells
    notation = table.notation(n)
    values = cells.numbers(notation)
    if not isinstance(values, int):
        return values
    row = values
    counts = {value: count for value, count in cells.counts().items() if value not in GAPS}
    if _holds_dates(counts):
        return _days(table, block, n, cells)

    rows_with: Counter[str] = Counter()
    for value, count in counts.items():
        rows_with[number_and_unit(value)[1]] += count
    unit = table.units.get(n) or rows_with.most_common(1)[0][0]
    if unit:
        parts = [(value, unit) if value in GAPS else number_and_unit(value) for value in cells.values]
        cells = Words(cells.codes, [number if own == unit else "no number" for number, own in parts])
        values = cells.numbers(notation)
        if not isinstance(values, int):
            if n not in table.units:
                table.notices.append(f"column {table.names[n]} is read as numbers, without its unit, {unit}")
            table.units[n] = unit
            return values
        row = values
    raise _not_a_number(table, block, n, row, cells.values[cells.codes[row]], unit)


def _cell(table: Table, block: Block, n: int, row: int) -> str:
    """A cell and its column, for a message."""
    cells = as_words(block.columns[n])
    column = f"{n + 1} ({table.names[n]})" if table.file else table.names[n]
    return f'"{cells.values[cells.codes[row]][:60]}" in column {column}'


def _not_a_number(table: Table, block: Block, n: int, row: int, number: str, unit: str) -> NetspecError:
    """`number` is the cell without the column's unit."""
    meanings = readings(number)
    if len(meanings) == 2:
        fault = f"may mean {written(min(meanings.values(), key=abs))} or {written(max(meanings.values(), key=abs))}"
        advice = "name the decimal mark, with --decimal . or --decimal ," if table.file else "give numbers, not text"
    elif meanings:
        mark = "point" if table.notation(n).decimal == "." else "comma"
        fault = f"does not fit this file, whose decimal mark is a {mark}"
        advice = "write all the numbers with one mark, and name it with --decimal . or --decimal ,"
    elif unit:
        fault = f"is not a number in {unit}, as the column's other cells are"
        advice = "give the whole column one unit, or leave it out with ignore"
    else:
        fault = "is not a number"
        advice = "write a plain number; or leave the cell empty; or leave the column out with ignore"
    return table.error(f"{_cell(table, block, n, row)} {fault}", advice, block.lines[row])


def _days(table: Table, block: Block, n: int, cells: Words) -> Floats:
    values = [np.nan if value in GAPS else days(value) for value in cells.values]
    if (unclear := np.array([value is None for value in values])[cells.codes]).any():
        row = int(unclear.argmax())
        message = f"{_cell(table, block, n, row)} is not a date that can be read in one way only"
        raise table.error(message, "write the year first, as in 2024-03-01", block.lines[row])
    if n not in table.units:
        table.notices.append(f"column {table.names[n]} holds dates, which are read as days since 1970")
    table.units[n] = "days"
    return np.array(values, np.float64)[cells.codes]


def matrix(table: Table, block: Block, columns: Sequence[Column], positions: Sequence[int]) -> Floats:
    """The rows as a domain has them. A missing value is NaN, and a category that it lacks is UNKNOWN."""
    ordered = []
    for column, n in zip(columns, positions, strict=True):
        if column.categories:
            words = as_words(block.columns[n])
            codes = np.array(positions_among(words.values, column.categories), np.float64)
            codes[(codes == UNKNOWN) & np.array([value in MISSING for value in words.values], bool)] = np.nan
            ordered.append(codes[words.codes])
        else:
            ordered.append(numbers(table, block, n))
            if column.unit and table.units.get(n, column.unit) != column.unit:
                message = f"column {column.name} is in {table.units[n]}, but the network learned it in {column.unit}"
                raise table.error(message, f"convert it to {column.unit}")
    # Writing down the columns of a wide matrix misses the cache at every step.
    return np.stack(ordered, axis=1) if len(ordered) <= 8 else np.ascontiguousarray(np.array(ordered).T)


def column_values(column: Column, cells: Cells, rows: int) -> Floats:
    """Cells that come from no file, read as they would be in one."""
    table = held_table([column.name], [cells], rows)
    return matrix(table, next(table.read((), ())), [column], [0])[:, 0]


def positions_among(values: Sequence[object], known: Sequence[object]) -> list[int]:
    """Where each value is in `known`, as text or else as a number; -1 if it is not."""

    def number(value: object) -> float | None:
        text = str(value)
        if isinstance(value, int) or text.lower() in TRUTHS:
            return value if isinstance(value, int) else TRUTHS[text.lower()]
        return Notation().number(text) if is_number(text) else None

    by_text = {str(value): n for n, value in enumerate(known)}
    positions = [by_text.get(str(value), -1) for value in values]
    others = {n: key for n, value in enumerate(values) if positions[n] < 0 and (key := number(value)) is not None}
    if others:
        by_number: dict[float | None, int] = {}
        for n, key in enumerate(map(number, known)):
            by_number[key] = -1 if key in by_number else n
        for n, key in others.items():
            positions[n] = by_number.get(key, -1)
    return positions
