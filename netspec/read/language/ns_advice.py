"""What to try after a syntax error. The same character gets different advice in different parts of a spec."""

from __future__ import annotations

import re
from dataclasses import dataclass

from lark import Token

from netspec.base.errors import nearest
from netspec.read.language import habits

STATEMENTS = (
    *("inputs", "outputs", "class", "region", "output", "table", "data", "method", "expect"),
    *("const", "assert", "require", "network", "unit", "score", "readout"),
)

# The part of a spec that each keyword begins. YAML's strings are read by the rules of the grammar in lower case.
_PARTS = {
    "INPUTS": "declarations",
    "OUTPUTS": "declarations",
    "declarations": "declarations",
    "type": "declarations",
    "CLASS": "name",
    "REGION": "name",
    "OUTPUT": "name",
    "CONST": "name",
    "UNIT": "name",
    "SCORE": "name",
    "ASSERT": "condition",
    "REQUIRE": "condition",
    "condition": "condition",
    "TABLE": "rows",
    "EXPECT": "rows",
    "row": "rows",
    "point": "points",
    "DATA": "data",
    "NETWORK": "data",
    "METHOD": "method",
    "READOUT": "method",
    "method": "method",
}
_CLOSERS = {"(": ")", "{": "}", "[": "]"}
_COMMENT = "a comment starts with #"
_POINTS = "a point takes round brackets, and a set of points takes braces: {(1, 2), (3, 4)}"
_ROW = "a row is a point in round brackets, an arrow and a target: (0, 1) -> 1"
_RANGE = "a range has the word in, and two dots between its ends: x in 0..9"
_CHOICES = "a list of choices takes braces: mode in {auto, rtl}"
_QUOTES = "a name that holds spaces or punctuation needs double quotes"


@dataclass(frozen=True)
class Fault:
    """The place at which the parser stopped."""

    found: str  # the word or the sign that is there
    before: str  # the rest of its line
    after: str  # from it to the end of the line
    seen: list[Token]  # the tokens before it
    accepted: set[str]  # the names of the tokens that could have stood there
    start: str  # the rule of the grammar that was being read

    @property
    def last(self) -> Token:
        return self.seen[-1] if self.seen else Token("", "")

    @property
    def part(self) -> str:
        """What kind of text the fault is in: one of the values of `_PARTS`."""
        part = _PARTS.get(self.start, "")
        previous = ""
        for token in self.seen:
            if token.type == "LBRACE" and previous == "EQUAL":
                part = "points"
            elif token.type == "EQUAL" and part == "name":
                part = "condition"
            else:
                part = _PARTS.get(token.type, part)
            previous = token.type
        return part

    @property
    def brackets(self) -> str:
        """Those that are open, outermost first."""
        return open_brackets(self.seen)

    @property
    def follows_operand(self) -> bool:
        return self.last.type in ("NAME", "STRING", "NUMBER", "RPAR")

    @property
    def starts_line(self) -> bool:
        return not self.before.strip()

    @property
    def sign(self) -> str:
        """The whole run of operator characters that the fault is in, such as `=<`."""
        head = re.findall(r"[-<>=!~&|/]*$", self.before)[0]
        tail = re.findall(r"^[-<>=!~&|/]*", self.after)[0]
        return f"{head}{tail}" if tail else self.found


def meant_keyword(word: str) -> str:
    """Advice for a word that is close to the keyword of a statement, and "" for any other."""
    close = nearest(word, STATEMENTS)
    return close if close.startswith("did you mean") else ""


def open_brackets(seen: list[Token]) -> str:
    opened = ""
    for token in seen:
        if token in _CLOSERS:
            opened += token
        elif token in _CLOSERS.values():
            opened = opened[:-1]
    return opened


def unclosed(seen: list[Token]) -> str:
    opened = open_brackets(seen)
    return f"the last open '{opened[-1]}' still needs its '{_CLOSERS[opened[-1]]}'" if opened else ""


def advice(fault: Fault) -> str:
    """The first advice that applies."""
    in_part = {
        "condition": _in_condition,
        "declarations": _in_declarations,
        "points": _in_points,
        "rows": _in_points,
        "method": _in_method,
    }.get(fault.part)
    general = habits.pasted(fault.after) or _number(fault) or _comment(fault) or _head(fault)
    return general or (in_part and in_part(fault)) or _anywhere(fault)


def _number(fault: Fault) -> str:
    """A number that goes on in a way that a decimal does not."""
    begun = re.search(r"(-?)(\d+(?:\.\d+)?)( *)$", fault.before)
    if begun is None or fault.last.type not in ("NUMBER", "ROWS") or re.search(r"\w$", fault.before[: begun.start()]):
        return ""
    minus, digits, spaces = begun.groups()
    if fault.part == "condition":
        minus = ""  # it may be a subtraction
    if not spaces and digits.isdigit() and re.match(r"\.(?![.\d])", fault.after):
        return f"a decimal point needs a digit after it: {minus}{digits}.0"
    rest = re.match(r"/ *[\d.]*\d|%(?! *\d)|_[\d_.]*\d", fault.after)
    if rest is None or (spaces and fault.found != "/"):
        return ""
    return habits.number(minus + digits + rest[0])


def _comment(fault: Fault) -> str:
    """A comment of another language."""
    if fault.part == "condition" and fault.before.strip(" \t/"):
        if fault.found == "%":
            remainder = "a condition cannot take a remainder, which is not linear"
            return remainder if re.match(r"% *\d", fault.after) else f"{_COMMENT}, and {remainder}"
        if fault.last == "/" and re.match(r"/ *\d", fault.after):
            return "divide with a single /; a condition cannot round"
        if " -- " in fault.before:  # it was taken for two minus signs
            return _COMMENT
    slash = "/" if fault.before.endswith("/") else ""  # it was taken for a division
    if re.match(r"%|//|/\*|--(?!>)|<!--", slash + fault.after) or (fault.starts_line and fault.found == ";"):
        return _COMMENT
    return ""


def _head(fault: Fault) -> str:
    """A slip in the first words of a statement."""
    found = fault.found
    last = fault.last
    if last.type in _PARTS and found == ":":
        return f"{last} takes no ':'; YAML needs a file name that ends in .yaml"
    if last.type in _PARTS and found == "=":
        return f"{last} takes no '='; a class of that name needs the word class"
    if last.type == "DATA":
        return 'put the file name in double quotes: data "rows.csv"'
    if last.type == "NETWORK":
        return 'put the file name in double quotes: network "policy.onnx"'
    if last.type == "TABLE":
        return "the rows go in braces: table {(0, 1) -> 1}"
    if fault.part == "method":
        option_alone = last.type == "EQUAL" and re.fullmatch(r"[-+.\w, ()]+(#.*)?", fault.after)
        if not fault.brackets and (found in "[{" or option_alone):
            return "options go in round brackets: method perceptron(rate = 0.5)"
    elif found in "([," and re.search(r"= *[(\[][(\[ ]*[-+.\d]+ *[,)\]]", fault.before + fault.after):
        return _POINTS
    if fault.accepted == {"LBRACE"} and last.type == "EQUAL":
        return "points go in braces, and a condition needs the word class, region or output before its name"
    if last.type == "EQUAL" and fault.sign == "==":
        return "a name is followed by a single '='"
    if fault.part == "name" and fault.accepted == {"EQUAL"}:
        if found in (":", "{", "==", "if", "when", "where", "is"):
            return f"write '=' after the name: {last} = ..."
        return f"{_QUOTES}, and is followed by '='"
    if "INPUTS" in fault.accepted and re.match(r"[-+]?[\d.]+ *= *\{", fault.after):
        return "a class named by a number needs the word class"
    return ""


def _in_condition(fault: Fault) -> str:
    found = fault.found
    last = fault.last
    if known := _in_test(fault) or habits.word_operator(fault.before, fault.after):
        return known
    if "{" in fault.brackets:  # the corners of a polygon or a hull
        return _in_points(fault)
    if re.search(r"(polygon|hull) *(\([^()]*\) *\[|\( *[(\[]|[\[{])", fault.before + found):
        return "name the inputs, and then list the points in braces: polygon(x, y) {(0, 0), (4, 0), (0, 4)}"
    if found == "not":
        return "join it to what is before it, as in: a and not b"
    if last in ("NOT", "Not"):
        return habits.connective(last)
    if last.type == "NAME" and last.lower() in ("if", "when"):
        if re.search(r"\b(assert|require)\s+\w+\s*$|^\s*\w+\s*$", fault.before):
            return "write 'if A then B' as: A implies B"
        return f"leave out {last}: the condition follows the '='"
    if last in ("assert", "require") and fault.before.strip() == last:
        return f"leave out the word {last}"
    if found == "|" and not fault.follows_operand:
        return "write |x| as abs(x)"
    if known := habits.comparison(fault.sign) or habits.connective(fault.sign) or habits.connective(found):
        return known
    if found == "=":
        return "compare with ==, <= or >="
    if found.lower() in ("in", "between", "∈"):
        return "write a range as two comparisons: 0 <= x <= 9"
    if found in "×·÷":
        return "multiply with * and divide with /; join conditions with and"
    if found in "[{" and not fault.follows_operand:
        return "group with round brackets"
    if found == "," and fault.follows_operand and not fault.brackets:
        if re.match(r",\d", fault.after) and last.type == "NUMBER":
            return "a number has a decimal point, and no commas: 1234.5"
        if not re.match(r", *(class|region|output|expect|method|$)", fault.after):
            return "join conditions with and, or with or"
    if known := habits.last_class(found):
        return known
    return _missing_operator(fault)


def _in_test(fault: Fault) -> str:
    """After `in` or `is`."""
    kinds = [token.type for token in fault.seen]
    if kinds[-1:] == ["IS"] or kinds[-2:] == ["IS", "NOT"]:
        return "write x is missing, or x is not missing; to compare, write == or !="
    if fault.last.type in ("IN", "NOT_IN"):
        return f"write a range as two comparisons: 0 <= x <= 9; {_CHOICES}"
    return _in_choices(fault)


def _in_choices(fault: Fault) -> str:
    """Between the braces of a list of categories or classes."""
    braces = [n for n, token in enumerate(fault.seen) if token.type == "LBRACE"]
    if not (braces and fault.brackets.endswith("{") and fault.seen[braces[-1] - 1].type in ("IN", "NOT_IN", "COLON")):
        return ""
    if fault.found in STATEMENTS and fault.starts_line:
        return unclosed(fault.seen)
    return f"list one or more names with commas between them; {_QUOTES}"


def _missing_operator(fault: Fault) -> str:
    """Two operands side by side, as in `2x`."""
    found = fault.found
    if not fault.follows_operand or fault.starts_line or meant_keyword(found):
        return ""
    if found == "(":
        return "a product needs *, as in 2 * (x + 1), and conditions are joined with and, or with or"
    if not found.isidentifier():
        return ""
    if fault.last.type == "NUMBER" and (fault.before.endswith(fault.last) or not re.match(r"\w+ *[<>=!]", fault.after)):
        return f"a product needs *, as in {fault.last} * {found}, and a number takes no unit"
    return "conditions are joined with and, or with or; and a product needs *"


def _in_points(fault: Fault) -> str:
    """In a set of points, a table or an expectation."""
    found = fault.found
    if fault.brackets.endswith("("):
        if found in (":", "==") and fault.last.type in ("NAME", "STRING"):
            return f"a named value takes a single '=': {fault.last} = ..."
        if fault.last.type == "NAME" and found in "-./" and fault.before.endswith(fault.last):
            return _QUOTES
        if found == ";":
            return "put commas between the numbers of a point"
        if found in "*/^" or (fault.last.type == "NUMBER" and re.search(r"\d$", fault.before) and found in "+-"):
            return "write the result as a decimal: only a condition can hold arithmetic"
        if found.isidentifier() and found not in STATEMENTS:
            return habits.number(found) or "a point holds only decimal numbers, such as 4, -0.5 or 1e-3"
        return ""
    if "ARROW" in fault.accepted:
        return _ROW
    if fault.last.type == "ARROW":
        return "several targets take round brackets: (0, 1) -> (1, 0)" if found in "[{" else ""
    if "LPAR" in fault.accepted:
        if found == "." and not re.match(r"\.\d", fault.after):
            return 'a bitmap needs double quotes, since # starts a comment: ".#. ### .#."'
        if fault.part == "rows" and re.match(r"[-+.\w\[{<]", found) and found not in STATEMENTS:
            return _ROW
        if re.match(r"[-+.\d\[{<]", found):
            if found in "[{<":
                return _POINTS
            return "each point takes round brackets: {(1, 2)} is one point, and {(1), (2)} are two"
    return ""


def _in_declarations(fault: Fault) -> str:
    if known := _in_choices(fault):
        return known
    if fault.last.type in ("IN", "COLON") and re.match(r"[(\[{] *[^-+.\d ]", fault.after):
        return "categories follow a colon, in braces: mode: {manual, auto}"
    if fault.last.type in ("IN", "DOTS") or "DOTS" in fault.accepted or re.match(r"-?[\d.]+\.\.", fault.after):
        return _RANGE
    if fault.last in ("real", "int", "bit") and fault.found.isidentifier() and fault.seen[-2:-1] != [":"]:
        return f"a type follows the names: {fault.found}: {fault.last}"
    if fault.last.type in ("INPUTS", "OUTPUTS") and (fault.found in "([{" or fault.found.isdigit()):
        return f"list the names, with no brackets: {fault.last} x, y"
    if fault.found == "[" and "LSQB" not in fault.accepted and fault.last.type == "NAME":
        return f"a shape follows a type, as in {fault.last}: real[3], and {_RANGE}"
    if fault.last.type == "NAME" and fault.found in "-./(" and not fault.starts_line:
        return _QUOTES
    return ""


def _in_method(fault: Fault) -> str:
    found = fault.found
    if not fault.brackets:
        return "options go in round brackets: perceptron(rate = 0.5)" if "=" in fault.after else ""
    if found in "[{" and fault.last.type in ("EQUAL", "LPAR", "COMMA"):
        written = re.match(r"[\[{][-+.,\d \[\]{}]{0,60}[\]}]", fault.after)
        example = written[0].translate(str.maketrans("[]{}", "()()")) if written else "(1, 1)"
        return f"a list takes round brackets: {example}"
    if fault.last.type == "COMMA" and re.match(r"[-+.\d]", found):
        return "a list takes round brackets, as in (1, 1), and a decimal takes a point, as in 0.5"
    if fault.accepted == {"EQUAL"} or (fault.last.type == "LPAR" and "NUMBER" not in fault.accepted):
        return "write each option as name = value"
    return ""


def _anywhere(fault: Fault) -> str:
    found = fault.found
    if found == ";":
        return "statements need nothing between them, and the items of a list take commas"
    if found == "," and "INPUTS" in fault.accepted:
        return "remove it: statements need nothing between them"
    if found in ")}]" and not fault.brackets:
        return "remove it: no bracket is open here"
    if fault.brackets and found == _CLOSERS[fault.brackets[-1]]:
        return "something is missing before this bracket"
    if fault.brackets and (found in STATEMENTS or found in ")}]" or re.match(r"\w+ *= *\{", fault.after)):
        return unclosed(fault.seen)
    if "INPUTS" in fault.accepted and found.lower() in ("if", "when"):
        return "a rule names its class first: class A = x < 1"
    if "INPUTS" in fault.accepted and found.isidentifier():
        return (
            meant_keyword(found) or f"look for a missing comma, quotes or '='; statements are {', '.join(STATEMENTS)}"
        )
    if "COMMA" in fault.accepted and re.match(r"""[-+.\w("']""", found):
        return "look for a missing comma or bracket before this"
    if fault.last.type == "NAME" and fault.before.endswith(fault.last) and fault.part != "method":
        return f"look for something missing before this; {_QUOTES}"
    return "look for something missing before this, or remove it"
