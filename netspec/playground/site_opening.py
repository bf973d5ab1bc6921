"""What the static site opens on: the SPEC that was named, and a first result to show while Python loads."""

from __future__ import annotations

import json
import logging
import os
import sys
import tempfile
from dataclasses import asdict, replace
from pathlib import Path

from netspec.base.files import open_input
from netspec.playground import browser, site_sources
from netspec.playground.files import Opened, without_auto
from netspec.playground.site_bundles import Tree, write_tree

_MOST_SECONDS = 20  # for the first result. The site works without one.


def opened_files(opened: Opened | None) -> Tree:
    """The spec and the files that it names, without their paths on this computer."""
    if opened is None:
        return {browser.OPENED: b"null"}
    files: Tree = {}
    paths = {}
    for number, (name, path) in enumerate(opened.paths.items()):
        paths[name] = f"opened/{number}/{os.path.basename(path)}"
        with open_input(path) as file:
            files[paths[name]] = file.read()
    public = replace(without_auto(opened), paths=paths, own_path="")
    return files | {browser.OPENED: json.dumps(asdict(public)).encode()}


def first_replies(opened: Tree) -> bytes:
    """Worked out by a process that has only the browser's libraries, so that they are what the browser would say."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_tree(opened, folder)
        if complaint := site_sources.run([sys.executable, "-m", browser.__name__, name], folder, _MOST_SECONDS):
            logging.getLogger("netspec").warning("note: the site has no picture until Python loads: %s", complaint)
            return b"[]"
        replies = (folder / browser.FIRST).read_bytes()
    for problem in json.loads(replies)[-1]["reply"].get("problems", ()):
        if problem["severity"] == "error":
            logging.getLogger("netspec").warning("note: the site opens on an error: %s", problem["message"])
    return replies
