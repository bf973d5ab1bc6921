"""Bit outputs as a spec defines them. Comparisons and assertions can use these, and need search for no gates."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from netspec.analysis.proving.lifting import Lifted, threshold
from netspec.model.circuit import Circuit
from netspec.model.conditions import Bit, Condition, HalfSpace, Logic, Missing, Part, Ramp, in_order
from netspec.model.domain import Domain, Input
from netspec.model.formulas import FALSE, TRUE, Formulas, Sum, added, indicator
from netspec.model.readout import Output, bitwise_outputs
from netspec.model.spec import Spec


@dataclass(frozen=True)
class Definition:
    """It stands where a circuit can, in a proof."""

    domain: Domain
    targets: tuple[Output, ...]
    conditions: tuple[Condition, ...]  # for each output of `bitwise`
    classes = ()

    @classmethod
    def of(cls, spec: Spec) -> Definition | None:
        """None unless formulas on bits give every output, with nothing to overrule them."""
        if spec.task != "bits" or not spec.rules or spec.rows is not None or spec.network or spec.requires:
            return None
        if any(low > high for low, high in (column.bounds for column in spec.domain.columns)):
            return None  # no row is allowed, which building the spec reports
        conditions = tuple(condition for _, condition in sorted(spec.rules, key=lambda rule: rule[0]))
        if not all(isinstance(part, Bit | Logic | HalfSpace | Ramp | Missing) for part in in_order(conditions)):
            return None
        return cls(spec.domain, spec.outputs, conditions)

    @property
    def inputs(self) -> tuple[Input, ...]:
        return self.domain.inputs

    @property
    def has_words(self) -> bool:
        return any(self.domain.widths) or any(target.width for target in self.targets)

    @property
    def bitwise(self) -> Definition:
        return replace(self, domain=self.domain.bitwise, targets=bitwise_outputs(self.targets))

    def lifted(self, formulas: Formulas, inputs: Sequence[Sum]) -> Lifted:
        """Every operator keeps a node of its own, since a network is likely to have a gate for it."""
        literals: dict[Part, int] = {}
        sums: dict[Part | int, Sum] = dict(enumerate(inputs))

        def total(part: HalfSpace | Ramp) -> Sum:
            terms = [(factor, sums[term]) for term, factor in part.coefficients.items()]
            return added([*terms, (part.constant, {TRUE: 1})])

        for part in in_order(self.conditions):
            match part:
                case Ramp():
                    sums[part] = formulas.value("relu", total(part))
                    continue
                case Bit():
                    literals[part] = formulas.positive(added([(2, inputs[part.input]), (-1, {TRUE: 1})]), False)
                case HalfSpace():
                    literals[part] = threshold(formulas, total(part), part.strict)
                case Logic(operator="not"):
                    literals[part] = ~literals[part.terms[0]]
                case Logic(operator="xor"):
                    literals[part] = formulas.xor([literals[term] for term in part.terms] or [FALSE])
                case Logic():
                    literals[part] = formulas.gate(part.operator, [literals[term] for term in part.terms])
                case _:  # no column has gaps
                    literals[part] = FALSE
            sums[part] = indicator(literals[part])
        return Lifted({}, {target.name: sums[root] for target, root in zip(self.targets, self.conditions, strict=True)})


Side = Circuit | Definition
