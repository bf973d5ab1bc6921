"""Half-typed .ns text: what may come next in it, and the statements that can be saved from it."""

from __future__ import annotations

import re
from contextlib import suppress
from functools import cache, partial
from itertools import pairwise
from operator import add
from typing import Any, NamedTuple

from lark import Lark, Token, UnexpectedInput

from netspec.base.errors import NetspecError
from netspec.read.language.document import Document, plain
from netspec.read.language.grammar import load_parser
from netspec.read.language.ns import parse_ns, parse_piece
from netspec.read.language.syntax import Statement

BLANK = "__blank__"  # stands for a name that has not been typed yet

# To finish a statement, the first of these that the parser accepts is added, again and again.
_FILLERS = {
    "RBRACE": "}",
    "RPAR": ")",
    "RSQB": "]",
    "ARROW": "->",
    "DOTS": "..",
    "EQUAL": "=",
    "MISSING": "missing",
    "NAME": BLANK,
    "NUMBER": "1",
    "LBRACE": "{",
    "LPAR": "(",
}
_MOST_FILLERS = 20
_MOST_FAULTS = 5  # that are passed over in one statement


class Context(NamedTuple):
    """What the parser knows at the end of some text. The last two are empty where a name would start a statement."""

    accepted: set[str]  # the terminals that may come next
    tokens: list[Token]  # of the statement that a name would continue
    pending: list[Token]  # those of them that belong to no finished part, such as brackets that are still open


@cache
def _parser() -> Lark:
    return load_parser(None)


@cache
def keywords() -> dict[str, str]:
    """The text of each terminal of the grammar that is a word, or several."""
    word = re.compile(r"([a-z]+(?:\\s\+[a-z]+)*)(?:$|\(\?!)")
    found = ((terminal.name, word.match(terminal.pattern.value)) for terminal in _parser().terminals)
    return {name: match[1].replace(r"\s+", " ") for name, match in found if match}


@cache
def statement_keywords() -> tuple[str, ...]:
    accepted = _read("")[0].accepts()
    return tuple(word for name, word in keywords().items() if name in accepted)


def pattern_of(terminal: str) -> str:
    return _parser().get_terminal(terminal).pattern.to_regexp()


@cache
def _statement_start() -> re.Pattern[str]:
    """Line breaks mean nothing to the grammar. But where the text is broken, they are the best guide."""
    name = f"(?:{pattern_of('NAME')}|{pattern_of('STRING')})"
    operator = r"[=,:<>!*/+)}]|(?:and|or|xor|implies|is|in|not +in)\b"  # after it, the keyword would be a name
    keyword = rf"(?:{'|'.join(statement_keywords())})\b(?![ \t]*(?:{operator}))"
    return re.compile(rf"(?m)^[ \t]*(?:{keyword}|{name}[ \t]*=[ \t]*\{{)")


def _starts(text: str) -> list[int]:
    return sorted({0, *(match.start() for match in _statement_start().finditer(text))})


def _read(text: str) -> tuple[Any, list[Token], int | None]:
    """The parser after as much of the text as it takes, the tokens of that, and the offset of any fault."""
    parser = _parser().parse_interactive(text, "spec")
    tokens: list[Token] = []
    try:
        for token in parser.iter_parse():
            tokens.append(token)
    except UnexpectedInput as error:
        fault = error.pos_in_stream or 0
        return parser, [token for token in tokens if (token.start_pos or 0) < fault], fault
    return parser, tokens, None


def context(before: str) -> Context:
    before = plain(before)
    last = before[_starts(before)[-1] :]
    parser, tokens, fault = _read(last)
    if fault is not None and (whole := _read(before))[2] is None:
        parser, tokens, fault = whole
    for _ in range(_MOST_FAULTS):
        if fault is None:
            break
        last = last[:fault] + re.sub(r"^(\w+|.)", " ", last[fault:])
        parser, tokens, fault = _read(last)

    accepted = parser.accepts()
    if "NAME" not in accepted:
        return Context(accepted, tokens, tokens if "STRING" in accepted else [])
    parser.feed_token(Token("NAME", BLANK))  # the parser finishes a part only when it sees what follows
    pending = [part for part in parser.parser_state.value_stack[:-1] if isinstance(part, Token)]
    start = (pending[0].start_pos or 0) if pending else len(before)
    return Context(accepted, [token for token in tokens if (token.start_pos or 0) >= start], pending)


def statements(document: Document) -> list[Statement]:
    """Each broken statement is cut off at its fault, and finished with BLANK and the brackets that it lacks."""
    with suppress(NetspecError):
        return parse_ns(Document(document.text, document.file))
    text = plain(document.text)
    found: list[Statement] = []
    for start, end in pairwise([*_starts(text), len(text)]):
        for repair in (str, _finished):
            with suppress(NetspecError):
                found += parse_piece(Document("", ""), repair(text[start:end]), "spec", partial(add, start))
                break
    return found


def _finished(text: str) -> str:
    parser, _, fault = _read(text)
    text = text[:fault] + "\n"
    for _ in range(_MOST_FILLERS):
        accepted = parser.accepts()
        filler = next((name for name in _FILLERS if name in accepted), None)
        if "$END" in accepted or filler is None:
            break
        parser.feed_token(Token(filler, _FILLERS[filler]))
        text += f" {_FILLERS[filler]}"
    return text
