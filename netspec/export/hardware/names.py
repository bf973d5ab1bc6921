"""Distinct names that BLIF and Verilog can hold, as near as possible to the user's own."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from netspec.base.errors import listing, printable
from netspec.export.escape import verilog_string

_LONGEST = 500  # characters; Verilog promises 1,024, and a name may get endings

# Those of Verilog and of SystemVerilog, as which many tools read any file, and a few of Icarus Verilog's own.
_KEYWORDS = """
accept_on alias always always_comb always_ff always_latch and assert assign assume automatic before begin bind bins
binsof bit bool break buf bufif0 bufif1 byte case casex casez cell chandle checker class clocking cmos config const
constraint context continue cover covergroup coverpoint cross deassign default defparam design disable dist do edge
else end endcase endchecker endclass endclocking endconfig endfunction endgenerate endgroup endinterface endmodule
endpackage endprimitive endprogram endproperty endsequence endspecify endtable endtask enum event eventually expect
export extends extern final first_match for force foreach forever fork forkjoin function generate genvar global highz0
highz1 if iff ifnone ignore_bins illegal_bins implements implies import incdir include initial inout input inside
instance int integer interconnect interface intersect join join_any join_none large let liblist library local
localparam logic longint macromodule matches medium modport module nand negedge nettype new nexttime nmos nor
noshowcancelled not notif0 notif1 null or output package packed parameter pmos posedge primitive priority program
property protected pull0 pull1 pulldown pullup pulsestyle_ondetect pulsestyle_onevent pure rand randc randcase
randsequence rcmos real realtime ref reg reject_on release repeat restrict return rnmos rpmos rtran rtranif0 rtranif1
s_always s_eventually s_nexttime s_until s_until_with scalared sequence shortint shortreal showcancelled signed small
soft solve specify specparam static string strong strong0 strong1 struct super supply0 supply1 sync_accept_on
sync_reject_on table tagged task this throughout time timeprecision timeunit tran tranif0 tranif1 tri tri0 tri1 triand
trior trireg type typedef union unique unique0 unsigned until until_with untyped use uwire var vectored virtual void
wait wait_order wand weak weak0 weak1 while wildcard wire with within wone wor wreal xnor xor
"""
KEYWORDS = frozenset(_KEYWORDS.split())


def for_blif(name: str) -> str:
    """A space ends a name, # starts a comment, and a backslash at the end joins two lines."""
    visible = "".join(character if character.isprintable() else "_" for character in name)
    return re.sub(r"[\s#]|\\$", "_", visible) or "_"


def for_verilog(name: str) -> str:
    """An escaped identifier holds any visible ASCII, but preprocessors look for macros, strings and comments in it."""
    return re.sub(r'[^!-~]|[`"\\*]|/(?=/)', "_", name[:_LONGEST]) or "_"


def as_word(name: str) -> str:
    """A name that needs no escape, for what the user does not connect to."""
    word = re.sub(r"\W", "_", name[:_LONGEST], flags=re.ASCII)
    return word if re.match("[A-Za-z_]", word) and word not in KEYWORDS else f"n_{word}"


def identifier(name: str) -> str:
    """As Verilog's text has it. The escaped form is the same name."""
    return name if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_$]*", name) and name not in KEYWORDS else f"\\{name} "


class Names:
    """The names of one file."""

    def __init__(self, legal: Callable[[str], str]) -> None:
        self._legal = legal
        self._taken: dict[str, int] = {}  # each name, and the last number that was put after it
        self._changes: list[tuple[str, str]] = []

    def fresh(self, wish: str) -> str:
        name = stem = self._legal(wish)
        while name in self._taken:
            self._taken[stem] += 1
            name = f"{stem}_{self._taken[stem]}"
        self._taken[name] = 1
        return name

    def ports(self, wishes: Sequence[str]) -> list[str]:
        """A name that can stay as it is does so, whatever the others are changed to."""
        kept = {}
        for position, wish in enumerate(wishes):
            if self._legal(wish) == wish and wish not in self._taken:
                kept[position] = self.fresh(wish)
        names = [kept.get(position) or self.fresh(wish) for position, wish in enumerate(wishes)]
        self._changes += [(old, new) for old, new in zip(wishes, names, strict=True) if old != new]
        return names

    @property
    def notes(self) -> list[str]:
        """For the user."""
        changes = listing(f'"{printable(old)}" is {new}' for old, new in self._changes)
        return [f"Names that the file cannot hold, or that repeat, were changed: {changes}."] if changes else []

    @property
    def comments(self) -> list[str]:
        """For the file, which lists them all."""
        return [f"The name {verilog_string(old)} is {verilog_string(new)} here." for old, new in self._changes]
