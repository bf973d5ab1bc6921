import functools
import http.server
import re
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@contextmanager
def _playing(*arguments, cwd=None):
    """The real command, and the address that it prints."""
    command = [sys.executable, "-m", "netspec", "play", "--no-browser", "--port", "0", *map(str, arguments)]
    with subprocess.Popen(command, cwd=cwd, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"http://\S+", process.stdout.readline())[0]
        finally:
            process.terminate()
    assert process.returncode == 143


@pytest.fixture(scope="session")
def playing():
    return _playing


@pytest.fixture(scope="session")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        playwright.expect.set_options(timeout=90_000)
        yield driver.chromium.launch(executable_path=chromium, args=QUIET)


class _Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="session", params=["server", "static"])
def address(request, browser, tmp_path_factory):
    """The playground in each of its forms. The static one is in a subfolder of a plain file server."""
    if request.param == "server":
        with _playing() as found:
            yield found
        return
    from netspec.playground.site_sources import at_hand

    if not at_hand():
        pytest.skip("Pyodide has not been fetched: netspec play --static DIR does that")
    root = tmp_path_factory.mktemp("host")
    subprocess.run([sys.executable, "-m", "netspec", "play", "--static", root / "site"], check=True)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(_Quiet, directory=root)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/site/"
        server.shutdown()
