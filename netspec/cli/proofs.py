"""The commands that ask questions about networks: `check` and `diff`."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from netspec.base.errors import NetspecError, printable
from netspec.base.limits import PROOF_SECONDS
from netspec.cli.display import showing_progress, tell
from netspec.cli.sources import Source, takes_source
from netspec.compiler import defined
from netspec.model.spec import Spec
from netspec.read.dialect import DETECT

if TYPE_CHECKING:
    from netspec.analysis.proving.definition import Side
    from netspec.analysis.proving.results import Result

_seconds = click.option(
    "--seconds",
    type=click.FloatRange(0, min_open=True),
    default=PROOF_SECONDS,
    metavar="S",
    help=f"The time limit for each proof. Default: {PROOF_SECONDS}.",
)
_json = click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")


@click.command()
@takes_source("NET")
@click.argument("more", metavar="[NET]...", nargs=-1)
@click.option(
    "--assert", "assertions", metavar="TEXT", multiple=True, help="A claim to prove for every input. Repeatable."
)
@click.option("--property", "properties", metavar="FILE", multiple=True, help="A claim in a VNN-LIB file. Repeatable.")
@click.option("--against", metavar="SPEC", help="A spec whose rows, rules, expects and assertions each NET must meet.")
@_seconds
@_json
def check(
    source: Source,
    more: tuple[str, ...],
    assertions: tuple[str, ...],
    properties: tuple[str, ...],
    against: str | None,
    seconds: float,
    as_json: bool,
) -> None:
    """Prove claims about a network, or test it against a spec.

    Each result is "holds", "violated" or "unknown". The exit status is 0 only if every result is "holds".
    """
    from netspec.analysis.proving.results import Result

    if not (assertions or properties or against) and (source.saved or source.is_table):
        raise click.UsageError("say what to check: give --assert, --property or --against")
    spec = replace(source, path=against, method=None).spec() if against else None
    if spec and spec.rules:  # a circuit's file may have don't-cares that are not used
        tell(spec.notices)
    if spec and replace(source, path=str(against)).is_table:  # the options for reading a file were meant for it
        source = Source(source.path, source.method, None, (), DETECT)
    paths = source.path, *more
    found: list[tuple[str, Result]] = []
    for path in paths:
        try:
            results = _checked(replace(source, path=path), assertions, properties, spec, seconds)
        except NetspecError as error:
            if not more:
                raise
            # One bad file among many must not hide the marks of the others.
            problem = error.problems[0]
            detail = f"{problem.place or path}: {problem.message}"
            results = [Result("the file must be a network that can be checked", "violated", detail=detail)]
        found += [(path, result) for result in results]
        if not as_json:
            heading = [printable(f"{path}: {'ok' if all(results) else 'FAILED'}")] if more else []
            lines = ["  " * bool(more) + line for result in results for line in result.lines()]
            click.echo("\n".join(heading + lines))
    if more and not as_json:
        failed = {path for path, result in found if not result}
        click.echo(f"{len(set(paths) - failed):,} of {len(set(paths)):,} networks are ok")
    _finish([{"network": path, **result.as_json()} for path, result in found], as_json)


def _checked(
    source: Source, assertions: tuple[str, ...], properties: tuple[str, ...], spec: Spec | None, seconds: float
) -> list[Result]:
    """With nothing to check, a spec is checked against itself."""
    from netspec.analysis.proving.claims import prove
    from netspec.read.source import parse_claim
    from netspec.read.vnnlib import read_property

    if source.saved:
        network = source.network()
    else:  # its own assertions are proved only if they are asked for
        own = source.spec()
        only_assertions = assertions and not (properties or spec or source.method)
        if only_assertions and (results := _proved_on_formulas(own, assertions, seconds)):
            return results
        network = source.built(replace(own, claims=tuple(claim for claim in own.claims if claim.required)))
        if not (assertions or properties or spec):
            spec = replace(own, rows=own.rows[:0]) if own.from_data and own.rows else own  # no table is met in full
    claims = [parse_claim(text, network.circuit, spec=network.spec) for text in assertions]
    claims += [read_property(path, network.circuit) for path in properties]
    with showing_progress():
        marks = list(network.check(spec, seconds)) if spec else []
        return marks + [prove(network.circuit, claim, seconds) for claim in claims]


def _proved_on_formulas(spec: Spec, assertions: tuple[str, ...], seconds: float) -> list[Result] | None:
    """Without the search for gates, which can take a minute. None if the assertions need the network itself."""
    from netspec.analysis.proving.claims import prove
    from netspec.read.source import parse_spec_claim

    if (definition := defined(spec)) is None:
        return None
    try:
        claims = [parse_spec_claim(text, spec) for text in assertions]
    except NetspecError:
        if spec.kind == "BLIF":  # whose gates no assertion can name
            raise
        return None
    tell(spec.notices)
    with showing_progress():
        return [prove(definition, claim, seconds) for claim in claims]


@click.command()
@takes_source("OLD")
@click.argument("new", metavar="NEW")
@click.option(
    "--tolerance",
    type=click.FloatRange(0),
    default=0,
    metavar="T",
    help="How far a real output may move and still count as the same. Default: 0.",
)
@_seconds
@_json
def diff(source: Source, new: str, tolerance: float, seconds: float, as_json: bool) -> None:
    """Find inputs on which two networks differ.

    It shows an input for each change of class, or proves that the answers are the same for every input.
    """
    from netspec.analysis.proving.differences import differences

    # The options for reading a file are meant for whichever side is not a finished network.
    sources = [replace(source, path=path) for path in (source.path, new)]
    if not all(side.saved for side in sources):
        sources = [Source(side.path, None, None, (), DETECT) if side.saved else side for side in sources]
    before, after = map(_compared, sources)
    with showing_progress():
        result = differences(before, after, seconds, tolerance)
    if not as_json:
        click.echo(str(result))
    _finish([part.as_json() for part in result], as_json)


def _compared(source: Source) -> Side:
    if source.saved:
        return source.network().circuit
    spec = source.spec()
    if definition := defined(spec):
        tell(spec.notices)
        return definition
    return source.built(spec).circuit


def _finish(results: list[dict[str, Any]], as_json: bool) -> None:
    ok = all(result["verdict"] == "holds" for result in results)
    if as_json:
        import json

        click.echo(json.dumps({"ok": ok, "results": results}))
    if not ok:
        raise SystemExit(1)
