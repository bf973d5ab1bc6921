"""The commands. Results go to standard output; status 1 is a failed check, and 2 is bad input."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import click
import numpy as np

from netspec.base.errors import NetspecError
from netspec.base.files import replacing
from netspec.base.limits import RADIUS_SECONDS
from netspec.cli import lsp, play, proofs
from netspec.cli.display import showing_progress, tell
from netspec.cli.explanation import explain
from netspec.cli.outputs import (
    fictive_option,
    is_standard_output,
    network_name,
    output_name,
    spare_inputs,
    write_network,
)
from netspec.cli.sources import Source, finish, takes_source
from netspec.export.formats import FORMATS, PRECISIONS
from netspec.live import summary
from netspec.model.footprint import TARGETS
from netspec.network import Network


@contextmanager
def _exit_statuses() -> Iterator[None]:
    """End with the documented status, and with no traceback. click's own status would be 1."""
    try:
        yield
        sys.stdout.flush()
    except NetspecError as error:
        click.echo(str(error), err=True)
        raise SystemExit(2) from None
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    except BrokenPipeError:
        raise SystemExit(141) from None


class _Commands(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _exit_statuses():  # --help and --version print from here
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _exit_statuses():
            return super().invoke(ctx)


_network_output = click.option(
    "-o",
    "--output",
    metavar="FILE",
    callback=network_name,
    help="Save the network, as in net.npz; or export it, as in net.onnx or net.h.",
)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="netspec-compiler")
def main() -> None:
    """Build small neural networks that you can read, prove and export.

    In the commands, SOURCE is a data file such as a CSV table, or a spec: a .ns or .yaml file that says what the
    network must do. NET is a saved network, or a SOURCE, which is then compiled first.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


@main.command("compile")
@takes_source("SOURCE")
@_network_output
@click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")
@fictive_option
def compile_command(source: Source, output: str | None, as_json: bool, fictive: bool) -> None:
    """Build a network, check it, and print its weights.

    SOURCE is a spec (.ns, .yaml), or a data file such as a CSV table with the class in its last column.
    """
    _share_standard_output({"--json": as_json, "-o": is_standard_output(output)})
    _present(source.compiled([output]), output, as_json, fictive)


def _share_standard_output(wanted_by: dict[str, bool]) -> None:
    """Refuse two options that would both write to standard output."""
    options = [option for option, wants in wanted_by.items() if wants]
    if len(options) > 1:
        raise click.UsageError(f"{options[0]} and {options[1]} both need standard output")


def _present(network: Network, output: str | None, as_json: bool, fictive: bool, stdout_taken: bool = False) -> None:
    """Write a new network, and print its summary. That goes to standard error if standard output holds data."""
    stdout_taken = stdout_taken or is_standard_output(output)
    with showing_progress():
        remarks = write_network(network, output, fictive) if output else ()
    if as_json:
        import json

        click.echo(json.dumps(summary.as_json(network)))
    else:
        click.echo(f"{summary.as_text(network)}\n\n{network.table(fictive=fictive)}", err=stdout_taken)
    if remarks:
        click.echo("\n" + "\n".join(remarks), err=stdout_taken or as_json)
    finish(network)


@main.command()
@takes_source("NET")
@click.argument("data", required=False)
@click.option("--trace", is_flag=True, help="Print every step, in exact decimals.")
@click.option(
    "--format",
    "style",
    type=click.Choice(["text", "csv", "md", "tex"]),
    help="The format of the trace. It implies --trace.",
)
@_network_output
@click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")
@click.option(
    "--plot",
    metavar="FILE",
    callback=output_name,
    help="Draw the mistakes or the loss of each pass, and with two inputs, how the boundary moves.",
)
@fictive_option
def train(
    source: Source,
    data: str | None,
    trace: bool,
    style: str | None,
    output: str | None,
    as_json: bool,
    plot: str | None,
    fictive: bool,
) -> None:
    """Train a spec's network, or train any network on DATA."""
    from netspec.cli.training import trained

    trace = trace or style is not None
    style = style or "text"
    _share_standard_output({"--json": as_json, "--trace": trace, "-o": is_standard_output(output)})
    network = trained(source, data, trace, output, plot, fictive)
    if network.trace and not as_json:  # the spec itself may ask for a trace
        from netspec.export.tables.trace_table import STYLES

        lines = list(STYLES[style](network.trace.shown(fictive=fictive)))
        if style == "text":
            lines.append("")  # before the summary
        click.echo("\n".join(lines), err=is_standard_output(output))
    _present(network, output, as_json, fictive, stdout_taken=style != "text")


@main.command()
@takes_source("NET")
@click.argument("data", required=False)
@click.option(
    "--point", "points", metavar="X,Y", multiple=True, help="One row to answer, in place of DATA. Repeatable."
)
@click.option("-o", "--output", metavar="FILE", callback=output_name, help="Write the CSV here.")
@click.option("--probabilities", is_flag=True, help="Add the probability of each class.")
@click.option("--why", is_flag=True, help="Add the reason for each answer: a rule, or the columns that decided it.")
@click.option("--radius", is_flag=True, help="Add how far each row can move before its class changes.")
@click.option(
    "--norm",
    type=click.Choice(["linf", "l2"]),
    help="Measure the radius as the largest move in any one column (linf, the default), or in a straight line (l2).",
)
@click.option(
    "--seconds",
    type=click.FloatRange(0, min_open=True),
    metavar="S",
    help=f"The time limit for each radius. Default: {RADIUS_SECONDS}.",
)
@click.option("--keep", metavar="COLUMN", multiple=True, help="Copy this column of DATA, such as an ID. Repeatable.")
@click.option("--raw", is_flag=True, help="Put no apostrophe before text that a spreadsheet would run as a formula.")
def run(
    source: Source,
    data: str | None,
    points: tuple[str, ...],
    output: str | None,
    probabilities: bool,
    why: bool,
    radius: bool,
    norm: str | None,
    seconds: float | None,
    keep: tuple[str, ...],
    raw: bool,
) -> None:
    """Print the network's answer for each row, as CSV.

    DATA is a data file, or - for standard input.
    """
    from netspec.cli.answers import Extras, read_point, write_answers
    from netspec.read.data import Batch

    if (data is None) == (not points):
        raise click.UsageError("give either DATA or --point")
    if keep and points:
        raise click.UsageError("--keep copies a column of DATA, so it cannot go with --point")
    if (norm or seconds) and not radius:
        raise click.UsageError(f"{'--norm' if norm else '--seconds'} is for a radius, so it needs --radius")
    extras = Extras(probabilities, why, (norm or "linf") if radius else None, seconds)
    spare_inputs([data], [output])
    network = source.network([output])
    if data is None:
        x = np.vstack([read_point(text, network) for text in points])
        batches: Iterable[Batch] = [Batch(x, np.zeros(len(x), int), ())]
    else:
        # Once glibc has freed a piece this large, it reuses the parser's buffers instead of asking the system for
        # fresh pages at each block, which takes a twentieth of the time.
        np.empty(30 << 20, np.uint8)
        batches = source.batches(data, network, keep)
    with (
        replacing(output) if output else nullcontext(sys.stdout.buffer) as file,
        nullcontext() if file.isatty() else showing_progress(),
    ):
        notices = write_answers(network, batches, file, extras, raw)
    tell(notices)
    finish(network)


@main.command("eval")
@takes_source("SOURCE", method=False)
@click.option(
    "--method",
    "methods",
    metavar="M",
    multiple=True,
    help="How to build the network, written as in a spec. Repeat it to compare methods.",
)
@click.option("--test", metavar="FILE", help="Labelled rows to test on. SOURCE may then be a saved network.")
@click.option("--folds", type=click.IntRange(2), metavar="N", help="Cross-validate, in N folds. Default: 5.")
@click.option("--seed", type=click.IntRange(0), metavar="N", help="The seed that shuffles rows into folds. Default: 0.")
@click.option(
    "--group",
    metavar="COLUMN",
    help="Keep rows that share a value in this column in one fold. The network does not read the column.",
)
@click.option("--ordered", is_flag=True, help="The rows are in time order: train only on earlier rows.")
@click.option("--min-accuracy", metavar="A", help="Exit with 1 below this accuracy, as in 0.95 or 95%.")
@click.option("--sweep", is_flag=True, help="Measure accuracy at several sizes of network.")
@click.option("--plot", metavar="FILE", callback=output_name, help="Draw the sweep in this .svg, .png or .pdf file.")
@click.option("--precision", type=click.Choice(PRECISIONS), help="Measure the C that export writes at this precision.")
@click.option("--check", metavar="DATA", help="With --precision: the rows that you would give to export --check.")
@click.option("--jobs", type=int, metavar="N", help="Run the fits in N processes. -1: one for each core.")
@click.option("--scheduler", metavar="ADDRESS", help="Run the fits on the Dask cluster that has this scheduler.")
@click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")
def eval_command(source: Source, as_json: bool, **options: Any) -> None:
    """Measure accuracy on unseen rows, size and time."""
    from netspec.cli import comparison, evaluation

    request = evaluation.Request(**options)
    found = evaluation.compare(source, request)
    click.echo(comparison.as_json(found) if as_json else comparison.as_text(found))
    if request.plot is not None:
        comparison.plot_sweep(found, request.plot)
    evaluation.finish(found)


@main.command("plot")
@takes_source("NET")
@click.option(
    "-o", "--output", metavar="FILE", callback=output_name, required=True, help="The .svg, .png or .pdf file to write."
)
@click.option("--network", "layers", is_flag=True, help="Draw the layers and their weights.")
@click.option("--axes", metavar="A,B", default="", help="The inputs to use as axes. By default, netspec chooses.")
@click.option(
    "--at", metavar="NAME=VALUE", multiple=True, help="The value of an input that is not an axis. Repeatable."
)
@click.option("--data", metavar="FILE", help="Labelled rows to draw, in place of the spec's.")
@click.option("--steps", is_flag=True, help="Draw the design as steps: points, hulls, cells, clusters and network.")
@fictive_option
def plot_command(
    source: Source,
    output: str,
    layers: bool,
    axes: str,
    at: tuple[str, ...],
    data: str | None,
    steps: bool,
    fictive: bool,
) -> None:
    """Draw a network's answers, its layers or its design."""
    from netspec.cli.pictures import plot

    if layers and (axes or at or data):
        raise click.UsageError("--network draws no inputs, so it takes none of --axes, --at and --data")
    finish(plot(source, output, layers, axes, at, data, steps=steps, fictive=fictive))


@main.command()
@takes_source("NET")
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    callback=output_name,
    required=True,
    help=f"The file to write. Its extension chooses the format: {' '.join(FORMATS)}",
)
@click.option(
    "--precision",
    type=click.Choice(PRECISIONS),
    default="float64",
    help="The number type. ONNX and C take float64 (the default) and float32. C and Verilog take int and int8.",
)
@click.option(
    "--check",
    metavar="DATA",
    help="A data file of more rows on which to compare the ONNX, C or Verilog with netspec's answers.",
)
@click.option(
    "--max-bytes",
    type=click.IntRange(0),
    metavar="N",
    help="Fail if the weight tables take more than N bytes. For int8, the code counts too.",
)
@click.option(
    "--target", type=click.Choice(list(TARGETS)), help="For C: the chip for which to print flash, RAM and cycles."
)
@click.option("--testbench", metavar="FILE", callback=output_name, help="For Verilog: also write a test bench here.")
@fictive_option
def export(
    source: Source, output: str, precision: str, check: str | None, testbench: str | None, **options: Any
) -> None:
    """Write a network in another format, such as C or ONNX.

    The other formats are weight tables, graphs, a spec, BLIF and Verilog.
    """
    spare_inputs([check], [output, testbench])
    network = source.network([output, testbench])
    with showing_progress():
        remarks = network.export(output, precision, check=source.points(check, network), testbench=testbench, **options)
    for line in remarks:
        click.echo(line, err=is_standard_output(testbench))
    finish(network)


main.add_command(explain)
main.add_command(proofs.check)
main.add_command(proofs.diff)
main.add_command(play.play)
main.add_command(lsp.lsp)
