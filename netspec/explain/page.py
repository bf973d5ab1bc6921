"""An explanation as HTML: one page that needs no script and no other file, or the output of a notebook's cell."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from netspec import pictures
from netspec.base import markup
from netspec.base.errors import NetspecError, optional
from netspec.explain.step import Step, Table, as_line
from netspec.export.tables.terminal import table_cells
from netspec.model.circuit import Circuit
from netspec.model.report import Report, Trace
from netspec.model.spec import Spec

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_STYLE = """
body { max-width: 60rem; margin: 2rem auto; padding: 0 1rem; font: 1rem/1.5 system-ui, sans-serif; color: #222;
  background: white }
h1 { margin-bottom: 0; overflow-wrap: anywhere }
h2 { margin: 2rem 0 .3rem; font-size: 1.25rem; border-bottom: 1px solid #ddd }
h3 { margin: 1.2rem 0 .3rem; font-size: 1.05rem }
p { margin: .3rem 0; color: #555 }
p.failed { color: #a33b00; font-weight: bold }
pre { margin: .6rem 0; padding: .7rem 1rem; background: #f5f7fa; border-radius: 6px; overflow-x: auto;
  font-size: .9rem }
pre div { white-space: pre-wrap; overflow-wrap: anywhere; padding-left: 2em; text-indent: -2em; min-height: 1lh }
pre div.row { white-space: pre }
img { display: block; max-width: 100%; margin: 1rem auto; break-inside: avoid }
"""
_CONSTANTS = 3  # the column of a weight table that has the biases
_MOST_SVG = 600_000  # bytes; a larger drawing is lighter as pixels


def _lines(lines: Iterable[str]) -> str:
    """Long lines wrap. The rows of a table, which are told by their several wide gaps, do not."""
    divs = []
    for line in lines:
        opening = '<div class="row">' if line.strip().count("  ") > 1 else "<div>"
        divs.append(f"{opening}{markup.text(line)}</div>")
    return f"<pre>{''.join(divs)}</pre>"


def _image(figure: Figure, description: str) -> str:
    kind = "svg+xml"
    data = pictures.rendered(figure, "svg")
    if len(data) > _MOST_SVG:
        kind = "png"
        data = pictures.rendered(figure, "png")
    style = "max-width:100%;background:white;border-radius:.3em"  # its lines are dark, whatever the theme
    return f'<img alt="{description}" style="{style}" src="data:image/{kind};base64,{b64encode(data).decode()}">'


def cannot_draw() -> tuple[str, ...]:
    try:
        optional("matplotlib", "plot")
    except NetspecError as error:
        return (f"the page has no pictures, since matplotlib is not installed: {error.problems[0].help}",)
    return ()


def _answers(circuit: Circuit, spec: Spec | None, report: Report, fictive: bool) -> str:
    if pictures.has_steps(circuit, spec):
        return _image(pictures.steps(circuit, spec, method=report.method, fictive=fictive), "The design, step by step")
    return answers_image(circuit, spec, report)


def answers_image(circuit: Circuit, spec: Spec | None, report: Report) -> str:
    return _image(pictures.answers(circuit, spec, method=report.method), "What the network answers")


def _diagram(circuit: Circuit, fictive: bool) -> str:
    return _image(pictures.layers(circuit, fictive=fictive), "The layers and their weights")


def _heading(step: Step, level: int) -> str:
    tag = f"h{level + step.minor}"
    return f"<{tag}>{markup.text(step.title)}</{tag}>"


def page(
    title: str,
    remarks: Sequence[str],
    steps: Sequence[Step],
    circuit: Circuit,
    spec: Spec | None,
    report: Report,
    trace: Trace | None,
    fictive: bool,
) -> str:
    body = [f"<h1>{markup.text(title)}</h1>", *(f"<p>{markup.text(remark)}</p>" for remark in remarks)]
    for failure in report.failures:
        body.append(f'<p class="failed">Failed: {"<br>".join(map(markup.text, failure.splitlines()))}</p>')
    if not (notices := cannot_draw()):
        body.append(_answers(circuit, spec, report, fictive))
    for step in steps:
        body.append(_heading(step, 2))
        if step.intro:
            body.append(f"<p>{markup.text(step.intro)}</p>")
        if step.lines:
            body.append(_lines(step.lines))
    if not notices:
        body += ["<h2>The network</h2>", _diagram(circuit, fictive)]
        if report.history:
            training = pictures.training(circuit, spec, report, trace, fictive=fictive)
            body += ["<h2>The training</h2>", _image(training, "Each pass")]
    body += [f"<p>Note: {markup.text(notice)}</p>" for notice in notices]
    head = '<meta charset="utf-8">\n<meta name="viewport" content="width=device-width, initial-scale=1">'
    parts = ["<!DOCTYPE html>", '<html lang="en">', "<head>", head, f"<title>{markup.text(title)}</title>"]
    return "\n".join([*parts, f"<style>{_STYLE}</style>", "</head>", "<body>", *body, "</body>", "</html>\n"])


def steps_cell(
    remarks: Sequence[str], steps: Sequence[Step], circuit: Circuit, spec: Spec | None, report: Report, fictive: bool
) -> str:
    body = [*map(markup.paragraph, remarks), *(markup.preformatted(f"Failed: {text}") for text in report.failures)]
    if not cannot_draw():
        body.append(_answers(circuit, spec, report, fictive))
    for step in steps:
        body.append(_heading(step, 3))
        if step.intro:
            body.append(markup.paragraph(str(step.intro)))
        for block in filter(None, step.blocks):
            if isinstance(block, Table):
                body.append(markup.table(block.rows, right=[_CONSTANTS]))
            else:
                body.append(markup.paragraph(str(block), 1 + as_line(block).indent))
    return markup.output(*body)


def network_cell(circuit: Circuit, fictive: bool = False) -> str:
    """The diagram, if it can be drawn, and the weight table."""
    rows, _, notes = table_cells(circuit, fictive=fictive)
    diagram = "" if cannot_draw() else _diagram(circuit, fictive)
    return markup.output(diagram, markup.table(rows, right=[_CONSTANTS]), *map(markup.paragraph, notes))
