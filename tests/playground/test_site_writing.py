"""Writing the site harms no file of the user's, and its runtime is fetched once and checked. Nothing is downloaded."""

import hashlib
import json
import sys

import pytest

from netspec import NetspecError
from netspec.playground import site, site_bundles, site_sources
from netspec.playground.site import RECORD, write_files

FILES = {"index.html": b"page", "python/a.zip": b"code"}


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_site_is_brought_up_to_date_beside_other_files(tmp_path):
    folder = tmp_path / "new" / "site"
    write_files(folder, FILES | {"old.js": b"old", "edited.js": b"old"})
    (folder / "CNAME").write_bytes(b"mine")
    (folder / "edited.js").write_bytes(b"mine")
    write_files(folder, FILES | {"index.html": b"newer"})
    found = contents(folder)
    del found[RECORD]
    assert found == FILES | {"index.html": b"newer", "CNAME": b"mine", "edited.js": b"mine"}


@pytest.mark.parametrize("name", ["index.html", "python", "python/a.zip", "python/a.zip/deeper", RECORD])
def test_a_file_of_the_users_stops_the_whole_site(name, tmp_path):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_bytes(b"mine")
    with pytest.raises(NetspecError, match="did not write"):
        write_files(tmp_path, FILES)
    assert contents(tmp_path) == {name: b"mine"}


def test_an_edited_file_of_the_site_is_the_users(tmp_path):
    write_files(tmp_path, FILES)
    (tmp_path / "index.html").write_bytes(b"mine")
    with pytest.raises(NetspecError, match=r"index\.html"):
        write_files(tmp_path, FILES)
    assert (tmp_path / "index.html").read_bytes() == b"mine"


def test_an_interrupted_site_is_finished(tmp_path):
    (tmp_path / "index.html").write_bytes(b"page")
    write_files(tmp_path, FILES)
    assert contents(tmp_path).keys() == {*FILES, RECORD}


def test_neither_a_link_nor_the_record_leads_out_of_the_folder(tmp_path):
    folder, outside = tmp_path / "site", tmp_path / "outside"
    folder.mkdir()
    outside.mkdir()
    (outside / "a.zip").write_bytes(b"mine")
    names = ["../outside/a.zip", str(outside / "a.zip"), "python/a.zip"]
    (folder / RECORD).write_text(
        json.dumps({"netspec_site": dict.fromkeys(names, hashlib.sha256(b"mine").hexdigest())})
    )
    (folder / "python").symlink_to(outside)
    with pytest.raises(NetspecError, match="python"):
        write_files(folder, FILES)
    write_files(folder, {"index.html": b"page"})
    assert contents(outside) == {"a.zip": b"mine"}


def test_a_bad_folder_is_refused_before_anything_is_fetched(tmp_path, monkeypatch):
    monkeypatch.setattr(site_sources, "content", None)
    (tmp_path / "backend.js").write_text("mine")
    for folder, complaint in ((tmp_path, "did not write"), (tmp_path / "backend.js", "not a folder"), ("", "empty")):
        with pytest.raises(NetspecError, match=complaint):
            site.write_site(folder)


@pytest.fixture
def npm(tmp_path, monkeypatch):
    """An empty cache, and a function that installs a shell script as the only program."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", str(tmp_path))

    def install(script):
        if sys.platform == "win32":
            pytest.skip("it needs a shell")
        (tmp_path / "npm").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "npm").chmod(0o755)

    return install


SOURCE = site_sources.Source("p.tgz", hashlib.sha256(b"right").hexdigest(), "npm", ("pack", "p"))


def test_a_file_is_fetched_once_and_again_if_it_is_damaged(npm):
    npm("printf right > $2.tgz")
    assert site_sources.content(SOURCE) == b"right"
    SOURCE.path.write_bytes(b"damaged")
    assert site_sources.content(SOURCE) == b"right"
    npm("exit 1")
    assert site_sources.content(SOURCE) == b"right"


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        (None, "npm, which comes with Node.js, is not installed"),
        ("printf wrong > p.tgz", "SHA-256"),
        ("echo 'npm error no network' >&2; exit 1", "npm failed: npm error no network"),
        ("true", "did not fetch it"),
    ],
)
def test_a_failed_fetch_says_how_to_do_it_by_hand(script, complaint, npm):
    if script:
        npm(script)
    with pytest.raises(NetspecError, match=complaint) as raised:
        site_sources.content(SOURCE)
    assert "`npm pack p`" in str(raised.value)
    assert str(site_sources.folder()) in str(raised.value)
    assert not SOURCE.path.exists()
    assert not site_sources.at_hand()


def test_without_node_the_site_holds_source_code(npm, monkeypatch, caplog):
    monkeypatch.setattr(site_bundles, "_installed", lambda package: {f"{package}/__init__.py": b""})
    empty_zip = b"PK\x05\x06" + bytes(18)
    made = site_bundles.bundles({"python_stdlib.zip": empty_zip}, {"numpy/a.py": b"", "numpy/tests/b.py": b""})
    assert list(site_bundles.unzipped(made["numpy.zip"])) == ["numpy/a.py"]
    assert {"netspec/specs/xor.ns", "netspec/grammars/netspec.lark"} < site_bundles.unzipped(made["netspec.zip"]).keys()
    assert "start more slowly" in caplog.text
    assert not site_sources.folder().exists()  # or it would be used once Node.js is there
