"""Opening and replacing files. A name is always a local path: libraries only ever get open files."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from netspec.base.errors import NetspecError, Place, Problem

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

AnyPath = str | os.PathLike[str]
_FOR_A_FOLDER = "name one file; for data in several files, read them in Python and call netspec.fit"

_MOST_LINKS = 40  # symbolic links in a row, as on Linux


class _StandardOutput(str):
    """A type of its own, so that a library user's "-" is never this very object."""


# What `-o -` means on the command line. Any other "-" is an ordinary file name.
STANDARD_OUTPUT = _StandardOutput("-")

# This is entered for as long as a half-written file exists. The command line sets it, to remove that file on SIGTERM.
draft_guard: ContextVar[Callable[[Path], AbstractContextManager[object]]] = ContextVar("guard", default=nullcontext)


def cache_folder() -> Path:
    """Where netspec keeps what it can make or fetch again. It may not exist yet."""
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "netspec")


def shipped_folder(name: str) -> Path:
    """A folder that comes with netspec. A wheel holds it inside the package, and a clone beside it."""
    package = Path(__file__).parents[1]
    return package / name if (package / name).is_dir() else package.parent / name


def open_input(path: AnyPath) -> BinaryIO:
    try:
        return open(path, "rb")
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        advice = _FOR_A_FOLDER if os.path.isdir(path) else ""
        raise NetspecError(f"cannot read this file: {reason}", Place(os.fspath(path)), advice) from error


def undecodable(path: AnyPath, encoding: str | None) -> NetspecError:
    message = f"this file is not {encoding or 'UTF-8'} text"
    by_option = "name its encoding, as in --encoding cp1252 or --encoding utf-16"
    return NetspecError([Problem(message, Place(os.fspath(path)), "save it as UTF-8", by_option=by_option)])


def read_text(path: AnyPath, encoding: str | None = None) -> str:
    """A whole file, with every kind of line ending as a line feed."""
    with open_input(path) as file:
        try:
            with io.TextIOWrapper(file, encoding or "utf-8-sig") as text:
                return text.read()
        except (UnicodeError, LookupError) as error:
            raise undecodable(path, encoding) from error


class Descriptor(io.RawIOBase):
    """A file that was opened for this process, such as its standard output. Closing this leaves that file open.

    It cannot seek, because a file that was opened to append would put every write at its end regardless.
    """

    def __init__(self, number: int) -> None:
        self._number = number

    def fileno(self) -> int:
        return self._number

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return os.isatty(self._number)

    def write(self, data: ReadableBuffer) -> int:
        """Write all of it. The system takes only a part when a disk fills up, and reports why at the next call."""
        whole = memoryview(data).cast("B")
        done = 0
        while done < len(whole):
            done += os.write(self._number, whole[done:])
        return done


def _descriptor_number(path: AnyPath) -> int | None:
    """1 for `/dev/stdout`, 3 for `/dev/fd/3`, and None for a name that does not stand for an open file."""
    name = os.fspath(path)
    for _ in range(_MOST_LINKS):
        folder, last = os.path.split(name)
        if last.isdecimal() and os.path.realpath(folder) == os.path.realpath("/dev/fd"):
            return int(last) if os.path.lexists(name) else None
        if not os.path.islink(name):
            break
        name = os.path.join(folder, os.readlink(name))
    return None


def check_target(path: AnyPath) -> None:
    """Refuse a name under which no file can be written."""
    name = os.fspath(path)
    folder, last = os.path.split(name)
    if not name:
        raise NetspecError("the name of the file to write is empty")
    if "\0" in name:
        raise NetspecError("cannot write this file: its name holds a null character", Place(name))
    if last in ("", ".", "..") or os.path.isdir(name):
        raise NetspecError("cannot write this file: it is the name of a folder", Place(name), "add a file name")
    if not os.path.isdir(folder or "."):
        raise NetspecError(f"cannot write this file: there is no folder {folder}", Place(name))


@contextmanager
def replacing(path: AnyPath) -> Iterator[BinaryIO]:
    """Open a file for writing. An ordinary file keeps its old content until all of the new content is written."""
    if path is STANDARD_OUTPUT:
        yield sys.stdout.buffer
        return
    check_target(path)
    try:
        with _opened(path) as file:
            yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise NetspecError(f"cannot write this file: {error.strerror}", Place(os.fspath(path))) from error


def _opened(path: AnyPath) -> AbstractContextManager[BinaryIO]:
    if (number := _descriptor_number(path)) is not None:  # opening it anew would empty a file that `>>` appends to
        return io.BufferedWriter(Descriptor(number))
    if os.path.exists(path) and not os.path.isfile(path):  # a device or a pipe must stay one
        return open(path, "wb")
    return _drafting(Path(os.path.realpath(path)))


@contextmanager
def _drafting(target: Path) -> Iterator[BinaryIO]:
    """Write a hidden draft beside the target, and rename it once it is whole."""
    draft = target.with_name(f".netspec-{os.urandom(6).hex()}.tmp")
    with draft_guard.get()(draft):
        try:
            with open(draft, "xb") as file:
                if target.exists():
                    draft.chmod(target.stat().st_mode)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
