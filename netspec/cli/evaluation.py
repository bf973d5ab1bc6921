"""What `eval` does with its arguments."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal, InvalidOperation
from functools import partial
from typing import Any, NamedTuple

import click

from netspec import api, compiler, pictures
from netspec.analysis import evaluation, sweep
from netspec.analysis.evaluation import Run
from netspec.analysis.scores import scores
from netspec.base.errors import NetspecError, Place, counted, listing
from netspec.cli.backends import chosen_backend
from netspec.cli.comparison import Comparison, Curve, Result
from netspec.cli.display import showing_progress, tell
from netspec.cli.outputs import spare_inputs
from netspec.cli.sources import Source
from netspec.compiler import with_method
from netspec.export.formats import options_for
from netspec.model.domain import Column, Domain
from netspec.model.readout import Label, Output
from netspec.model.report import Report
from netspec.model.spec import Rows, Spec
from netspec.network import Network
from netspec.read.source import parse_method
from netspec.runtime.engine import Engine
from netspec.synthesis.methods import check_method


@dataclass(frozen=True)
class Request:
    """The options of `eval`. None is an option that was not given."""

    methods: tuple[str, ...]
    test: str | None
    folds: int | None
    seed: int | None
    group: str | None
    ordered: bool
    min_accuracy: str | None
    sweep: bool
    plot: str | None
    precision: str | None = None
    check: str | None = None
    jobs: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        for_folds = {
            "--folds": self.folds,
            "--seed": self.seed,
            "--group": self.group,
            "--ordered": self.ordered or None,
        }
        given = [name for name, value in for_folds.items() if value is not None]
        if self.test is not None and given:
            raise click.UsageError(f"--test makes no folds, so it cannot go with {given[0]}")
        if self.ordered and self.group is not None:
            raise click.UsageError("--group and --ordered are two ways to make the folds: give one of them")
        if self.ordered and self.seed is not None:
            raise click.UsageError("--ordered shuffles nothing, so it cannot go with --seed")
        if self.check is not None and (self.precision is None or self.test is None):
            raise click.UsageError("--check gives rows to an export, so it needs --precision and --test")
        if self.plot is not None and not self.sweep:
            raise click.UsageError("--plot draws a sweep, so it needs --sweep")
        if self.jobs is not None and self.scheduler is not None:
            raise click.UsageError("--scheduler uses every worker of the cluster, so it cannot go with --jobs")
        if self.jobs == 0:
            raise click.UsageError("--jobs takes a number of processes, or -1 for one on each core")


def compare(source: Source, request: Request) -> Comparison:
    least = None if request.min_accuracy is None else _accuracy(request.min_accuracy)
    if request.plot is not None:
        pictures.format_of(request.plot)  # a bad name is refused before the work
        spare_inputs([request.test], [request.plot])
    subjects: list[Spec | Network]
    if source.saved:
        network = _saved_network(source, request)
        subjects = [network]
        spec = Spec(network.circuit.domain, network.classes, network.targets, label=network.circuit.readout.label)
        names = [network.report.method or "network"]
    else:
        specs = _specs(source, request)
        subjects = [*specs]
        spec = specs[0]
        names = list(request.methods) or [compiler.chosen_method(spec).name]
    if least is not None and any(output.type == "real" for output in spec.outputs):
        raise NetspecError("real outputs have an error, and no accuracy", Place("--min-accuracy"), "leave it out")
    tell(spec.notices)

    labels = spec.classes
    build = partial(_built, source, request)
    measure: Callable[[Any], list[Run]]  # it takes a spec or, with a test file, a network too
    if request.test is None:
        measure = _cross_validation(build, spec, request)
    else:
        rows, labels = _test_rows(source, request.test, spec, subjects)
        measure = partial(evaluation.hold_out, build, test=rows)

    curves = []
    results = []
    with chosen_backend(request.jobs, request.scheduler), showing_progress():
        for name, subject in zip(names, subjects, strict=True):
            if request.sweep and isinstance(subject, Spec):
                curves.append(_curve(subject, measure, labels))
                results += curves[-1].results
            else:
                runs = measure(subject if isinstance(subject, Spec) else build(subject))
                results.append(_result(name, runs, labels, spec.outputs))
    found = Comparison(results, curves, labels, len(spec.classes), request.test, request.group, request.ordered, least)
    tell(_notices(found, None if source.saved else spec))
    return found


class _Exported(NamedTuple):
    engine: Engine
    report: Report


def _built(source: Source, request: Request, subject: Spec | Network) -> evaluation.Finished:
    """The network; with a precision, as its export would answer."""
    network = api.compile(subject) if isinstance(subject, Spec) else subject
    if request.precision is None:
        return network
    from netspec.export.code.exported import ExportedEngine

    check = source.points(request.check, network)
    options = options_for(network.circuit, network.report, request.precision, network.check_points(check))
    return _Exported(ExportedEngine(network.circuit, options), network.report)


def finish(found: Comparison) -> None:
    """Exit with 1 if a method is less accurate than was asked."""
    short = list(filter(found.falls_short, found.results))
    for result in short:
        assert found.min_accuracy is not None
        accuracy = result.scores["accuracy"]
        digits = next((n for n in range(2, 12) if round(accuracy, n + 2) < found.min_accuracy), 14)
        least = f"{100 * found.min_accuracy:.12g}%"
        tell([f"{result.method} has an accuracy of {accuracy:.{digits}%}, below --min-accuracy {least}"], "failed: ")
    if short:
        raise SystemExit(1)


def _accuracy(text: str) -> float:
    number = text.strip().removesuffix("%")
    whole = 1 if number == text.strip() else 100
    try:
        if 0 <= Decimal(number) <= whole:
            return float(Decimal(number) / whole)
    except InvalidOperation:
        pass
    message = f"expected a share from 0 to 1 or a percentage, not {text!r}"
    raise NetspecError(message, Place("--min-accuracy"), "write it as 0.95 or 95%")


def _saved_network(source: Source, request: Request) -> Network:
    if request.sweep:
        raise NetspecError("a saved network has one size", Place(source.path), "give its spec or data to --sweep")
    if request.test is None:
        raise NetspecError("a saved network holds no rows", Place(source.path), "give some with --test FILE")
    return replace(source, method=next(iter(request.methods), None), weight=None).network()


def _specs(source: Source, request: Request) -> list[Spec]:
    """One for each method, all with the same rows and columns. Each method is checked before any of them runs."""
    spec = replace(source, group=request.group).spec([request.plot])
    if request.group is not None and (spec.rows is None or spec.rows.groups is None):
        advice = 'it works on a data file, or on a spec that has one: data "rows.csv"'
        raise NetspecError("--group names a column of a data table, and this has none", Place(source.path), advice)
    specs = [with_method(spec, method, {}, "--method") for method in request.methods] or [spec]
    if problems := [problem for each in specs if each.method for problem in check_method(each.method)]:
        raise NetspecError(problems)
    if request.sweep:
        for each in specs:
            sweep.size_option(compiler.chosen_method(each))
    specs = [replace(each, claims=each.requires) for each in specs]  # an assert changes no answer
    needing_complete_rows = [compiler.prepared(each) for each in specs if not compiler.takes_columns(each)]
    if needing_complete_rows:
        return [replace(needing_complete_rows[0], method=each.method) for each in specs]
    return specs


def _cross_validation(build: evaluation.Build, spec: Spec, request: Request) -> Callable[[Any], list[Run]]:
    count = request.folds or evaluation.FOLDS
    if request.ordered:
        folds = evaluation.ordered_folds(spec, count)
    elif request.group is not None:
        folds = evaluation.grouped_folds(spec, request.folds, request.seed or 0)
    else:
        folds = evaluation.stratified_folds(spec, count, request.seed or 0)
    if spec.rows is not None and spec.rows.weights is not None and not spec.rows.weights[folds >= 0].any():
        raise NetspecError("every row that would be tested has a weight of zero", help="give later rows a weight")
    tell(evaluation.fold_notices(spec, folds, count, request.ordered))
    return partial(evaluation.cross_validate, build, folds=folds, ordered=request.ordered)


def _test_rows(
    source: Source, test: str, spec: Spec, subjects: Sequence[Spec | Network]
) -> tuple[Rows, tuple[Label, ...]]:
    """The rows of the test file; and the classes, followed by the labels that only that file has."""
    if all(map(_takes_any_row, subjects)):  # the reader leaves out the rows that its domain refuses
        spec = replace(spec, domain=Domain(tuple(map(_opened, spec.domain.columns))))
    weight = source.weight if source.saved else spec.weight
    with showing_progress():
        rows, labels, notices = source.rows(test, spec, weight)
    tell(f"{test}: {notice}" for notice in notices)
    if weight is not None and rows.weights is None:
        if source.saved:
            raise NetspecError(f"there is no column {weight} to take weights from", Place(test), "leave out --weight")
        tell([f"{test} has no column {weight}, so its rows all count the same"])
    if new := labels[len(spec.classes) :]:
        tell([f"only the test file has {listing(new)}, so those rows are wrong"])
    return rows, labels


def _opened(column: Column) -> Column:
    """The column with gaps and new categories allowed."""
    return replace(column, gaps=True, fill=column.bounds[0], others=bool(column.categories))


def _takes_any_row(subject: Spec | Network) -> bool:
    return (compiler.chosen_method(subject).name if isinstance(subject, Spec) else subject.report.method) == "auto"


def _result(method: str, runs: list[Run], labels: Sequence[Label], outputs: Sequence[Output]) -> Result:
    return Result(method, runs, scores(runs, labels, outputs))


def _curve(spec: Spec, measure: Callable[[Spec], list[Run]], labels: Sequence[Label]) -> Curve:
    method = compiler.chosen_method(spec)
    option = sweep.size_option(method)
    sizes = sweep.sweep(method, len(spec.classes), lambda text: measure(with_method(spec, text, {}, "--method")))
    settings = [str(parse_method(text).options.get(option, "no limit")) for text, _ in sizes]
    return Curve(method.name, option, settings, [_result(text, runs, labels, spec.outputs) for text, runs in sizes])


def _notices(found: Comparison, built_from: Spec | None) -> list[str]:
    """What to know about each method's networks. In a sweep, the sizes of one method share their notices."""
    named = [(curve.method, result) for curve in found.curves for result in curve.results]
    notices = []
    for name, result in named or [(result.method, result) for result in found.results]:
        notices += [f"{name}: {notice}" for notice in _row_notices(result)]
        if built_from is None:
            continue
        notices += [f"{name}: {notice}" for notice in result.runs[0].report.notices if notice not in built_from.notices]
        failed = [run.report for run in result.runs if not run.report.ok]
        if failed and not found.curves:
            where = f" in {len(failed)} of {len(result.runs)} folds, the first time" if found.test is None else ""
            notices.append(f"{name} failed its own check{where}: " + "\n".join(failed[0].failures))
    for curve in found.curves:
        if failing := [result.method for result in curve.results if not result.scores["ok"]]:
            notices.append(f"these failed their own check, so compile may exit with 1 for them: {listing(failing)}")
        if len({result.scores["weights"] for result in curve.results}) == 1:
            notices.append(f"{curve.method}: {curve.option} does not change the size of the network for these rows")
    return list(dict.fromkeys(notices))


def _row_notices(result: Result) -> list[str]:
    notices = []
    for column, count in result.scores["refused_gaps"].items():
        rows = f"{counted(count, 'row')} with a missing value in {column}, where the training rows had none"
        notices.append(f"no answer for {rows}; auto(gaps=true) answers such rows")
    for column, count in result.scores["new_categories"].items():
        rows = f"{counted(count, 'row')} with a category of {column} that the training rows lacked"
        if result.runs[0].report.method == "auto":
            notices.append(f"{rows}, which was read as none of the known ones")
        else:
            notices.append(f"no answer for {rows}")
    return notices
