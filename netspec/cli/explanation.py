"""The command `explain`."""

from __future__ import annotations

import os
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from netspec.base.files import STANDARD_OUTPUT, replacing
from netspec.cli.display import showing_progress, tell
from netspec.cli.outputs import fictive_option, output_name
from netspec.cli.sources import Source, finish, takes_source


@click.command()
@takes_source("NET")
@click.option("--point", "points", metavar="X,Y", multiple=True, help="Work through the network for this input.")
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    callback=output_name,
    help="Write the explanation to this .html (with pictures), .md or .tex file.",
)
@click.option(
    "--format", "style", type=click.Choice(["text", "md", "tex", "html"]), help="The format of standard output."
)
@fictive_option
def explain(source: Source, points: tuple[str, ...], output: str | None, style: str | None, fictive: bool) -> None:
    """Explain how a network was built, step by step.

    For a network that was learned from a table, show which columns matter and the rules that it found.
    """
    from netspec import api
    from netspec.cli.answers import read_point
    from netspec.explain.explanation import Explanation, style_of

    if output and output is not STANDARD_OUTPUT:
        if style not in (None, style_of(output)):
            raise click.UsageError(f"--format {style} does not match a name that ends in {Path(output).suffix}")
        style = style_of(output)
    style = style or ("html" if output else "text")
    network = source.network([output])
    rows = [read_point(text, network)[0] for text in points]
    notices: tuple[str, ...] = ()
    with showing_progress():
        explanation = Explanation.of(network.circuit, network.spec, network.report, network.trace, rows, fictive)
        explanation = replace(explanation, title=os.path.basename(source.path))
        if style == "html":
            from netspec.explain.page import cannot_draw
            from netspec.live.tracing import small_trace

            notices = cannot_draw()
            if network.spec:
                explanation = replace(explanation, trace=small_trace(network, partial(api.compile, network.spec)))
        text = explanation.written(style)
    if output:
        with replacing(output) as file:
            file.write(text.encode())
    else:
        click.echo(text, nl=False)
    tell(notices)
    finish(network)
