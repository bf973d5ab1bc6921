"""Where the static site's Python comes from: two pinned files, fetched by the user's own npm and pip."""

from __future__ import annotations

import hashlib
import importlib.util
import logging
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from netspec.base.errors import NetspecError
from netspec.base.files import cache_folder, replacing

PYODIDE_VERSION = "314.0.8"
NUMPY_VERSION = "2.6.0"
# They follow from the version of Pyodide.
_PYTHON = "3.14"
_PLATFORM = "pyemscripten_2026_0_wasm32"


class Source(NamedTuple):
    file: str
    sha256: str
    client: str
    arguments: tuple[str, ...]  # with which the client puts the file in its working folder

    @property
    def path(self) -> Path:
        return folder() / self.file


PYODIDE = Source(
    f"pyodide-{PYODIDE_VERSION}.tgz",
    "9a52704e0ae5b07aaacb8e4fed9f1658e8024694a078695ea45ac79dee4cefcb",
    "npm",
    ("pack", f"pyodide@{PYODIDE_VERSION}", "--ignore-scripts"),
)
NUMPY = Source(
    f"numpy-{NUMPY_VERSION}-cp314-cp314-{_PLATFORM}.whl",
    "25d2d483a1f15de63ea4a840f2ba0995bcf6e752a51394d67d3460632022a7fc",
    "pip",
    ("download", f"numpy=={NUMPY_VERSION}", "--no-deps", f"--platform={_PLATFORM}", f"--python-version={_PYTHON}"),
)


def folder() -> Path:
    return cache_folder() / "site"


def at_hand() -> bool:
    """Whether a site can be written without fetching anything."""
    return all(source.path.is_file() for source in (PYODIDE, NUMPY))


def content(source: Source) -> bytes:
    """From the cache, or else fetched into it. Either way its hash is checked."""
    if source.path.is_file() and _is_whole(cached := source.path.read_bytes(), source):
        return cached
    fetched = _fetch(source)
    if not _is_whole(fetched, source):
        raise _failure(source, f"the file that {source.client} fetched does not have the expected SHA-256 hash")
    keep(source.file, fetched)
    return fetched


def keep(name: str, data: bytes) -> None:
    """Put a file in the cache, if that can be written."""
    try:
        cache_folder().mkdir(0o700, parents=True, exist_ok=True)
        folder().mkdir(exist_ok=True)
        with replacing(folder() / name) as file:
            file.write(data)
    except (OSError, NetspecError):
        logging.getLogger("netspec").warning("note: cannot keep %s in %s for the next time", name, folder())


def _is_whole(data: bytes, source: Source) -> bool:
    return hashlib.sha256(data).hexdigest() == source.sha256


def _fetch(source: Source) -> bytes:
    if source.client == "pip" and importlib.util.find_spec("pip"):
        client = [sys.executable, "-m", "pip"]
    elif program := shutil.which(source.client):
        client = [program]
    else:
        origin = ", which comes with Node.js," if source.client == "npm" else ""
        raise _failure(source, f"{source.client}{origin} is not installed")
    logging.getLogger("netspec").warning("note: fetching %s with %s; later runs reuse it", source.file, source.client)
    with tempfile.TemporaryDirectory() as scratch:
        if complaint := run([*client, *source.arguments], Path(scratch)):
            raise _failure(source, f"{source.client} failed: {complaint}")
        if not (fetched := Path(scratch, source.file)).is_file():
            raise _failure(source, f"{source.client} did not fetch it")
        return fetched.read_bytes()


def run(command: list[str], where: Path, seconds: float | None = None) -> str:
    """Nothing if the program succeeds, and otherwise the gist of its complaint."""
    try:
        done = subprocess.run(
            command, cwd=where, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=seconds
        )
    except subprocess.TimeoutExpired:
        return f"it took over {seconds} s"
    except OSError as error:
        return str(error)
    if not done.returncode:
        return ""
    lines = [line.strip()[:200] for line in done.stderr.splitlines() if line.strip()]
    errors = [line for line in lines if "error" in line.lower()]
    return "; ".join(errors[:2] or lines[-2:]) or f"it exited with {done.returncode}"


def _failure(source: Source, reason: str) -> NetspecError:
    command = " ".join([source.client, *source.arguments])
    advice = f"you can also run `{command}` on any computer, and put the file in {folder()}"
    return NetspecError(f"the site needs {source.file}, but {reason}", help=advice)
