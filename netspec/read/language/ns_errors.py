"""Putting the parser's complaints into words."""

from __future__ import annotations

import re

from lark import Token

from netspec.read.language.ns_advice import Fault, advice, meant_keyword, unclosed
from netspec.read.language.syntax import Span

_WORDS = {
    "POINTS": "a point such as (1, 2)",
    "ROWS": "a row such as (1, 2) -> A",
    "NUMBER": "a number",
    "NAME": "a name",
    "STRING": "text in quotes",
    "COMMA": "','",
    "COLON": "':'",
    "EQUAL": "'='",
    "ARROW": "'->'",
    "DOTS": "'..'",
    "LPAR": "'('",
    "RPAR": "')'",
    "LSQB": "'['",
    "RSQB": "']'",
    "LBRACE": "'{'",
    "RBRACE": "'}'",
    "IN": "'in'",
    "LABEL": "'label'",
    "IGNORE": "'ignore'",
}
# A token that shows what is expected, the phrase for that, and the other tokens that the phrase covers.
_PHRASES = (
    ("MISSING", "'missing'", {"NOT", "MISSING"}),
    ("NOT", "a condition", {"NAME", "STRING", "NUMBER", "LPAR"}),
    ("TIMES", "an operator", {"LPAR", "LBRACE", "LSQB", "IN"}),
    ("INPUTS", "a statement", {"NAME", "STRING"}),
)
_DEFINING = ("CLASS", "REGION", "OUTPUT", "CONST", "UNIT", "SCORE")
_WORD_OR_SIGN = re.compile(r"""(?s)"[^"\n]{0,30}"|\w{1,30}|->|[<>=!]=|.""")
_CONTEXT = 200  # characters on either side of a fault that advice looks at


def describe(text: str, at: int, accepted: set[str], seen: list[Token], start: str) -> tuple[str, Span, str]:
    """The message, the span in `text` and the advice for a syntax error at offset `at`.

    `seen` has the tokens before it, and `accepted` the names of those that could have followed them.
    """
    if accepted == {"EQUAL"} and start == "spec" and _ends_in_lone_name(seen):
        return _lone_name(text, at, seen)
    expected = _expected(accepted)
    if at == len(text):
        end = (seen[-1].end_pos or 0) if seen else 0
        message = f"expected {expected}, but the text ends here"
        return message, (end, end + 1), unclosed(seen) or "finish the statement"
    if text[at] in "\"'“”„" and not re.match(r"""(["']).*\1""", text[at : at + _CONTEXT]):
        if text[at] == "'" and text[:at][-1:].isalnum():
            return "a name cannot end in '", (at, at + 1), "for a complement, write not a; or put the name in quotes"
        bitmaps = "close it; only a bitmap, made of # and ., may run over several lines"
        return "this quote is not closed on its line", (at, at + 1), bitmaps
    fault = _fault(text, at, accepted, seen, start)
    return f"expected {expected}, but found '{fault.found}'", (at, at + len(fault.found)), advice(fault)


def _fault(text: str, at: int, accepted: set[str], seen: list[Token], start: str) -> Fault:
    before = text[max(0, at - _CONTEXT) : at].rpartition("\n")[2]
    after = text[at : at + _CONTEXT].partition("\n")[0]
    return Fault(_WORD_OR_SIGN.findall(after)[0], before, after, seen, accepted, start)


def _ends_in_lone_name(seen: list[Token]) -> bool:
    """Whether the last token is a name that the parser took for the start of `name = {...}`."""
    if seen[-1].type != "NAME":
        return False
    return len(seen) == 1 or seen[-2].type not in (*_DEFINING, "LPAR", "COMMA")


def _lone_name(text: str, at: int, seen: list[Token]) -> tuple[str, Span, str]:
    """Any name may start `name = {...}`. So where no `=` follows, the fault is usually that name."""
    *earlier, name = seen
    first = name.start_pos or 0
    span = (first, first + len(name))
    fault = _fault(text, first, {"INPUTS"}, earlier, "spec")
    if re.match(r"(:|:=|==)? *\{", text[at : at + _CONTEXT]) and not meant_keyword(name):
        return f"expected '=' after the class name '{name}'", span, f"write {name} = {{...}}"
    if fault.part == "condition" and not fault.starts_line:
        return f"expected an operator before '{name}'", span, advice(fault)
    return f"expected a statement, or '=' after a class name, but found '{name}'", span, advice(fault)


def _expected(accepted: set[str]) -> str:
    """`a number, ',' or ')'`, from the names of tokens."""
    phrases = []
    rest = set(accepted)
    if "EQUAL" in rest and "COMMA" not in rest:  # after an output's name, where most have no type or bit
        rest -= {"COLON", "LSQB"}
    for sign, phrase, covered in _PHRASES:
        if sign in rest:
            phrases.append(phrase)
            rest -= covered
    if rest & {"POINTS", "ROWS"}:
        rest.discard("LPAR")
    if "NAME" in rest:
        rest.discard("STRING")
    choices = [word for name, word in _WORDS.items() if name in rest] + phrases
    *most, final = choices or ["nothing more"]
    return f"{', '.join(most)} or {final}" if most else final
