"""How other languages and textbooks write things, and what to write in a spec instead.

Each function gives advice for something that was refused, or "" if it does not recognise it.
"""

from __future__ import annotations

import re
from fractions import Fraction

from netspec.numeric.exact import written

_CONNECTIVES = {
    "write and": "and & && ∧",
    "write or": "or | || ∨",
    "write not": "not ! ~ ¬",
    "write xor": "xor eor exor ⊕ ⊻",
    "write a nand b as: not (a and b)": "nand ↑ ⊼",
    "write a nor b as: not (a or b)": "nor ↓ ⊽",
    "for two conditions that agree, write: not (a xor b)": "xnor nxor iff equiv <-> <=> ↔ ⇔ ≡",
    "write implies": "implies -> → ⇒",
}
_COMPARISONS = {
    "=<": "write <=",
    "=>": "write >= to compare, or the word implies",
    "<>": "write !=",
    "~=": "write !=",
    "=/=": "write !=",
    "!==": "write !=",
    "===": "write ==",
}
_OTHERWISE = ("else", "default", "other", "others", "rest", "remainder", "elsewhere", "anything", "any", "_")
_TYPES = {
    "real": "float float32 float64 double decimal number numeric continuous",
    "int": "integer long short whole int8 int16 int32 int64",
    "bit": "bool boolean binary flag logical",
}
_FUNCTIONS = {
    "write abs": "abs fabs absolute",
    "write min": "min fmin minimum",
    "write max": "max fmax maximum",
    "write popcount": "popcount popcnt count countones count_ones bitcount bit_count ones hamming weight sum",
    "compare a count, as in popcount(x) >= 3": "majority maj atleast at_least threshold",
    "add the choices: s * a + (not s) * b": "mux ite if select",
    "write x is missing": "missing isnan isna isnull is_missing",
    "write relu(x) as max(x, 0)": "relu",
}
_DECIMAL = r"[0-9]{1,30}(?:\.[0-9]{1,30})?"


def connective(word: str) -> str:
    """For a word or a sign of logic, such as `AND`, `nand` or `&&`."""
    return next((advice for advice, spellings in _CONNECTIVES.items() if word.lower() in spellings.split()), "")


def pasted(text: str) -> str:
    """For the start of something that came along when a spec was copied from a chat, a page or a terminal."""
    if text.startswith(("```", "~~~")):
        return "remove the lines that fence the spec in: they are Markdown"
    if not text[:1].isprintable() and not text[:1].isspace():
        return "remove this invisible character"
    return ""


def comparison(sign: str) -> str:
    return _COMPARISONS.get(sign, "")


def last_class(word: str) -> str:
    """For a word such as `else`."""
    if word.lower() in (*_OTHERWISE, "otherwise"):
        return "the class of all other points is written: class rest = otherwise"
    return ""


def pieces(name: str) -> list[str]:
    """The words that a name such as `hours-per-week` falls into without its quotes; none for an identifier."""
    return [] if name.isidentifier() else re.findall(r"\w+", name)


def type_name(word: str) -> str:
    if word.lower() in ("category", "categorical", "enum", "text", "string", "str"):
        return "list the categories: mode: {manual, auto}"
    if sized := re.fullmatch(r"(?:uint|u)([0-9]{1,3})(?:_t)?", word.lower()):
        return f"write uint[{sized[1]}] for a word of bits, or int for a whole number"
    if word.lower() in ("word", "unsigned", "bitvector", "bv", "bus", "wire"):
        return "write uint[8] for a word of 8 bits"
    return next((f"write {ours}" for ours, theirs in _TYPES.items() if word.lower() in theirs.split()), "")


def function(name: str) -> str:
    """For a call such as `nand(a, b)` or `fabs(x)`."""
    if name.lower() in ("and", "or", "xor", "implies"):
        return f"write it between the conditions: a {name.lower()} b"
    return connective(name) or next(
        (advice for advice, spellings in _FUNCTIONS.items() if name.lower() in spellings.split()), ""
    )


def word_operator(before: str, after: str) -> str:
    """For what hardware languages do with words, given the text on either side of the fault."""
    if re.search(r"\b0$", before) and (digits := re.match(r"(?i)x[0-9a-f]{1,64}\b|b[01]{1,256}\b", after)):
        return f"write {int('0' + digits[0], 0)}: numbers are decimal"
    if before[-1:] + after[:1] in ("<<", ">>"):
        return "to shift left, multiply by a power of two; to shift right, take the bits: a[1] + 2 * a[2]"
    if re.search(r"\w\[ *[0-9]+ *$", before) and after.startswith((":", "..")):
        return "take the bits one by one, as in a[4] + 2 * a[5]; a narrow output keeps the low bits by itself"
    if re.search(r"\w\[ *[0-9]+ *(,|\] *\[)$", before + after[:1]):
        return "the elements of an array x are named x_1_1, x_1_2 and so on"
    if before.endswith(")") and re.match(r"\[ *\w+ *\]", after):
        return "only a name has bits, so give this an output word first"
    if after.startswith("?"):
        return "add the choices: s * a + (not s) * b"
    return ""


def number(text: str) -> str:
    """For a number that is not a plain decimal, such as `1/2`, `45%`, `1_000` or `true`."""
    text = text.strip().lower()
    if text in ("true", "false"):
        return "write 1 for true and 0 for false"
    if re.fullmatch(r"[-+]?[0-9]{1,30}(_[0-9]{1,30})+(\.[0-9]{1,30})?", text):
        return f"write {text.replace('_', '')}"
    if percent := re.fullmatch(rf"([-+]?{_DECIMAL}) ?%", text):
        share = written(float(Fraction(percent[1]) / 100))
        return f"write {share}, or {percent[1]} if the input is a percentage"
    if (quotient := re.fullmatch(rf"([-+]?{_DECIMAL}) */ *({_DECIMAL})", text)) and Fraction(quotient[2]):
        value = Fraction(quotient[1]) / Fraction(quotient[2])
        decimal = written(float(value))
        if Fraction(decimal) == value:
            return f"write {decimal}"
        return f"write a decimal, such as {float(value):.6g}; only a condition can hold a fraction"
    return ""
