"""The SOURCE and NET arguments that the commands share."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import wraps
from typing import TYPE_CHECKING, Any

import click
import numpy as np

from netspec import api
from netspec.base.errors import NetspecError, Place
from netspec.cli.display import showing_progress, tell
from netspec.cli.outputs import spare_inputs
from netspec.compiler import with_method
from netspec.convert.loading import network_kind
from netspec.convert.specs import read_source
from netspec.model.readout import Label, Output
from netspec.model.spec import Rows, Spec
from netspec.network import Network
from netspec.read.dialect import Dialect
from netspec.read.source import SYNTAXES
from netspec.synthesis.methods import METHODS

if TYPE_CHECKING:
    from netspec.read.data import Batch


@dataclass(frozen=True)
class Source:
    path: str
    method: str | None
    label: str | None
    ignore: tuple[str, ...]
    dialect: Dialect
    outputs: tuple[str, ...] = ()  # columns to predict, in place of a label
    weight: str | None = None
    has_data: bool = False  # the command reads a second file, DATA, to which the options apply too
    group: str | None = None  # a column that is no input, and says which rows belong together

    @property
    def saved(self) -> bool:
        """Whether this is a finished network: a saved one, an ONNX model, a weight table or a graph."""
        return network_kind(self.path) is not None

    @property
    def is_table(self) -> bool:
        """Whether this is a data file, so that the options which choose columns are meant for it."""
        return not self.saved and os.path.splitext(self.path)[1].lower() not in SYNTAXES

    def spec(self, outputs: Iterable[str | None] = ()) -> Spec:
        """Read the spec, and make sure that writing the outputs would destroy none of its files."""
        if self.saved:
            raise NetspecError("this is a finished network, which holds no points", Place(self.path), "give its spec")
        own = self
        if self.has_data and not self.is_table:  # a spec says itself how its data is read
            own = replace(self, label=None, ignore=(), dialect=Dialect(self.dialect.encoding))
        with showing_progress():
            spec = read_source(
                self.path,
                label=own.label,
                ignore=own.ignore,
                outputs=tuple(map(Output, self.outputs)),
                weight=self.weight,
                group=self.group,
                dialect=own.dialect,
                method=self.method,
            )
        spare_inputs(spec.files, outputs)
        return with_method(spec, self.method, {}, "--method")

    def compiled(self, outputs: Iterable[str | None] = ()) -> Network:
        return self.built(self.spec(outputs))

    @staticmethod
    def built(spec: Spec) -> Network:
        with showing_progress():
            network = api.compile(spec)
        tell(network.report.notices)
        return network

    def network(self, outputs: Iterable[str | None] = ()) -> Network:
        if not self.saved:
            return self.compiled(outputs)
        if self.method:
            raise NetspecError("a saved network takes no --method", Place(self.path), "compile its spec again")
        unused = {"outputs": self.outputs, "weight": self.weight}
        if not self.has_data:
            unused |= {"label": self.label, "ignore": self.ignore}
            self.dialect.allow_only((), self.path, "a saved network")
        if given := [name for name, value in unused.items() if value]:
            raise NetspecError(
                f"the option {given[0]} has no effect on a saved network", Place(self.path), "leave it out"
            )
        spare_inputs([self.path], outputs)
        network = api.load(self.path)
        if network_kind(self.path) == "ONNX":  # it was checked just now, and may not mean quite what the model does
            tell(network.report.notices)
        return network

    def rows(
        self, data: str, like: Network | Spec, weight: str | None = None
    ) -> tuple[Rows, tuple[Label, ...], tuple[str, ...]]:
        """The labelled rows of another file, for the inputs and answers of a network or a spec."""
        from netspec.read.data import read_rows

        if isinstance(like, Spec):
            domain, outputs, label = like.domain, like.outputs, like.label
        else:
            domain, outputs, label = like.circuit.domain, like.targets, like.circuit.readout.label
        label = self.label or label
        ignore, spare = self._left_out(self.ignore)
        return read_rows(
            data,
            domain,
            classes=like.classes,
            outputs=outputs,
            label=label,
            ignore=ignore,
            spare=spare,
            weight=weight,
            dialect=self.dialect,
        )

    def batches(self, data: str, network: Network, keep: tuple[str, ...] = ()) -> Iterator[Batch]:
        """The rows of another file, in the network's columns."""
        from netspec.read.data import stream_rows

        ignore, spare = self._left_out((*self.ignore, *([self.label] if self.label else [])))
        return stream_rows(
            data,
            network.circuit.domain,
            label=network.circuit.readout.label,
            classes=network.classes,
            ignore=ignore,
            spare=spare,
            keep=keep,
            dialect=self.dialect,
        )

    def points(self, data: str | None, network: Network) -> Rows | None:
        """All the rows of another file, if one is named, without their labels."""
        if not (parts := [batch.x for batch in self.batches(data, network)] if data else []):
            return None
        x = np.vstack(parts)
        return Rows(x, np.zeros(len(x)), np.arange(len(x)))

    def _left_out(self, names: tuple[str, ...]) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The columns that DATA must have, and those that it may have because the options were meant for SOURCE."""
        return ((), names) if self.is_table else (names, ())


def takes_source(name: str, method: bool = True) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command its first argument and the options for reading it, as one `Source`."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def gathered(path: str, label: str | None, ignore: tuple[str, ...], **rest: Any) -> None:
            dialect = Dialect(*map(rest.pop, ("encoding", "delimiter", "decimal", "header")))
            method = rest.pop("method", None)
            outputs = rest.pop("outputs")
            weight = rest.pop("weight")
            has_data = any(rest.get(name) for name in ("data", "test", "check"))
            command(Source(path, method, label, ignore, dialect, outputs, weight, has_data), **rest)

        methods = f"How to build the network, written as in a spec: {', '.join(METHODS)}."
        for parameter in (
            click.option("--header/--no-header", default=None, help="Whether a data file has a header row."),
            click.option("--decimal", metavar="MARK", help="The decimal mark of a data file: . or ,"),
            click.option("--delimiter", metavar="MARK", help="What separates cells: a character, tab or space."),
            click.option("--encoding", metavar="NAME", help="The encoding of a text file that is not UTF-8."),
            click.option("--weight", metavar="COLUMN", help="A column that says how much each row counts."),
            click.option(
                "--outputs", metavar="COLUMN", multiple=True, help="A column of numbers to predict. Repeatable."
            ),
            click.option("--ignore", metavar="COLUMN", multiple=True, help="A column to leave out. Repeatable."),
            click.option("--label", metavar="COLUMN", help="The class column, by name or number. Default: the last."),
            *([click.option("--method", metavar="M", help=methods)] if method else []),
            click.argument("path", metavar=name),
        ):
            parameter(gathered)
        return gathered

    return decorate


def finish(network: Network) -> None:
    """Exit with 1 if a network that was just built failed its verification."""
    if network.spec is not None and not network.report.ok:
        tell(network.report.failures, "failed: ")
        raise SystemExit(1)
