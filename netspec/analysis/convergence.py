"""Why a perceptron did not converge, and what would help."""

from __future__ import annotations

from netspec.analysis.separability import verdicts
from netspec.base.errors import counted, listing
from netspec.model.readout import Rule
from netspec.model.spec import Spec
from netspec.solve.inequalities import Allowance, OutOfTime
from netspec.synthesis.built import Stall


def diagnosis(spec: Spec, rule: Rule, stall: Stall) -> tuple[str, str]:
    """The separability verdict, and what to tell the user."""
    verdict, advice = _advice(spec, rule, stall)
    ending = ", after which its weights repeat" if stall.repeats else ""
    summary = f"training did not converge in {counted(stall.passes, 'pass')}{ending}; the best weights seen are kept."
    return verdict, f"{summary}\n{advice}"


def _advice(spec: Spec, rule: Rule, stall: Stall) -> tuple[str, str]:
    try:
        found = verdicts(spec, Allowance(stall.seconds))
    except OutOfTime:
        return "not decided", "To learn whether more passes can help, set diagnose = true, which may take a while."
    if refuted := {name: result for name, result in found.items() if result.verdict == "none"}:
        for_classes = "compact or hulls" if spec.from_data else "voronoi or hulls"
        better = "gates" if spec.outputs else for_classes
        why = "\n".join(
            f"The output {name} is {result.text}" if name else f"The classes are {result.text}"
            for name, result in refuted.items()
        )
        return "none", f"No single layer can get every row right. Use method {better}, or backprop.\n{why}"
    result = next(iter(found.values()))
    if result.enclosed and rule == "only":
        advice = (
            f"No plane separates {listing(result.enclosed)} from the rest, so independent units cannot converge. "
            "Units that are trained together can: leave out independent = true."
        )
    elif stall.converges_in:
        advice = (
            "The rows are separable, so more passes will do it: "
            f"with these settings it converges in {counted(stall.converges_in, 'pass')}, so raise epochs."
        )
    elif stall.learns_bias:
        advice = "The rows are separable, so more passes will do it: raise epochs."
    else:
        advice = "The rows are separable if the bias may change, so enough passes will do it once learn_bias = true."
    return result.verdict, advice
