"""The words and spellings that the writers of tables and their readers must agree on."""

from __future__ import annotations

import re

from netspec.base.errors import NetspecError, printable
from netspec.convert.description import read_input
from netspec.model.domain import Input
from netspec.numeric.exact import written

CSV_HEADINGS = ("entry", "layer", "kind", "activation", "strict", "unit", "source", "value")
DETAILS = "netspec details: "  # starts a comment that holds a piece of the details
FICTIVE_NODE = "fictive"  # in a graph, the input of -1 whose weights are the thresholds
READOUT = "Readout:"  # starts the note that says how the answer is read
# How tables from earlier versions start that note, and word it.
OLD_READOUT = "Rule:"
OLD_READOUTS = {
    "largest": "the largest output unit gives the class; of equals, the first",
    "binary": "the second class if the output unit fires, else the first",
    "values": "the output units give the outputs; a bit is 1 where its unit fires",
}
NO_CLASS_TEXT = "no class"
OTHERS = {True: "Any other category leaves its inputs at 0.", False: "Any other category gives no answer."}

_GREEK = (
    "αalpha βbeta γgamma δdelta εvarepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu νnu ξxi πpi ρrho "
    "ςvarsigma σsigma τtau υupsilon φvarphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi ΣSigma "
    "ΦPhi ΨPsi ΩOmega ≤leq ≥geq ≠neq"
)
LATEX = {
    **{c: f"\\{c}" for c in "#$%&_{}"},
    # Braces keep these out of ligatures, and from being read as part of the \\ that ends the row before.
    **{c: f"{{{c}}}" for c in "[]*<>"},
    **{word[0]: f"$\\{word[1:]}$" for word in _GREEK.split()},
    "-": "-{}",
    ",": ",{}",
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    '"': r"\textquotedbl{}",
    "'": r"\textquotesingle{}",
    "`": r"\textasciigrave{}",
}

_FORMULA = re.compile(r"\s*[=@+-].*[^\s=@+/-]", re.DOTALL)  # signs alone, such as + or +/-, compute nothing
_NUMBER = re.compile(r"\s*[+-]([0-9]+([.,][0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?\s*")
_DECLARATION = re.compile(r"(real|int|bit)(?: in (\S+?) ?\.\. ?([^\s,]+))?(?:, 1 where (.*?) is ?(.*))?", re.DOTALL)


def is_formula(text: str) -> bool:
    """Whether a spreadsheet would run it."""
    return bool(_FORMULA.match(text)) and not _NUMBER.fullmatch(text)


def unguarded(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it."""
    return cell[1:] if cell.startswith("'") and is_formula(cell[1:]) else cell


def shown(name: object) -> str:
    """What every table keeps of a name. It may spell out control characters, and lose an apostrophe or a space."""
    return unguarded(printable(name).strip())


def declaration(item: Input) -> str:
    """`int in 0..9`, `bit 3 of a`."""
    text = item.type + (f" in {written(item.range[0])}..{written(item.range[1])}" if item.range else "")
    if item.bit:
        return f"{text} {item.bit[1]} of {item.bit[0]}"
    if item.gap is not None:
        return f"{text}, 1 where {item.gap} is missing"
    return f"{text}, 1 where {item.category[0]} is {item.category[1]}" if item.category else text


def declared_input(name: str, text: str) -> Input:
    """The reverse of `declaration`."""
    if bit := re.fullmatch(r"(?s)bit ([0-9]{1,3}) of (.*)", text):
        return read_input({"name": name, "type": "bit", "bit": [bit[2], int(bit[1])]})
    match = _DECLARATION.fullmatch(text)
    try:
        ends = match and match[2] and [float(match[2]), float(match[3])]
    except ValueError:
        match = None
    if not match:
        raise NetspecError(f"cannot read the type of input {name}", help="write it as: real, bit, or int in 0..9")
    fields = {"name": name, "type": match[1], "range": ends}
    if match[4] is not None:
        fields |= {"gap": match[4]} if match[5] == "missing" else {"category": [match[4], match[5]]}
    return read_input(fields)


def categories_opening(column: str) -> str:
    return f"The column {column} is one of "


def unread_opening(column: str) -> str:
    return f"The column {column} must be "


def fill_opening(column: str) -> str:
    return f"Where {column} is missing, it counts as "
