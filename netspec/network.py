"""`Network`: a thin front over the runtime, the trainers and the exporters."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from netspec import compiler
from netspec.base.errors import NetspecError, Place, counted, listing, optional, require
from netspec.base.files import AnyPath
from netspec.base.lazy import cached_property
from netspec.base.limits import PROOF_SECONDS, RADIUS_SECONDS
from netspec.compiler import with_method
from netspec.convert.specs import read_source
from netspec.model.circuit import Circuit
from netspec.model.domain import Column, Input
from netspec.model.footprint import Target
from netspec.model.layer import Layer
from netspec.model.readout import Label, Output, Rule
from netspec.model.reasons import Reasons
from netspec.model.report import UNCHECKED, Report, Trace
from netspec.model.spec import Rows, Spec
from netspec.numeric.exact import Floats, Ints
from netspec.read import kinds, source
from netspec.runtime.answering import Answering

if TYPE_CHECKING:
    import networkx
    from matplotlib.figure import Figure

    from netspec.analysis.proving.results import Result
    from netspec.explain.explanation import Explanation

_CHECKED_FILES = (".vnnlib", *kinds.suffixes("BLIF", "PLA"), *source.SYNTAXES)  # any other text is an assertion
_EARLIER_ROWS = "only these rows were checked: the earlier rows, rules and expects were not, and may now be wrong"
_EARLIER_ROWS_ONLY = "the rules and requires are kept, but the earlier rows and expects were not checked"


@dataclass(frozen=True, eq=False, repr=False)
class Network(Answering):
    """A finished network. It never changes, and is safe to share between threads and processes."""

    circuit: Circuit
    report: Report = field(default_factory=lambda: Report(notices=(UNCHECKED,)))
    spec: Spec | None = None  # what it was made from; it holds the user's data, so is never saved or pickled
    trace: Trace | None = None  # of its training, with the option `trace`; likewise never saved

    def __repr__(self) -> str:
        layers = ", ".join(f"{len(layer):,} {layer.kind}" for layer in self.layers)
        answers = counted(len(self.targets), "output") if self.targets else counted(len(self.classes), "class")
        return f"<Network: {counted(len(self.inputs), 'input')}, {layers}, {answers}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Network) and self.circuit == other.circuit

    def __reduce__(self) -> tuple[Any, ...]:
        return Network, (self.circuit, self.report)

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.circuit.domain.columns

    @property
    def inputs(self) -> tuple[Input, ...]:
        return self.circuit.inputs

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.circuit.classes

    @property
    def targets(self) -> tuple[Output, ...]:
        return self.circuit.targets

    @property
    def rule(self) -> Rule:
        return self.circuit.rule

    @property
    def taps(self) -> Ints:
        return self.circuit.taps

    @property
    def votes(self) -> Ints:
        return self.circuit.votes

    @cached_property
    def layers(self) -> tuple[Layer, ...]:
        # A sparse matrix can gain entries though its arrays are read-only, so the caller gets another wrapper.
        return tuple(
            layer if layer.dense else replace(layer, weights=copy(layer.weights)) for layer in self.circuit.layers
        )

    @cached_property
    def reasons(self) -> Reasons:
        return Reasons.of(self.report.reasons, self.circuit)

    def why(self, X: Any) -> list[str]:
        """For each row: the rule that answers it, the require that overrules, or the columns that decide."""
        from netspec.explain.why import Why

        return Why(self.engine, self.reasons).texts(self._readable_rows(X)).tolist()  # type: ignore[no-any-return]

    def explain(self, points: Any = None, *, fictive: bool = False) -> Explanation:
        """The design step by step, and then how each of these rows gets its answer. Print it, show it or save it."""
        from netspec.explain.explanation import Explanation

        rows = () if points is None else np.asarray(self._readable_rows(points), np.float64)
        return Explanation.of(self.circuit, self.spec, self.report, self.trace, rows, fictive)

    def table(self, *, fictive: bool = False) -> str:
        """The weight table that `netspec compile` prints."""
        from netspec.export.tables.terminal import text_table

        return text_table(self.circuit, fictive=fictive)

    def check(self, claim: str | os.PathLike[str] | Spec, seconds: float = PROOF_SECONDS) -> Result:
        """Prove an assertion, the property in a VNN-LIB file, or that the network meets a spec or a spec's file.

        `seconds` limits each proof. The result's `verdict` is "holds", "violated" or "unknown".
        """
        from netspec.analysis.proving import claims, marking

        _check_seconds(seconds)
        require(isinstance(claim, str | os.PathLike | Spec), "check takes one assertion, one file's path or one Spec")
        if isinstance(claim, str) and Path(claim).suffix.lower() not in _CHECKED_FILES:
            return claims.prove(self.circuit, source.parse_claim(claim, self.circuit, "<assert>", self.spec), seconds)
        if not isinstance(claim, Spec) and Path(claim).suffix.lower() == ".vnnlib":
            from netspec.read.vnnlib import read_property

            return claims.prove(self.circuit, read_property(claim, self.circuit), seconds)
        spec = claim if isinstance(claim, Spec) else read_source(claim)
        return marking.against(self.circuit, spec, compiler.ruled(spec), seconds)

    def diff(self, new: Network | Spec | AnyPath, seconds: float = PROOF_SECONDS, tolerance: float = 0) -> Result:
        """Each change of class, or of an output by more than the tolerance. It "holds" if there is none.

        `new` may also be a spec, or the file of a spec or a circuit.
        """
        from netspec.analysis.proving.differences import differences

        _check_seconds(seconds)
        advice = "open a saved network with netspec.load"
        require(isinstance(new, Network | Spec | str | os.PathLike), "diff takes a network or a spec", advice)
        if isinstance(new, Network):
            return differences(self.circuit, new.circuit, seconds, tolerance)
        spec = new if isinstance(new, Spec) else read_source(new)
        return differences(self.circuit, compiler.defined(spec) or made(spec).circuit, seconds, tolerance)

    def radius(self, X: Any, norm: str = "linf", seconds: float = RADIUS_SECONDS) -> Floats:
        """For each row, a distance within which its class is proved not to change. `seconds` is for each row."""
        from netspec.analysis.proving.radius import radii

        _check_seconds(seconds)
        return radii(self.engine, self._readable_rows(X), norm, seconds)

    def train(self, X: Any, y: Any, method: str | None = None, **options: Any) -> Network:
        """A new network, trained on from this one's weights."""
        from netspec.read.tables.arrays import array_rows

        found = array_rows(X, y, self.circuit.domain, classes=self.classes, outputs=self.targets)
        return retrain(self, found, method, options)

    @property
    def hulls(self) -> dict[Label, Floats]:
        """The vertices of the convex hull of each class's points, computed when asked for."""
        from netspec.geometry.hull import hull_vertices

        if self.spec is None or self.spec.rows is None or not self.classes:
            raise NetspecError("this network holds no class points", help="compile it from its spec")
        rows = self.spec.encoded(self.circuit.domain).rows
        assert rows is not None
        points = {self.classes[n]: rows.x[rows.y == n] for n in np.flatnonzero(np.bincount(rows.y))}
        return {label: own[hull_vertices(own)] for label, own in points.items()}

    @property
    def graph(self) -> networkx.DiGraph:
        """A new graph each time. After editing it, `from_graph` makes it a network."""
        from netspec.convert.to_graph import to_graph

        return to_graph(self.circuit)

    def plot(
        self,
        path: AnyPath | None = None,
        network: bool = False,
        *,
        axes: Sequence[str] = (),
        at: Mapping[str, float | str] | None = None,
        steps: bool = False,
        fictive: bool = False,
    ) -> Figure:
        """Draw the decision regions, the network itself, or the steps of its design. `axes` and `at` choose a slice."""
        from netspec import pictures

        names = [axes] if isinstance(axes, str) else list(axes)
        figure = pictures.picture(
            self.circuit,
            self.spec,
            self.report.method,
            network=network,
            steps=steps,
            fictive=fictive,
            axes=names,
            at=at,
        )
        if path is not None:
            pictures.save(figure, path)
        return figure

    def _repr_html_(self) -> str:
        from netspec.explain.page import network_cell

        return network_cell(self.circuit)

    def to_torch(self, precision: str = "float64") -> Any:
        """A `torch.nn.Module` that takes rows of columns, and gives the classes' scores or the outputs."""
        optional("torch", "torch")
        from netspec.export.code.torch_module import to_module

        return to_module(self.circuit, precision)

    def save(self, path: AnyPath) -> None:
        from netspec.convert import storage
        from netspec.export import formats

        formats.refuse_export_name(path)
        storage.save(self.circuit, self.report, path)

    def export(
        self,
        path: AnyPath,
        precision: str = "float64",
        *,
        check: Any = None,
        max_bytes: int | None = None,
        target: Target | None = None,
        fictive: bool = False,
        testbench: AnyPath | None = None,
    ) -> tuple[str, ...]:
        """Write the format that the extension names, and return what there is to say about the result.

        ONNX and C must keep netspec's answers on the spec's points, and on the rows of `check`. For Verilog,
        `testbench` names a second file, which tests the module on those rows and others.
        """
        from netspec.export import formats

        points = self.check_points(check)
        return formats.export(
            self.circuit,
            path,
            precision=precision,
            check=points,
            max_bytes=max_bytes,
            target=target,
            report=self.report,
            fictive=fictive,
            testbench=testbench,
        )

    def check_points(self, check: Any = None) -> Floats | None:
        """The rows that an export is checked on: the spec's own, and those of `check`."""
        points = [rows.x for rows in ((self.spec.rows, self.spec.expects) if self.spec else ()) if rows]
        if check is not None:  # the rows of a file have their categories as codes already
            points.append(check.x if isinstance(check, Rows) else self._column_matrix(check, self.circuit.domain))
        return np.concatenate(points, dtype=np.float64) if points else None


def _check_seconds(seconds: float) -> None:
    require(isinstance(seconds, Real) and float(seconds) > 0, "the limit in seconds must be a number above 0")


def made(spec: Spec, present: Circuit | None = None) -> Network:
    compiled = compiler.compile_spec(spec, present)
    network = Network(compiled.engine.circuit, compiled.report, compiled.spec, compiled.trace)
    vars(network)["engine"] = compiled.engine
    return network


def trainable(network: Network) -> Circuit:
    """What training changes: the network behind any rules and requires, or else the whole of it."""
    if not network.reasons.guarded:
        return network.circuit
    behind = network.reasons.behind(network.circuit)
    if behind is None:
        raise NetspecError("this network is only rules and requires, which training would undo", help="edit its spec")
    if network.spec is None:
        message = "this network has rules or requires built in, and training needs its spec to keep them"
        raise NetspecError(message, help="train the spec instead: netspec train SPEC DATA")
    return behind


def retrain(
    network: Network,
    found: tuple[Rows, tuple[Label, ...], tuple[str, ...]],
    method: str | None,
    options: dict[str, Any],
) -> Network:
    """Go on training, on rows as `read_rows` and `array_rows` give them."""
    rows, classes, notices = found
    if new := classes[len(network.classes) :]:
        advice = f"its classes are {listing(network.classes)}; compile anew to add one"
        raise NetspecError(f"this network has no class {listing(new)}", Place(rows.file) if rows.file else None, advice)
    circuit = trainable(network)
    guarded = network.reasons.guarded
    earlier = network.spec and network.spec.rows
    if rows is not earlier:
        notices += (_EARLIER_ROWS_ONLY if guarded else _EARLIER_ROWS,)
    spec = Spec(
        circuit.domain,
        classes,
        circuit.targets,
        rows,
        picture=circuit.picture,
        from_data=True,
        label=circuit.readout.label,
        label_dtype=circuit.readout.label_dtype,
        notices=notices,
    )
    usual = compiler.trainer(circuit, network.report)
    given = compiler.chosen_method(with_method(replace(spec, method=usual), method, options))
    if given.name == usual.name:
        given = replace(given, options={**usual.options, **given.options})
    if network.spec and guarded:  # the rules and requires go in front again, and every claim is proved anew
        own = network.spec
        spec = replace(spec, rules=own.rules, rule_places=own.rule_places, claims=own.claims, declared=own.declared)
        trained = made(replace(spec, method=given, network=circuit))
    else:
        trained = made(replace(spec, method=given), circuit)
    facts = dict(trained.report.facts)
    if spec.task != "reals" and (guarded or "wrong_before" not in facts):  # backprop has counted them already
        facts["wrong_before"] = network.engine.mark(rows).count
    if rows is not earlier:
        facts["earlier_rows"] = "not checked"
    return replace(trained, report=replace(trained.report, facts=facts))
