"""What kind of file this is, by its first bytes or else by its name; and what to do with one that is not read."""

from __future__ import annotations

import re
from itertools import dropwhile
from pathlib import PurePath
from typing import Literal, NamedTuple

from netspec.base.errors import NetspecError, Place

Kind = Literal["text", "gzip", "Excel", "Parquet", "ARFF", "LIBSVM", "Logisim", "PLA", "BLIF", "GeoJSON"]

HEAD = 1 << 16  # the bytes that `kind_of` needs: ARFF files often start with pages of comments
LOGISIM_CSV = r""".*?([,;\t])"?\|"?\1"""  # a header in which the bar is a cell; the group is the delimiter

_SUFFIXES: dict[str, Kind] = {
    **dict.fromkeys([".xlsx", ".xlsm"], "Excel"),
    **dict.fromkeys([".parquet", ".pq"], "Parquet"),
    **dict.fromkeys([".libsvm", ".svmlight"], "LIBSVM"),
    **dict.fromkeys([".geojson", ".json"], "GeoJSON"),
    ".arff": "ARFF",
    ".pla": "PLA",
    **dict.fromkeys([".blif", ".eblif"], "BLIF"),
}

# Each is matched at the start of the text, without its comment lines and empty lines.
_STARTS: dict[Kind, str] = {
    "ARFF": r"(?i)(%.*\n)*@(relation|attribute)\s",
    "PLA": r"(?i)(.*\n){0,6}?\.[io][ \t]+\d+[ \t]*(#.*)?\n",
    "BLIF": r"(\.model\b.*\n)?\.(inputs|outputs|names)[ \t]",
    # A row may be only a label. Times such as `1 10:30` have a header, or leading zeros, or further cells.
    "LIBSVM": r"([-+.,\de]+\n)*([-+.,\de]+[ \t]+)?(qid:\d+[ \t]+)?((0|[1-9]\d*):[-+.\deE]+\s+){2}",
    "GeoJSON": r'(\[\s*)?\{\s*"[^"]*"\s*:|\[\s*\[',
}


def suffixes(*kinds: Kind) -> list[str]:
    return [suffix for suffix, kind in _SUFFIXES.items() if kind in kinds]


class _Other(NamedTuple):
    """A kind of file that is not read. `start` is a pattern for its first bytes."""

    description: str
    advice: str
    suffixes: str = ""
    start: bytes = b""


_RESAVE = "open it, and save the table as .csv or .xlsx"
_UNPACK = "unpack it, and give the table that is inside"
_FIT = "load it in Python, and call netspec.fit(X, y) or net.predict(X)"


def _by_pandas(call: str) -> str:
    return f'convert it, as in: pandas.{call}.to_csv("rows.csv", index=False)'


_OTHERS = {
    "OpenDocument": _Other("an OpenDocument file", _RESAVE, ".ods .odt", rb"PK\x03\x04.{26}mimetypeapplication/vnd"),
    "network": _Other("a saved network", "give it as the network, not as data", "", rb"PK\x03\x04.{26}header\.npy"),
    "NumPy": _Other("a NumPy file", _FIT, ".npy .npz", rb"\x93NUMPY|PK\x03\x04.{26}\w+\.npy"),
    "old Excel": _Other(
        "an Excel workbook in a binary format, or one with a password",
        "save it as .xlsx with no password, or as .csv",
        ".xls .xlsb",
        rb"\xd0\xcf\x11\xe0",
    ),
    "Numbers": _Other("a Numbers spreadsheet", "export it as .csv or .xlsx", ".numbers"),
    "document": _Other(
        "a document", "copy the table into a spreadsheet, and save it as .csv", ".pdf .doc .docx .pptx", rb"%PDF-"
    ),
    "RTF": _Other("formatted text (RTF)", "save it as plain text", ".rtf", rb"\{\\rtf"),
    "zip": _Other("a zip archive", _UNPACK, ".zip", rb"PK\x03\x04|PK\x05\x06"),
    "archive": _Other(
        "an archive",
        _UNPACK,
        ".tar .tgz .bz2 .xz .zst .7z .rar",
        rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a|.{257}ustar[\0 ]",
    ),
    "image": _Other(
        "an image",
        "give a table with a row for each image and a column for each pixel, or call netspec.fit(images, labels)",
        ".png .jpg .jpeg .gif .bmp .tif .tiff .webp .heic .svg .pbm .pgm .ppm",
        rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF....WEBP|BM....\0\0\0\0",
    ),
    "sound": _Other("a recording", "give a table of measurements, with a row for each example", ".wav .mp3 .mp4"),
    "SQLite": _Other("a database", "export one table as .csv", ".sqlite .sqlite3 .duckdb", rb"SQLite format 3\0"),
    "Arrow": _Other("an Arrow file", _by_pandas("read_feather(file)"), ".feather .arrow", rb"ARROW1\0"),
    "HDF5": _Other("an HDF5 file", _FIT, ".h5 .hdf5", rb"\x89HDF"),
    "MATLAB": _Other("a MATLAB file", "save the table as .csv with writetable or writematrix", "", rb"MATLAB \d\.\d "),
    "pickle": _Other("a Python pickle", _FIT, ".pkl .pickle .joblib", rb"\x80[\x02-\x05]"),
    "R": _Other("an R data file", "save the table as .csv with write.csv", ".rds .rda .rdata"),
    "statistics": _Other("a Stata, SPSS or SAS file", "export it as .csv", ".dta .sav .sas7bdat"),
    "model": _Other("another tool's model", "export it to ONNX, and give that as the network", ".pt .pth .keras"),
    "ONNX": _Other("an ONNX model", "give it as the network, not as data", ".onnx"),
    "JSON": _Other("JSON, but not a GeoJSON map", "if it is a table, " + _by_pandas("read_json(file)")),
    "JSON Lines": _Other("JSON Lines", _by_pandas("read_json(file, lines=True)"), ".jsonl .ndjson"),
    "TopoJSON": _Other("a TopoJSON map", "convert it to GeoJSON", ".topojson"),
    "map": _Other(
        "a map in another format", "convert it, as in: ogr2ogr map.geojson FILE", ".shp .kml .kmz .gpkg .gpx"
    ),
    "Verilog": _Other(
        "Verilog",
        'convert it to BLIF: yosys -p "read_verilog -sv IN.v; synth -flatten -auto-top; write_blif OUT.blif"',
        ".v .sv",
    ),
    "netlist": _Other("a circuit", 'convert it to BLIF: abc -c "read FILE; write_blif OUT.blif"', ".aig .bench .eqn"),
    "design": _Other("a circuit", "save it as BLIF, or save its truth table", ".vhd .vhdl .circ"),
    "HTML": _Other(
        "a web page",
        "download the raw file, and not the page that shows it",
        ".html .htm",
        rb"(?i:\s*<(!doctype html|html))",
    ),
    "XML": _Other("XML", _by_pandas("read_xml(file)"), ".xml", rb"\s*<\?xml"),
    "LFS": _Other("a Git LFS pointer, and not the data", "run: git lfs pull", "", rb"version https://git-lfs"),
    "spec": _Other("a spec, and not a table", "give it a name that ends in .ns, or in .yaml if it is YAML"),
}

_SPEC_NAME = re.compile(r".*\.(ns|ya?ml)(\.txt)?", re.IGNORECASE)
_SPEC_STATEMENT = re.compile(r'^((class|output) +("[^"\n]*"|[-+\w.]+) *=|table *\{|data +"|classes: *$)', re.MULTILINE)


def refusal(file: str, kind: str) -> NetspecError:
    other = _OTHERS[kind]
    return NetspecError(f"this file is {other.description}", Place(file), other.advice)


def kind_by_name(file: str) -> Kind | None:
    return _SUFFIXES.get(_suffix(file))


def _suffix(file: str) -> str:
    return PurePath(file.lower().removesuffix(".gz")).suffix


def kind_of(file: str, head: bytes, encoding: str | None) -> Kind:
    """The kind of a file that starts with `head`. Raises an error for a known kind that is not read."""
    suffix = _suffix(file)
    if head.startswith(b"\x1f\x8b"):
        return "gzip"
    if head.startswith(b"PAR1\x15"):
        return "Parquet"
    if head.startswith(b"PK\x03\x04") and _is_workbook(suffix, head):
        return "Excel"
    by_name = [kind for kind, other in _OTHERS.items() if suffix in other.suffixes.split()]
    by_content = [kind for kind, other in _OTHERS.items() if other.start and re.match(other.start, head, re.DOTALL)]
    if not head:
        raise NetspecError("this file is empty", Place(file))
    if by_name or by_content:
        raise refusal(file, [*by_name, *by_content][0])
    if suffix in _SUFFIXES:
        return _SUFFIXES[suffix]
    text = _content(head, encoding)
    if _SPEC_NAME.fullmatch(file) or _SPEC_STATEMENT.search(text[:2000]):
        raise refusal(file, "spec")
    lines = text.split("\n", 12)[:-1]
    if _is_logisim(list(dropwhile(lambda line: "|" not in line, lines))):  # a title may come first
        return "Logisim"
    return next((kind for kind, start in _STARTS.items() if re.match(start, text)), "text")


def _is_logisim(lines: list[str]) -> bool:
    """Whether a header has names on both sides of one bar, and is not just a table of two columns."""
    if len(lines) < 2 or lines[0].count("|") != 1:
        return False
    if re.match(LOGISIM_CSV, lines[0]) and all(re.match(LOGISIM_CSV, line) or "|" not in line for line in lines):
        return True
    if re.search("[,;]", lines[0]) or lines[0].startswith("|") or lines[0].endswith("|"):
        return False
    if lines[1].startswith("~") or re.search(r"\w\[\d+\.\.0\](?!\")", lines[0]):
        return True
    row = next((line for line in lines[1:] if line.strip("-=_+| \t")), "")
    names, cells = (line.partition("#")[0].replace("|", " | ").split() for line in (lines[0], row))
    return len(names) == len(cells) > 3 and "|" in cells and set(cells) <= set("01xX-|")


def _is_workbook(suffix: str, head: bytes) -> bool:
    """Whether a zip archive is an Excel workbook."""
    return _SUFFIXES.get(suffix) == "Excel" or (suffix != ".zip" and b"xl/workbook.xml" in head)


def _content(head: bytes, encoding: str | None) -> str:
    """The lines, trimmed, without those that are empty or comments. The reader will report a wrong encoding."""
    try:
        text = head.decode(encoding or "utf-8-sig", errors="replace")
    except (LookupError, ValueError):
        return ""
    lines = (line.strip()[:500] for line in text.splitlines())
    return "".join(f"{line}\n" for line in lines if line and not line.startswith("#"))
