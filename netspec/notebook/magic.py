"""`%%netspec` compiles the rest of its cell, and shows the network."""

from __future__ import annotations

import keyword
import sys
from dataclasses import dataclass
from typing import Any

from IPython.core.error import UsageError
from IPython.core.magic import no_var_expand
from IPython.display import display

from netspec.base import markup
from netspec.base.errors import NetspecError, nearest, printable
from netspec.convert.specs import parse_spec
from netspec.explain import page
from netspec.export.tables.terminal import text_table
from netspec.live import summary
from netspec.network import Network, made

_OPTIONS = ("--yaml", "--explain", "--fictive", "--quiet")


class CellError(NetspecError):
    """It stops "Run All" as any error does, but IPython shows only netspec's message."""

    def _render_traceback_(self) -> list[str]:
        return str(self).split("\n")


@dataclass(frozen=True, repr=False)
class _Compiled:
    """What `netspec compile` prints and, where a notebook can show them, pictures."""

    network: Network
    fictive: bool

    def __repr__(self) -> str:
        return f"{summary.as_text(self.network)}\n\n{text_table(self.network.circuit, fictive=self.fictive)}"

    def _repr_html_(self) -> str:
        network = self.network
        answers = "" if page.cannot_draw() else page.answers_image(network.circuit, network.spec, network.report)
        facts = markup.preformatted(summary.as_text(network))
        return markup.output(facts, answers, page.network_cell(network.circuit, self.fictive))


def register(shell: Any) -> None:
    @no_var_expand
    def netspec(line: str, cell: str) -> None:
        """Compile the rest of the cell as a spec.

        %%netspec [NAME] [--yaml] [--explain] [--fictive] [--quiet]

        NAME       a variable for the network
        --yaml     the spec is in YAML
        --explain  show the design step by step
        --fictive  show each threshold as the weight of a fictive input of -1
        --quiet    show only errors, failed checks and notices
        """
        _run(shell.user_ns, line, cell)

    shell.register_magic_function(netspec, "cell")


def _arguments(line: str) -> tuple[str | None, set[str]]:
    words = line.partition("#")[0].split()
    options = {word for word in words if word.startswith("-")}
    names = [word for word in words if word not in options]
    if unknown := sorted(options.difference(_OPTIONS)):
        raise UsageError(f"%%netspec has no option {unknown[0]}: {nearest(unknown[0], _OPTIONS)}")
    if len(names) > 1 or any(not name.isidentifier() or keyword.iskeyword(name) for name in names):
        raise UsageError("%%netspec takes one name, for a Python variable; the spec starts on the next line")
    if {"--quiet", "--explain"} <= options:
        raise UsageError("--quiet shows no network, so it cannot go with --explain")
    return (names[0] if names else None), options


def _run(variables: dict[str, Any], line: str, cell: str) -> None:
    name, options = _arguments(line)
    text = "\n" + cell  # in place of the magic's own line, so that lines have the numbers that the cell shows
    try:
        network = made(parse_spec(text, file="<cell>", syntax="yaml" if "--yaml" in options else "ns"))
    except NetspecError as error:
        raise CellError(error.problems) from None
    if name:
        variables[name] = network
    fictive = "--fictive" in options
    if "--quiet" not in options:
        shown = network.explain(fictive=fictive) if "--explain" in options else _Compiled(network, fictive)
        display(shown)  # type: ignore[no-untyped-call]
    for prefix, texts in (("note", network.report.notices), ("failed", network.report.failures)):
        for message in texts:
            sys.stderr.write(f"{prefix}: " + "\n  ".join(map(printable, message.split("\n"))) + "\n")
