"""`Explanation`: the steps of a design, and the forms in which they can be shown."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from netspec.base.errors import NetspecError, Place, counted, listing
from netspec.base.files import AnyPath, replacing
from netspec.explain import documents
from netspec.explain.layers import weight_table
from netspec.explain.step import Step
from netspec.explain.steps import design, one_point
from netspec.model.circuit import Circuit
from netspec.model.report import Report, Trace
from netspec.model.spec import Spec
from netspec.numeric.exact import Floats

STYLES = {".html": "html", ".htm": "html", ".md": "md", ".tex": "tex"}


def style_of(path: AnyPath) -> str:
    if (style := STYLES.get(Path(path).suffix.lower())) is None:
        advice = f"end the name with one of {listing(STYLES)}"
        raise NetspecError("an explanation is a web page, Markdown or LaTeX", Place(os.fspath(path)), advice)
    return style


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """A design, step by step. Print it, show it in a notebook, or `save` it."""

    steps: tuple[Step, ...]
    circuit: Circuit
    spec: Spec | None
    report: Report
    trace: Trace | None
    fictive: bool
    title: str

    @classmethod
    def of(
        cls,
        circuit: Circuit,
        spec: Spec | None,
        report: Report,
        trace: Trace | None,
        points: Iterable[Floats],
        fictive: bool,
    ) -> Explanation:
        steps = design(spec, circuit, report, fictive)
        steps += [one_point(circuit, point, report, fictive) for point in points]
        if not steps:  # a saved network holds no points, which leaves only its own numbers
            steps = design(Spec(circuit.domain, network=circuit), circuit, report, fictive)
        steps = steps or [weight_table(circuit, fictive)]
        file = spec.files[0] if spec and spec.files else ""
        title = os.path.basename(file) if file and not file.startswith("<") else "The design"
        return cls(tuple(steps), circuit, spec, report, trace, fictive, title)

    def text(self) -> str:
        return "\n\n".join(map(str, self.steps))

    def markdown(self) -> str:
        return documents.as_markdown(self.title, self._remarks() + self._failures(), self.steps)

    def latex(self) -> str:
        """A whole document, for pdflatex."""
        return documents.as_latex(self.title, self._remarks() + self._failures(), self.steps)

    def html(self) -> str:
        """A whole page, with pictures if matplotlib is installed."""
        from netspec.explain.page import page

        network = self.circuit, self.spec, self.report, self.trace
        return page(self.title, self._remarks(), self.steps, *network, self.fictive)

    def written(self, style: str) -> str:
        """As text, html, md or tex."""
        forms = {"html": self.html, "md": self.markdown, "tex": self.latex}
        return self.text() + "\n" if style == "text" else forms[style]()

    def save(self, path: AnyPath) -> None:
        """In the form that the extension names: .html, .md or .tex."""
        data = self.written(style_of(path)).encode()
        with replacing(path) as file:
            file.write(data)

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        from netspec.explain.page import steps_cell

        return steps_cell(self._remarks(), self.steps, self.circuit, self.spec, self.report, self.fictive)

    def _remarks(self) -> list[str]:
        report = self.report
        checked = ""
        if "rms_error" in report.facts:
            error = report.facts["rms_error"]
            checked = f" Its root-mean-square error on {counted(report.rows, 'row')} is {error:.4g}."
        elif report.rows:
            checked = f" It gets {report.rows - report.wrong:,} of {report.rows:,} rows right."
        return [f"This network was made by method {report.method}.{checked}"] if report.method else []

    def _failures(self) -> list[str]:
        return [line for failure in self.report.failures for line in f"Failed: {failure}".splitlines()]
