"""Data files as people save them. Each test runs on the file in one piece, and in many small blocks."""

import csv
import gzip
import io
import random
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from netspec.base.errors import NetspecError
from netspec.model.complete_rows import complete
from netspec.model.domain import Domain, Input
from netspec.model.readout import Output
from netspec.model.spec import Rows, Spec
from netspec.read.data import read_data, read_rows, stream_rows
from netspec.read.dialect import Dialect
from netspec.read.tables import text as table_text

Save = Callable[..., Path]
NAN = float("nan")

POINTS: list[list[float]] = [[1.5, 2], [-3, 4.25], [5, 6], [7.5, 0.1], [9, 1e-3], [2, 2], [0.5, 8], [3, 3.5]]
POINTS *= 2
LABELS = list("abababbb") * 2
ROWS = "".join(f"{x},{y},{label}\n" for (x, y), label in zip(POINTS, LABELS, strict=True))
CLEAN = "width,top speed,kind\n" + ROWS
SEMICOLONS = CLEAN.replace(",", ";")
BIRDS = "kind,island,mass\n" + "a,North,1\nb,South,2\na,North,NA\nb,East,4\nb,,5\na,South,6\n"
SIZES = Domain.of_inputs((Input("width"), Input("top speed")))


@pytest.fixture(params=["whole", "blocks"])
def save(request: pytest.FixtureRequest, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Save:
    if request.param == "blocks":
        monkeypatch.setattr(table_text, "SAMPLE", 1)
        monkeypatch.setattr(table_text, "_SAMPLE_LINES", 12)
        monkeypatch.setattr(table_text, "BLOCK", 30)

    def write(content: str | bytes, name: str = "d.csv") -> Path:
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


def rows(spec: Spec) -> Rows:
    assert spec.rows is not None
    return spec.rows


def names(spec: Spec) -> list[str]:
    return [input.name for input in spec.inputs]


def labels(spec: Spec) -> list[object]:
    return [spec.classes[n] for n in rows(spec).y]


def streamed(path: Path, domain: Domain, **options: Any) -> Any:
    return np.concatenate([batch.x for batch in stream_rows(path, domain, **options)])


def each_line(form: str, text: str = CLEAN) -> str:
    return "".join(form.format(line, n) + "\n" for n, line in enumerate(text.splitlines()))


FORMS = {
    "clean": CLEAN,
    "mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r").rstrip(),
    "semicolons": SEMICOLONS,
    "decimal commas": SEMICOLONS.replace(".", ","),
    "quoted decimal commas": each_line('"{}"', SEMICOLONS.replace(".", ",").replace(";", '","')),
    "sep line": "sep=;\n" + SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "runs of spaces": each_line("  {} ", CLEAN.replace("top speed", '"top speed"').replace(",", "   ")),
    "spaces round cells": CLEAN.replace(",", " , "),
    "quotes after spaces": each_line('"{}"', CLEAN.replace(",", '", "')),
    "title": "Trial 4, spring\n\n" + CLEAN,
    "padded title": "Trial,,\nRows,16,\n,,\n" + CLEAN,
    "units": "width,top speed,kind\nmm,m/s,\n" + ROWS,
    "group names": "Size,,Result\n" + CLEAN,
    "comments": "# made on Monday\n# " + CLEAN + "# the end\n",
    "empty lines": CLEAN.replace("\n", "\n\n") + "  \n",
    "empty rows": CLEAN.replace("b\n", "b\n,,\n"),
    "empty columns": each_line(",{},,"),
    "separator after rows": "width,top speed,kind\n" + each_line("{},", ROWS),
    "pandas' index": "," + each_line("{1},{0}")[2:],
    "R's row names": each_line('"{1}",{0}')[4:],
    "text IDs": "id" + each_line("r{1},{0}")[2:],
    "typographic minus": CLEAN.replace("-", "−"),
    "Markdown": each_line("| {} |", CLEAN.replace("kind\n", "kind\n---,---,---\n").replace(",", " | ")),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_alike(save: Save, form: str) -> None:
    path = save(FORMS[form])
    spec = read_data(path)
    assert (spec.domain, spec.label, labels(spec)) == (SIZES, "kind", LABELS)
    x = streamed(path, SIZES)
    empty = np.isnan(x).all(axis=1)
    assert rows(spec).x.tolist() == x[~empty].tolist() == POINTS
    assert empty.sum() == (LABELS.count("b") if form == "empty rows" else 0)
    assert spec.from_data and spec.files == (str(path),)


def test_gzip_encodings_and_standard_input(save: Save, monkeypatch: pytest.MonkeyPatch) -> None:
    clean = read_data(save(CLEAN))
    assert read_data(save(gzip.compress(CLEAN.encode()), "d.csv.gz")) == clean
    with pytest.raises(NetspecError, match="cannot read"):
        read_data(save(gzip.compress(CLEAN.encode())[:-9], "d.csv.gz"))
    for encoding in "cp1252", "utf-16", "utf-16-le":
        path = save((CLEAN + "1,1,é\n").encode(encoding))
        assert read_data(path, dialect=Dialect(encoding)).classes == ("a", "b", "é")
        with pytest.raises(NetspecError, match="--encoding"):
            read_data(path)
    stdin = io.TextIOWrapper(io.BytesIO(CLEAN.encode()))
    monkeypatch.setattr("sys.stdin", stdin)
    assert read_data("-") == clean
    assert not stdin.closed


def test_excel_and_parquet(save: Save, tmp_path: Path) -> None:
    import openpyxl
    import pandas

    book = openpyxl.Workbook()
    book.active.append(["A cover sheet"])
    sheet = book.create_sheet("data")
    for row in ["Trial 4"], [], [None, "width", "top speed", "kind"]:
        sheet.append(row)
    for point, label in zip(POINTS, LABELS, strict=True):
        sheet.append([None, *point, label])
    book.save(tmp_path / "d.xlsx")
    pandas.read_csv(save(CLEAN)).set_axis(list("qwertyuiopasdfgh")).to_parquet(tmp_path / "d.parquet")
    assert rows(read_data(tmp_path / "d.xlsx")).lines[0] == 4
    for name in "d.xlsx", "d.parquet":
        assert read_data(tmp_path / name) == read_data(save(CLEAN))
        assert streamed(tmp_path / name, SIZES).tolist() == POINTS
        with pytest.raises(NetspecError, match="not a readable"):
            read_data(save((tmp_path / name).read_bytes()[:-40], name))


def test_a_sheet_may_hold_numbers_as_text(tmp_path: Path) -> None:
    import openpyxl

    book = openpyxl.Workbook()
    for row in ["x", "y", "z", "kind"], [1.125, "1.250", "0,5", 1], *[[2.375, "3.000", "2", 2.0]] * 2:
        book.active.append(row)
    book.save(tmp_path / "d.xlsx")
    spec = read_data(tmp_path / "d.xlsx")
    assert (rows(spec).x[0].tolist(), spec.classes) == ([1.125, 1250, 0.5], ("1", "2"))


def test_a_name_is_a_local_path(save: Save) -> None:
    save(BIRDS, "d1.csv")
    assert read_data(save(CLEAN, "d[1].csv")).domain == SIZES
    with pytest.raises(NetspecError, match="No such file"):
        read_data(f"file://{save(CLEAN)}")


@pytest.mark.parametrize("delimiter, mark", [(",", "."), (";", ",")])
def test_floats_are_read_exactly(save: Save, delimiter: str, mark: str) -> None:
    rng = random.Random(1)
    texts = [f"{rng.random() * 10 ** rng.randint(-30, 30):.{rng.randint(14, 25)}e}" for _ in range(60)]
    text = "".join(f"{t.replace('.', mark)}{delimiter}{n % 2}\n" for n, t in enumerate(texts))
    assert rows(read_data(save(text))).x[:, 0].tolist() == [float(t) for t in texts]


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_cells_are_split_as_the_csv_module_wrote_them(save: Save, delimiter: str) -> None:
    rng = random.Random(3)
    notes = ["a" + "".join(rng.choices('ab "\n;,', k=rng.randint(0, 4))) + "z" for _ in range(60)]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(
        [("n", "m", "note"), *((n, 0.5, note) for n, note in enumerate(notes))]
    )
    spec = read_data(save(text.getvalue()))
    assert labels(spec) == notes
    assert rows(spec).lines.tolist() == [2 + n + "".join(notes[:n]).count("\n") for n in range(60)]


def test_labels_are_as_typed(save: Save) -> None:
    typed = ["NA", "None", "01", "true", "1", "True", "null"] * 4
    spec = read_data(save("x,y\n" + "".join(f"{n / 2}, {label} \n" for n, label in enumerate(typed))))
    assert labels(spec) == typed
    assert '"01" and "1", "True" and "true" look alike' in " ".join(spec.notices)
    assert read_data(save("x,y\n1,10\n2,9\n3,-1\n")).classes == ("-1", "9", "10")


@pytest.mark.parametrize(
    "text, message",
    [
        (CLEAN + "1,2x,a\n", r':18: error: "2x" in column 2 \(top speed\) is not a number'),
        (CLEAN.replace("1.5,2,", "one,two,", 1), ':2: error: "one"'),
        (ROWS.replace("1.5,2,", "1.5,2x,", 1), ':1: error: "2x"'),
        (CLEAN + '1,2,"a\n3,4,b\n', ":18: error: a quote on this line is not closed"),
        (CLEAN + '1,2,"a\n3,4,b\n5,6,"a"\n', ":18: error: a quote"),
        (CLEAN + '1,2,"a\n3,4,b"\n', ":18: error: a quote"),
        (CLEAN + "1,250,2,a\n", ":18: error: this row has 4 cells"),
        (CLEAN + '"1,25",2,a\n', ':18: error: "1,25" .* decimal mark is a point'),
        ("x;y\n1,250;a\n3;b\n", ':2: error: "1,250" .* may mean 1.25 or 1250\nhelp: .* --decimal'),
        ("x;y\n1.250;a\n3;b\n", ':2: error: "1.250" .* may mean'),
        ("x;y\n1,5;a\n2,5;a\n1.25;b\n", ':4: error: "1.25" .* decimal mark is a comma'),
        ("a,b;c\nd,e;f\n", "separated by .*\nhelp: .* --delimiter"),
        ("0,1,2\n5,6,0\n7,8,1\n", ":1: error: this line may be the header .*\nhelp: .* --no-header"),
        ("red,big,x\nblue,big,y\ngreen,small,y\n", ":1: error: this line may be the header"),
        ("x,z,y\nerr,err,c\n1,2,a\n3,4,b\n", ':2: error: "err"'),
        ("x,y\n1,5,a\n2,5,b\n", ":1: error: this line has 2 cells"),
        ("x,y\n" + "".join(f"{n} kg,a\n" for n in range(14)) + "7 lb,b\n", ':16: error: "7 lb" .* not a number in kg'),
        (CLEAN + "1,inf,a\n", ":18: error: top speed is infinite"),
        (CLEAN + "1e999999999,1,a\n", ":18: error: width is infinite"),
        (CLEAN + "-1e101,1,a\n", ":18: error: width is -1e"),
        ("x,y\n1,a\n2,a\n", "only one class"),
        ("x,x,y\n1,2,a\n2,3,b\n", "columns 1, 2 are all named x"),
        ("x,z,y\n1,2,\n2,3,\n", "y, is empty"),
        ("x\n1\n2\n", "one column"),
        ("x,y\n", "no rows"),
        ("\n", "empty"),
    ],
)
def test_refusals_name_the_cause(save: Save, text: str, message: str) -> None:
    with pytest.raises(NetspecError, match=message):
        read_data(save(text))


def test_a_bad_cell_far_down(tmp_path: Path) -> None:
    path = tmp_path / "d.csv"
    path.write_text("x,y,z\n" + "1.125,2,a\n3,4,b\n" * 24_999 + "5,six,a\n1,2,b\n")
    for read in read_data, lambda path: streamed(path, Domain.of_inputs((Input("x"), Input("y")))):
        with pytest.raises(NetspecError, match=r':50000: error: "six" in column 2'):
            read(path)


def test_a_stream_reads_only_a_little_ahead(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(table_text, "BLOCK", 10_000)
    source = io.BytesIO(b"1.5,2\n" * 200_000)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(source))
    done = 0
    for batch in stream_rows("-", SIZES):
        assert batch.lines[0] == done + 1 and batch.x.flags.c_contiguous
        done += len(batch.x)
        assert source.tell() - 6 * done < 100_000
    assert done == 200_000


def test_thousands_separators_that_leave_no_doubt(save: Save) -> None:
    text = 'x,y,z\n0.5,"1,250",a\n1.5,"12,000.5",b\n2.125,999,a\n'
    for form in text, "x;y;z\n0,5;1.250;a\n1,5;12.000,5;b\n2,125;999;a\n":
        assert rows(read_data(save(form))).x.tolist() == [[0.5, 1250], [1.5, 12000.5], [2.125, 999]]


def test_lines_are_counted_through_gaps_and_quoted_breaks(save: Save) -> None:
    spec = complete(read_data(save(CLEAN + '\n1,1,"two\nlines"\n\n2,2,a\n3,a\n4,4,\n5,?,b\n6,6,b\n')))
    assert rows(spec).lines[-3:].tolist() == [19, 22, 26]
    assert [notice.split(": ")[-1] for notice in spec.notices] == ["23", "line 24", "line 25"]


def test_text_columns_become_bits(save: Save) -> None:
    spec = complete(read_data(save(BIRDS), label="KIND"))
    assert spec.inputs[0] == Input("island=East", "bit", category=("island", "East"))
    assert names(spec) == ["island=East", "island=North", "island=South", "mass"]
    assert rows(spec.encoded()).x.tolist() == [[0, 1, 0, 1], [0, 0, 1, 2], [1, 0, 0, 4], [0, 0, 1, 6]]
    x = streamed(save("Mass,Island\n1,South\n2,West\ninf,East\n,East\n3,East\n"), spec.domain)
    np.testing.assert_array_equal(x, [[2, 1], [-1, 2], [0, np.inf], [0, NAN], [0, 3]])


def test_true_and_false_are_bits_and_ids_are_left_out(save: Save) -> None:
    spec = read_data(save("id,on,y\n" + "".join(f"{n},{n % 2 == 1},{n % 3}\n" for n in range(30))))
    assert spec.inputs == (Input("on", "bit"),)
    assert rows(spec).x[:, 0].tolist() == [0, 1] * 15
    assert "left out column id" in spec.notices[0]


def test_columns_by_name_or_number(save: Save) -> None:
    path = save("a,1,c,d\n1,2,3,4\n5,6,7,8\n")
    spec = read_data(path, label="1", ignore=["3"])
    assert (names(spec), spec.classes) == (["a", "d"], ("2", "6"))
    with pytest.raises(NetspecError, match="did you mean width"):
        read_data(save(CLEAN), ignore=["widht"])


def test_a_header_of_numbers(save: Save) -> None:
    assert names(read_data(save("0,1,kind\n" + ROWS))) == ["0", "1"]
    assert names(read_data(save("0,1,a\n" + ROWS))) == ["x1", "x2"]
    assert len(rows(read_data(save("0,0,0\n0,1,1\n1,0,1\n1,1,0\n")))) == 4


def test_declared_inputs_and_outputs(save: Save) -> None:
    path = save(CLEAN)
    assert rows(read_data(path, columns=SIZES.columns[::-1])).x[0].tolist() == [2, 1.5]
    spec = read_data(path, outputs=[Output("width")], ignore=["kind"])
    assert (names(spec), spec.task, rows(spec).y[1].tolist()) == (["top speed"], "reals", [-3])
    for input, line in (Input("width", "int"), 2), (Input("width", range=(0, 9)), 3):
        with pytest.raises(NetspecError, match=f":{line}: error: width is .* declared"):
            read_data(path, columns=Domain.of_inputs([input]).columns)


@pytest.mark.parametrize("label", "1234")
@pytest.mark.parametrize("ignore", [0, 1])
def test_a_file_with_no_header_runs_as_it_was_compiled(save: Save, label: str, ignore: int) -> None:
    path = save("5,2,3,4\n1,6,7,8\n9,10,11,0\n")
    spec = read_data(path, label=label, ignore=[str(int(label) % 4 + 1)] * ignore)
    assert streamed(path, spec.domain).tolist() == rows(spec).x.tolist()
    assert read_rows(path, spec.domain, classes=spec.classes, label=spec.label)[0] == spec.rows


def test_run_matches_columns(save: Save) -> None:
    assert streamed(save("Kind,TOP_SPEED,Width\na,1,2\n"), SIZES).tolist() == [[2, 1]]
    assert streamed(save("1,2\n"), SIZES).tolist() == [[1, 2]]
    assert streamed(save(ROWS), SIZES).tolist() == streamed(save(CLEAN), Domain.numbered(2)).tolist() == POINTS
    assert streamed(save("width,top speed\n"), SIZES).shape == (0, 2)
    for text, inputs in ("width,height\n1,2\n", SIZES), ("x2,z\n1,2\n", Domain.numbered(2)), ("1\n", SIZES):
        with pytest.raises(NetspecError):
            streamed(save(text), inputs)
    with pytest.raises(NetspecError, match="decimal commas"):
        streamed(save("width\n1,5\n2,5\n"), Domain.of_columns(SIZES.columns[:1]))


def test_rows_for_a_network_keep_its_classes(save: Save) -> None:
    path = save("y,top speed,width\n2.0,1,2\n7,3,4\n1,5,6\n")
    found, classes, _ = read_rows(path, SIZES, classes=(2, 1, 0), label="kind")
    assert (found.x[0].tolist(), found.y.tolist(), classes) == ([2, 1], [0, 3, 1], (2, 1, 0, "7"))


def test_mutated_tables_give_results_or_errors(save: Save) -> None:
    rng = random.Random(7)
    pieces = [*',;\t|"\n\r\0 #.-e', "", "NA", "1e999", "1,250", "é", "\n\n", "True", "sep=;\n"]
    accepted: Counter[str] = Counter()
    for _ in range(250):
        text = rng.choice([*FORMS.values(), BIRDS, ROWS])[: rng.choice([12, 40, 999, 999])]
        for _ in range(rng.randint(1, 5)):
            at = rng.randint(0, len(text))
            text = text[:at] + rng.choice(pieces) + text[at + rng.choice([0, 0, 1, 9]) :]
        path = save(text)
        with suppress(NetspecError):
            assert np.isfinite(rows(complete(read_data(path))).x).all()
            accepted["compile"] += 1
        with suppress(NetspecError):
            list(stream_rows(path, Domain.numbered(2)))
            accepted["run"] += 1
        with suppress(NetspecError):
            read_rows(path, SIZES, classes=("a", "b"))
            accepted["train"] += 1
    assert all(30 < accepted[command] < 250 for command in ("compile", "run", "train")), accepted
