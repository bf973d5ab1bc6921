"""The playground as a folder of files for any static host. netspec then runs in the visitor's browser, in Pyodide."""

from __future__ import annotations

import hashlib
import io
import json
import logging
import os
import sysconfig
import tarfile
from importlib import metadata
from pathlib import Path

from netspec.base.errors import NetspecError, Place, listing
from netspec.base.files import AnyPath, replacing
from netspec.playground import site_sources
from netspec.playground.files import Opened
from netspec.playground.site_bundles import Tree, bundles, files_under, unzipped, zipped
from netspec.playground.site_opening import first_replies, opened_files

PAGE = Path(__file__).with_name("page")
RECORD = "netspec-site.json"  # the hash of each file that netspec wrote, so that it replaces no other

_NOTICE = f"""\
This site holds netspec and the software that it runs on. The folder `licenses` has their licences.

Pyodide {site_sources.PYODIDE_VERSION} (the files python/pyodide*, and its modules in python_stdlib.zip)
is under the Mozilla Public License 2.0, which is at https://mozilla.org/MPL/2.0/. Its source code is at
https://github.com/pyodide/pyodide, with the licences of Emscripten and the libraries that are built into it.

Python is under the Python Software Foundation License, which is at https://docs.python.org/3/license.html.
Its library, NumPy {site_sources.NUMPY_VERSION}, Lark, PyYAML and NetworkX are here as bytecode or source,
without their tests and tools.
"""


def write_site(folder: AnyPath, opened: Opened | None = None) -> None:
    """Write the site, or bring an earlier one up to date. Any other file in the folder is left as it is.

    The site opens on `opened`, and holds a copy of each file that this names.
    """
    if not os.fspath(folder):
        raise NetspecError("the name of the site's folder is empty", help="name one, as in --static site")
    page = _page()
    _check_room(Path(folder), page)  # the likeliest refusal comes before the slow work
    own = opened_files(opened)
    python = _python()
    write_files(Path(folder), page | python | {"python/opened.zip": zipped(own), "first.json": first_replies(own)})
    if opened and opened.paths:
        logging.getLogger("netspec").warning("note: the site holds a copy of %s", listing(opened.paths))


def _page() -> Tree:
    page = {name: data for name, data in files_under(PAGE).items() if not name.startswith(".")}
    page["backend.js"] = page.pop("static-backend.js")
    return page


def _python() -> Tree:
    with tarfile.open(fileobj=io.BytesIO(site_sources.content(site_sources.PYODIDE))) as archive:
        opened = {member.name.removeprefix("package/"): archive.extractfile(member) for member in archive}
        pyodide = {name: file.read() for name, file in opened.items() if file}
    numpy = unzipped(site_sources.content(site_sources.NUMPY))
    # With no packages listed, Pyodide has nothing to look for elsewhere.
    lock = json.loads(pyodide["pyodide-lock.json"]) | {"packages": {}}
    files = {
        # Some hosts do not know that .mjs is JavaScript, and a browser then refuses the file.
        "pyodide.js": pyodide["pyodide.mjs"],
        "pyodide.asm.js": pyodide["pyodide.asm.mjs"],
        "pyodide.asm.wasm": pyodide["pyodide.asm.wasm"],
        "pyodide-lock.json": json.dumps(lock).encode(),
        **bundles(pyodide, numpy),
    }
    return {f"python/{name}": data for name, data in files.items()} | _licences(numpy)


def _licences(numpy: Tree) -> Tree:
    texts = {"numpy": [f"{name}\n\n".encode() + data for name, data in numpy.items() if ".dist-info/licenses/" in name]}
    for library in ("netspec-compiler", "lark", "pyyaml", "networkx"):
        own = [file for file in metadata.files(library) or () if file.parts[0].endswith("-info")]
        texts[library] = [file.read_binary() for file in own if file.name.startswith("LICENSE")]
    python = Path(sysconfig.get_path("stdlib"), "LICENSE.txt")
    texts["python"] = [python.read_bytes()] if python.is_file() else []
    files = {f"licenses/{library}.txt": b"\n\n".join(parts) for library, parts in texts.items() if parts}
    return files | {"licenses/NOTICE.txt": _NOTICE.encode()}


def write_files(folder: Path, files: Tree) -> None:
    """Nothing is written unless all of the files have room. Those that only an earlier site had are removed."""
    ours = _check_room(folder, files)
    hashes = {name: _hash(data) for name, data in files.items()}
    try:
        for name, data in files.items():
            if ours.get(name) != hashes[name]:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                with replacing(folder / name) as file:
                    file.write(data)
        for name in ours.keys() - files.keys():
            (folder / name).unlink()
    except OSError as error:
        raise NetspecError(f"cannot write the site: {error.strerror}", Place(str(error.filename))) from error
    with replacing(folder / RECORD) as file:
        file.write(json.dumps({"netspec_site": hashes}, indent=1).encode())


def _check_room(folder: Path, files: Tree) -> dict[str, str]:
    """Refuse to write over anything of the user's. Returns the earlier site's files that nobody has changed."""
    if os.path.lexists(folder) and not os.path.isdir(folder):
        raise NetspecError("cannot write the site here: this is not a folder", Place(str(folder)))
    recorded = _recorded(folder)
    ours = {name: digest for name, digest in (recorded or {}).items() if _hash_of(folder, name) == digest}
    taken = [
        name
        for name, data in files.items()
        if os.path.lexists(folder / name) and name not in ours and _hash_of(folder, name) != _hash(data)
    ]
    subfolders = {parent for name in files for parent in Path(name).parents[:-1]}
    taken += [str(each) for each in sorted(subfolders) if not _can_be_folder(folder / each)]
    if recorded is None:
        taken.append(RECORD)
    if taken:
        problem = f"the site would replace what netspec did not write, or what has changed since: {listing(taken)}"
        raise NetspecError(problem, Place(str(folder)), "move that away, or choose another folder")
    return ours


def _can_be_folder(path: Path) -> bool:
    return not os.path.lexists(path) or (os.path.isdir(path) and not os.path.islink(path))


def _recorded(folder: Path) -> dict[str, str] | None:
    """None if something else has the record's name."""
    if not os.path.lexists(folder / RECORD):
        return {}
    try:
        hashes = json.loads((folder / RECORD).read_bytes())["netspec_site"]
        return {name: str(digest) for name, digest in hashes.items()}
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return None


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _hash_of(folder: Path, name: str) -> str | None:
    """Only for an ordinary file within the folder, so that no link or edited record leads to another."""
    try:
        inside = folder.resolve()
        path = inside / name
        is_plain = path.is_file() and path.resolve() == path and path.is_relative_to(inside)
        return _hash(path.read_bytes()) if is_plain else None
    except (OSError, ValueError):
        return None
