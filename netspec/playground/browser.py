"""What only the static site runs: Python's side of the web worker."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Collection
from pathlib import Path

from netspec.base.errors import NetspecError

OPENED = "opened.json"
FIRST = "first.json"

# The libraries that netspec uses and a browser cannot have, each with what it is needed for.
MISSING = {
    "highspy": "this proof",
    "llvmlite": "method auto",
    "matplotlib": "this picture",
    "numba": "method auto",
    "onnx": "an ONNX file",
    "openpyxl": "an Excel file",
    "pandas": "this table",
    "pyarrow": "a Parquet file",
    "pysat": "this proof",
    "rich": "this table",
    "scipy": "a network of this size",
    "shapely": "a polygon whose edges touch or cross",
    "sklearn": "this model",
    "torch": "this model",
}


class MissingLibrary(NetspecError, ModuleNotFoundError):
    """Code that can do without the library sees a failed import. Otherwise the user sees an ordinary error."""


def _missing(name: str) -> MissingLibrary:
    library = "numba" if name == "llvmlite" else name  # llvmlite is numba's back end
    advice = "install netspec on your computer, and run `netspec play` there"
    if library == "numba":
        advice = f"add the line `method compact` for classes, or `method backprop` for numbers; or {advice}"
    error = MissingLibrary(f"{MISSING[name]} needs {library}, which does not run in a browser", help=advice)
    error.name = name
    return error


class Libraries:
    """An import hook that refuses the missing libraries, and fetches the `late` ones when they are first imported.

    `fetch` gives the path of a library's zip file.
    """

    def __init__(self, late: Collection[str], fetch: Callable[[str], str]) -> None:
        self._late = set(late)
        self._fetch = fetch

    def find_spec(self, name: str, *_: object) -> None:
        if name in MISSING:
            raise _missing(name)
        if name in self._late:
            try:
                sys.path.append(self._fetch(name))
            except Exception as error:  # the browser's own errors have no class that could be named here
                advice = "check your connection, and try again"
                raise NetspecError(f"this needs {name}, which could not be fetched", help=advice) from error
            self._late.remove(name)


def start(folder: str, late: Collection[str], fetch: Callable[[str], str]) -> Callable[[str], str]:
    """The function that answers the page's requests. The folder holds OPENED, and the files that this names."""
    sys.meta_path.insert(0, Libraries(late, fetch))
    from netspec.playground import examples, files, requests  # after the hook, which must see their imports

    requests.warm_up()  # the visitor is still looking at the first picture, which needed no Python
    opened = None
    if fields := json.loads(Path(folder, OPENED).read_bytes()):
        paths = {name: str(Path(folder, path)) for name, path in fields["paths"].items()}
        opened = files.Opened(**fields | {"paths": paths})
    scratch = Path(folder, "dropped")
    scratch.mkdir()
    return requests.Session(examples.FOLDER, scratch, opened).answer


def _write_first(folder: str) -> None:
    """The requests of a first visit, with their replies."""
    answer = start(folder, (), str)
    facts = json.loads(answer(json.dumps({"ask": "start"})))
    spec = facts["opened"] or facts["gallery"][0]
    show = {"ask": "show", "text": spec["text"], "syntax": spec["syntax"]}
    pairs = [
        {"request": {"ask": "start"}, "reply": facts},
        {"request": show, "reply": json.loads(answer(json.dumps(show)))},
    ]
    Path(folder, FIRST).write_text(json.dumps(pairs, separators=(",", ":")))


if __name__ == "__main__":
    _write_first(sys.argv[1])
