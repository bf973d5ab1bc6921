"""The functions that `netspec` exports: the ways to get a `Network`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from netspec.base.errors import NetspecError
from netspec.base.files import AnyPath
from netspec.compiler import with_method
from netspec.convert.specs import parse_spec, read_source
from netspec.model.complete_rows import complete
from netspec.model.readout import Output
from netspec.model.spec import Spec
from netspec.network import Network, made
from netspec.read import source
from netspec.read.dialect import Dialect

if TYPE_CHECKING:
    import networkx

    from netspec.analysis.separability import Separability


def parse(text: str, syntax: Literal["ns", "yaml"] = "ns") -> Spec:
    """Read a spec from its text. Data files are found from the current folder."""
    return parse_spec(text, syntax=syntax)


def compile(
    spec: Spec | AnyPath,
    method: str | None = None,
    *,
    label: str | int | None = None,
    ignore: str | int | Sequence[str | int] = (),
    outputs: str | int | Sequence[str | int] = (),
    weight: str | int | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    **options: Any,
) -> Network:
    """Build and verify the network for a Spec, a spec file or a data file.

    `method` is in the language's syntax, and replaces the spec's own. The named keywords say how to read a data
    file, as the command's options do. Any others are further options for the method.
    """
    dialect = Dialect(encoding, delimiter, decimal, header)
    if isinstance(spec, Spec):
        columns = {"label": label, "ignore": ignore, "outputs": outputs, "weight": weight}
        if given := [name for name, value in columns.items() if _column_names(value)] + dialect.given:
            advice = "give the file's name in its place, or leave this out"
            raise NetspecError(f"{given[0]} says how to read a file, and a Spec is read already", help=advice)
    else:
        spec = read_source(
            spec,
            label=None if label is None else str(label),
            ignore=_column_names(ignore),
            outputs=tuple(map(Output, _column_names(outputs))),
            weight=None if weight is None else str(weight),
            dialect=dialect,
            method=method,
        )
    return made(with_method(spec, method, options))


def _column_names(columns: str | int | Sequence[str | int] | None) -> tuple[str, ...]:
    if columns is None:
        return ()
    return (str(columns),) if isinstance(columns, str | int) else tuple(map(str, columns))


def fit(
    X: Any,
    y: Any,
    method: str | None = None,
    *,
    regression: bool | None = None,
    sample_weight: Any = None,
    **options: Any,
) -> Network:
    """Compile arrays or DataFrames, as a data table.

    y holds real outputs if `regression` is true. It is by default for `linear` and `piecewise`, and where `auto` or
    `backprop` is named and y has several columns or fractions.
    """
    from netspec.read.tables.arrays import array_spec

    if regression is None:
        name = source.parse_method(method, "method").name if method else ""
        regression = name in ("linear", "piecewise") or (name in ("auto", "backprop") and _looks_real(np.asarray(y)))
    return compile(array_spec(X, y, regression=regression, weights=sample_weight), method, **options)


def _looks_real(y: NDArray[Any]) -> bool:
    return (y.ndim == 2 and y.shape[1] > 1) or (y.dtype.kind == "f" and bool((y[np.isfinite(y)] % 1).any()))


def separability(X: Any, y: Any) -> Separability:
    """Whether one layer can tell the classes apart: `.verdict` is "strong", "linear" or "none", with a witness."""
    from netspec.analysis.separability import verdicts
    from netspec.read.tables.arrays import array_spec
    from netspec.solve.inequalities import Allowance

    return verdicts(complete(array_spec(X, y)).encoded(), Allowance())[""]


def load(path: AnyPath) -> Network:
    """A saved network, a feed-forward ONNX model, or a weight table or graph that netspec wrote."""
    from netspec.convert import loading

    return Network(*loading.load(path))


def from_sklearn(model: Any) -> Network:
    """The network of a fitted linear model, MLP or decision tree, alone or after its scalers in a Pipeline."""
    from netspec.convert.from_sklearn.model import convert

    return Network(*convert(model))


def from_graph(graph: networkx.DiGraph) -> Network:
    """The network of any acyclic graph: one from `Network.graph`, edited, or built by hand."""
    from netspec.convert.from_graph import from_graph as circuit_of

    return Network(circuit_of(graph))
