"""The static site's Python code, as zip files that the web worker loads."""

from __future__ import annotations

import hashlib
import importlib.util
import io
import logging
import re
import shutil
import tempfile
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from netspec.export.provenance import version
from netspec.playground import examples, site_sources
from netspec.read.language.grammar import grammar_file

Tree = dict[str, bytes]  # the content of each file, by its relative path

_COMPILER = Path(__file__).with_name("site_compile.mjs")
# What no visitor's request can reach: libraries' tests and tools, and the parts of netspec that serve other fronts.
_UNUSED = re.compile(
    r"(^|/)(\.|__pycache__/|tests/|testing/|f2py/|_pyinstaller/|_examples/|include/|lib/pkgconfig/)"
    r"|\.(pyi|pxd|a)$|_tests\.cpython|\.dist-info/"
    r"|^netspec/(cli|editor|notebook|playground/page|grammars|specs)/"
)


def files_under(folder: Path, prefix: str = "") -> Tree:
    paths = sorted(path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {prefix + path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def unzipped(data: bytes) -> Tree:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist() if not name.endswith("/")}


def bundles(pyodide: Tree, numpy: Tree) -> Tree:
    """Each zip file by its name. Compiling one takes seconds, so it is kept until its sources change."""
    parts = {
        "python_stdlib": unzipped(pyodide["python_stdlib.zip"]),
        "numpy": _used(numpy),
        "netspec": _installed("netspec") | _installed("lark") | _data(),
        "yaml": _installed("yaml"),
        "networkx": _installed("networkx"),
    }
    marks = {name: _fingerprint(tree) for name, tree in parts.items()}
    found = {name: kept for name in parts if (kept := _kept(name, marks[name]))}
    if stale := {name: tree for name, tree in parts.items() if name not in found}:
        compiled = _compiled(stale, pyodide)
        for name, tree in (compiled or stale).items():
            found[name] = zipped(tree, marks[name])
            if compiled:
                site_sources.keep(f"{name}.zip", found[name])
    return {f"{name}.zip": found[name] for name in parts}


def _used(tree: Tree) -> Tree:
    return {name: data for name, data in tree.items() if not _UNUSED.search(name)}


def _installed(package: str) -> Tree:
    """A package of this environment, without any code that was compiled for this computer."""
    spec = importlib.util.find_spec(package)
    assert spec and spec.origin, f"netspec depends on {package}"
    tree = _used(files_under(Path(spec.origin).parent, f"{package}/"))
    return {name: data for name, data in tree.items() if not name.endswith((".so", ".pyd", ".pyc"))}


def _data() -> Tree:
    """Laid out as in a wheel, also when netspec runs from a clone."""
    grammar = grammar_file()
    about = f"Name: netspec-compiler\nVersion: {version()}\n"
    return files_under(examples.FOLDER, "netspec/specs/") | {
        f"netspec/grammars/{grammar.name}": grammar.read_bytes(),
        "netspec_compiler.dist-info/METADATA": about.encode(),  # exports record the version
    }


def _fingerprint(tree: Tree) -> bytes:
    digest = hashlib.sha256(site_sources.PYODIDE.sha256.encode() + _COMPILER.read_bytes())
    for name, data in sorted(tree.items()):
        digest.update(f"{name}\0{len(data)}\0".encode() + data)
    return digest.hexdigest().encode()


def _kept(name: str, fingerprint: bytes) -> bytes | None:
    with suppress(OSError, zipfile.BadZipFile):
        data = (site_sources.folder() / f"{name}.zip").read_bytes()
        if zipfile.ZipFile(io.BytesIO(data)).comment == fingerprint:
            return data
    return None


def zipped(tree: Tree, fingerprint: bytes = b"") -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.comment = fingerprint
        for name, data in sorted(tree.items()):
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def _compiled(parts: Mapping[str, Tree], pyodide: Tree) -> dict[str, Tree] | None:
    """With bytecode in place of source. Only Pyodide can make its own bytecode, and here it needs Node.js to run."""
    complaint = "it is not installed"
    if node := shutil.which("node"):
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            write_tree(pyodide, scratch / "pyodide")
            for part, tree in parts.items():
                write_tree(tree, scratch / "parts" / part)
            command = [node, str(_COMPILER), str(scratch / "pyodide"), str(scratch / "parts")]
            if not (complaint := site_sources.run(command, scratch)):
                return {part: files_under(scratch / "parts" / part) for part in parts}
    message = "note: the site will start more slowly, because Node.js could not compile its Python code: %s"
    logging.getLogger("netspec").warning(message, complaint)
    return None


def write_tree(tree: Tree, folder: Path) -> None:
    for name, data in tree.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
