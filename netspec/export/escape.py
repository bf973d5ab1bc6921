"""Users' names as plain text in each format. For the terminal there is errors.printable."""

from __future__ import annotations

import re

from netspec.base.errors import printable
from netspec.convert.tables.wording import LATEX, is_formula

_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]|^\s|\s$')

_MARKDOWN = str.maketrans({c: f"\\{c}" for c in "\\`*_[]|$~#"} | {"<": "&lt;", ">": "&gt;", "&": "&amp;"})
_DOT = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})

_NOT_IN_LATEX = "ĦħĸĿŀŉŦŧſ"  # of the Latin letters


def csv_cell(text: str) -> str:
    """One field. What a spreadsheet would run as a formula gets a leading apostrophe; -1 stays -1."""
    return csv_quoted(f"'{text}" if is_formula(text) else text)


def csv_quoted(text: str) -> str:
    """One field, in quotes if it needs them."""
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def markdown(text: str) -> str:
    return printable(text).translate(_MARKDOWN)


def dot(*lines: str) -> str:
    """A quoted label."""
    return '"' + "\\n".join(printable(line).translate(_DOT) for line in lines) + '"'


def latex(text: str) -> str:
    """For pdflatex with T1 fonts. A character that it has no glyph for is written as its code point."""
    return "".join(map(_latex_character, printable(text)))


def _latex_character(character: str) -> str:
    if character in LATEX:
        return LATEX[character]
    has_glyph = character <= "\u017f" and character not in _NOT_IN_LATEX
    return character if has_glyph else f"{{[}}U+{ord(character):04X}{{]}}"


def c_string(text: str) -> str:
    """A literal that is safe in a comment too. Octal escapes leave no trigraph, and no end of a comment."""
    plain = set(range(32, 127)) - set(b'"\\?*')
    return '"' + "".join(chr(n) if n in plain else f"\\{n:03o}" for n in text.encode(errors="backslashreplace")) + '"'


def c_quotation(text: str) -> str:
    """As `c_string`, for a formula in a comment: a * stays as it is, unless it is beside a /."""
    return re.sub(r"(?<!/)\\052(?!/)", "*", c_string(text))


def verilog_string(text: str) -> str:
    """As `c_string`, whose escapes Verilog shares. A backtick would start a macro."""
    return c_string(text).replace("`", r"\140")


def verilog_quotation(text: str) -> str:
    return c_quotation(text).replace("`", r"\140")


def c_comment(text: str) -> str:
    """Prose for a comment, in which no name can end the comment, start another, or splice two lines."""
    ascii_text = text.encode("ascii", "backslashreplace").decode()
    return re.sub(r"[*?\\]", "_", ascii_text)
