"""The files that the commands write: which names are allowed, and in what format a network is written."""

from __future__ import annotations

import os
import signal
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import click

from netspec.base.errors import NetspecError, Place, listing
from netspec.base.files import STANDARD_OUTPUT, check_target
from netspec.export.formats import FORMATS

if TYPE_CHECKING:
    from netspec.network import Network

_PICTURES = (".svg", ".png", ".pdf")
_PAGES = (".html", ".htm")
# Formats that people may hope for, and that netspec does not write.
_FOREIGN = (
    *(".c", ".cc", ".cpp", ".hpp", ".ino", ".js", ".m", ".py", ".rs", ".sv", ".vhd"),
    *(".h5", ".joblib", ".keras", ".mat", ".npy", ".pb", ".pickle", ".pkl", ".pmml", ".pt", ".pth", ".tflite"),
    *(".gif", ".gv", ".jpeg", ".jpg", ".parquet", ".tsv", ".txt", ".xlsx", ".xml", ".yaml", ".yml"),
)
STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]

fictive_option = click.option(
    "--fictive",
    is_flag=True,
    help="In place of biases, show thresholds: the weights of an extra input that is always -1.",
)


def output_name(context: object, option: object, name: str | None) -> str | None:
    """click's callback for an option such as `-o`. The name is checked now, so that no long work is lost to it."""
    if name is None:
        return None
    if name == "-":
        return STANDARD_OUTPUT
    check_target(name)
    return name


def network_name(context: object, option: object, name: str | None) -> str | None:
    """The same, for the `-o` of a command that makes a network."""
    extension = Path(name or "").suffix.lower()
    if extension in _PICTURES:
        advice = "draw it with netspec plot"
    elif extension in _PAGES:
        advice = "write a web page with netspec explain"
    elif extension in _FOREIGN:
        advice = f"end the name with .npz to save the network, or with one of {listing(FORMATS, len(FORMATS))}"
    elif name == "-" and sys.stdout.isatty():
        raise NetspecError("a saved network is not text, and standard output is a terminal", help="give -o net.npz")
    else:
        return output_name(context, option, name)
    raise NetspecError(f"this command does not write {extension} files", Place(str(name)), advice)


def write_network(network: Network, name: str, fictive: bool = False) -> tuple[str, ...]:
    """Export the network if the extension names a format, and otherwise save it. Return what there is to say."""
    if chosen := FORMATS.get(Path(name).suffix.lower()):
        return network.export(name, fictive=fictive and chosen.fictive)
    network.save(name)
    return ()


def _status(file: str | TextIO) -> os.stat_result | None:
    try:
        return os.stat(file if isinstance(file, str) else file.fileno())
    except (OSError, ValueError):
        return None


def _same_file(first: str | TextIO, second: str | TextIO) -> bool:
    one = _status(first)
    other = _status(second)
    return one is not None and other is not None and os.path.samestat(one, other)


def is_standard_output(name: str | None) -> bool:
    """Whether a name is `-`, or another name for where standard output goes, such as `/dev/stdout`."""
    if name is None or _same_file(name, os.devnull):
        return False
    return name is STANDARD_OUTPUT or _same_file(name, sys.stdout)


def spare_inputs(inputs: Iterable[str | None], outputs: Iterable[str | None]) -> None:
    """Refuse to write to a file that the command reads, by name or through a redirection."""
    read = [sys.stdin if name == "-" else name for name in inputs if name]
    named = [name for name in outputs if name and name is not STANDARD_OUTPUT]
    for output in (*named, sys.stdout):
        status = _status(output)
        if status and stat.S_ISREG(status.st_mode) and any(_same_file(output, file) for file in read):
            place = Place(output if isinstance(output, str) else "standard output")
            raise NetspecError("this file is an input of the command", place, "write to another name")


@contextmanager
def removed_if_stopped(draft: Path) -> Iterator[None]:
    """While a file is being written, let SIGTERM and SIGHUP remove it before they end the process.

    At other times they have no handler, because Python would run one only after a long call into a solver.
    """

    def stop(number: int, frame: object) -> None:
        with suppress(OSError):
            draft.unlink()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    fatal = [number for number in STOP_SIGNALS if signal.getsignal(number) == signal.SIG_DFL]  # nohup ignores one
    for number in fatal:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
