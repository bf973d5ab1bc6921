"""What `plot`, `train --plot` and `explain -o` do with their arguments."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from netspec import pictures
from netspec.base.errors import NetspecError, Place
from netspec.cli.display import showing_progress, tell
from netspec.cli.outputs import spare_inputs
from netspec.cli.sources import Source
from netspec.live.tracing import small_trace
from netspec.model.spec import Spec
from netspec.network import Network


def _held_input(text: str, network: Network) -> tuple[str, float | str]:
    """The name and the value in `--at speed=3` or `--at region=east`."""
    inputs = {item.name for item in network.inputs}
    if text.rpartition("=")[0].strip() not in inputs:
        for column in network.columns:
            if column.categories and text.startswith(f"{column.name}="):
                return column.name, text.removeprefix(f"{column.name}=")
    name, _, value = text.rpartition("=")
    try:
        if name:
            return name.strip(), float(value.replace("−", "-"))
    except ValueError:
        pass
    raise NetspecError(f"expected an input and a number, as in speed=3, not {text!r}", Place("--at"))


def _axis_names(text: str, network: Network) -> list[str]:
    """The names in `--axes a,b`."""
    if any(item.name == text for item in network.inputs):  # one name, which may hold a comma
        return [text]
    return [name.strip() for name in text.split(",")] if text else []


def plot(
    source: Source,
    output: str,
    layers: bool,
    axes: str,
    at: Sequence[str],
    data: str | None,
    steps: bool = False,
    fictive: bool = False,
) -> Network:
    """Draw the picture, and return the network."""
    pictures.format_of(output)  # a bad name is refused before the work
    spare_inputs([data], [output])
    network = source.network([output])
    held = dict(_held_input(text, network) for text in at)
    spec = network.spec
    if data is not None:
        rows, classes, notices = source.rows(data, network)
        tell(notices)
        if len(classes) > len(network.classes):
            tell(["rows of classes that the network lacks are not drawn"])
            rows = rows[rows.y < len(network.classes)]
        spec = spec or Spec(network.circuit.domain, network.classes, network.targets)
        spec = replace(spec, rows=rows, from_data=True)
    with showing_progress():
        shown = replace(network, spec=spec)
        shown.plot(output, layers, axes=_axis_names(axes, network), at=held, steps=steps, fictive=fictive)
    return network


def plot_training(network: Network, again: Callable[..., Network], path: str, fictive: bool = False) -> None:
    """`again` repeats the training, with further options."""
    with showing_progress():
        trace = small_trace(network, again)
        figure = pictures.training(network.circuit, network.spec, network.report, trace, fictive)
        pictures.save(figure, path)
