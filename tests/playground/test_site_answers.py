"""With only the browser's libraries, netspec gives the page the replies that it gives with all of them.

That is tried in this Python with the others blocked, and in the written site, in Chromium, where Pyodide is at hand.
"""

import base64
import functools
import http.server
import json
import subprocess
import sys
import threading

import numpy as np
import pytest
from paths import SPECS

import netspec
from netspec.playground import browser as in_browser
from netspec.playground import exports
from netspec.playground.files import Opened
from netspec.playground.requests import Session
from netspec.playground.site import write_site
from netspec.playground.site_sources import at_hand

BLOCKED = """
import json, os, subprocess, sys, threading
from netspec.playground import browser

fetched = []
os.environ["NETSPEC_THREADS"] = "1"
threading.Thread.start = subprocess.Popen = None
answer = browser.start(sys.argv[1], ["yaml", "networkx"], lambda name: fetched.append(name) or name)
for line in sys.stdin:
    print(json.dumps({**json.loads(answer(line)), "fetched": fetched}), flush=True)
    fetched.clear()
"""
TABLE = "a,colour,label\n" + "".join(
    f'{n},{"red" if n % 3 else "blue"},"{"hi" if n > 9 else "lo"}"\n' for n in range(20)
)
SLOW = "inputs x outputs y table {\n0 -> 0\n1 -> 1\n1 -> 2\n} method backprop(epochs = 1000000, hidden = 500)"


class Host(http.server.SimpleHTTPRequestHandler):
    """It knows no media type but those of HTML and .js, and it has lost the files that `lost` names."""

    def guess_type(self, path):
        return {"js": "text/javascript", "html": "text/html"}.get(path.rpartition(".")[2], "application/octet-stream")

    def do_GET(self):
        self.server.asked.append(self.path)
        return self.send_error(404) if self.path.endswith(self.server.lost) else super().do_GET()

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def host(browser, tmp_path_factory):
    if not at_hand():
        pytest.skip("Pyodide has not been fetched: netspec play --static DIR does that")
    root = tmp_path_factory.mktemp("site")
    table = tmp_path_factory.mktemp("private") / "t.csv"
    table.write_text(TABLE)
    write_site(root, Opened.of(str(table)))
    (root / "blank.html").write_text("<p>")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Host, directory=root)) as server:
        server.asked, server.lost, server.root = [], (), root
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def connected(browser, host):
    """A page whose `ask` gives an error's name and message in place of a reply."""
    page = browser.new_page()
    page.goto(f"http://127.0.0.1:{host.server_port}/blank.html")
    page.evaluate("""async () => {
        window.backend = await (await import("./backend.js")).connect(() => {});
        window.ask = (request) => backend.ask(request).catch((error) => `${error.name}: ${error.message}`);
    }""")
    return page


@pytest.fixture(scope="module")
def page(browser, host):
    with connected(browser, host) as opened:
        yield opened


@pytest.fixture(scope="module", params=["blocked", "browser"])
def ask(request, tmp_path_factory):
    if request.param == "browser":
        page, host = request.getfixturevalue("page"), request.getfixturevalue("host")
        show(functools.partial(page.evaluate, "request => ask(request)"), "")  # it waits for Python

        def in_page(asked):
            host.asked.clear()
            reply = json.loads(page.evaluate("async request => JSON.stringify(await ask(request))", asked))
            assert isinstance(reply, dict), reply
            return {**reply, "fetched": [path[8:-4] for path in host.asked if path.startswith("/python/")]}

        yield in_page
        return
    folder = tmp_path_factory.mktemp("blocked")
    (folder / in_browser.OPENED).write_text("null")
    command = [sys.executable, "-c", BLOCKED, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def in_process(asked):
            print(json.dumps(asked), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield in_process


@pytest.fixture(scope="module")
def fully(tmp_path_factory):
    session = Session(SPECS, tmp_path_factory.mktemp("scratch"))
    answer = functools.cache(session.answer)
    return lambda request: json.loads(answer(json.dumps(request)))


def show(ask, text, syntax="ns", **more):
    return ask({"ask": "show", "text": text, "syntax": syntax, **more})


def drop(ask, name, text):
    return ask({"ask": "drop", "name": name, "data": base64.b64encode(text.encode()).decode()})


def points(count, inputs, method):
    generator = np.random.default_rng(count)
    rows = generator.permutation(count * inputs).reshape(count, inputs) / 4
    classes = (", ".join(str(tuple(row)) for row in part.tolist()) for part in np.array_split(rows, 2))
    return "class A = {{{}}}\nclass B = {{{}}}\nmethod {}\n".format(*classes, method)


def test_every_example(ask, fully):
    for example in fully({"ask": "start"})["gallery"]:
        found, expected = (show(each, example["text"], example["syntax"]) for each in (ask, fully))
        assert found["fetched"] == (["yaml"] if example["syntax"] == "yaml" else [])
        assert found["problems"] == expected["problems"], example["name"]
        assert found["network"]["scene"]["kind"] == expected["network"]["scene"]["kind"]
        if "polygon" not in example["text"] and "backprop" not in example["text"]:
            assert found["network"]["table"] == expected["network"]["table"], example["name"]


@pytest.mark.parametrize(
    "text",
    [
        points(64, 3, "voronoi"),
        points(12, 5, "voronoi(form = layers)"),
        points(30, 2, "hulls"),
        points(60, 70, "perceptron(epochs = 1)"),
        "inputs a, b, c, d: bit output y = a xor b xor c and d",
    ],
    ids=["voronoi", "facets", "hulls", "perceptron", "gates"],
)
def test_methods(text, ask, fully):
    found, expected = show(ask, text), show(fully, text)
    assert found["fetched"] == []
    assert found["network"]["summary"] == expected["network"]["summary"]


def test_compact_gets_every_row_right(ask, fully):
    text = points(30, 3, "compact")
    found, expected = show(ask, text), show(fully, text)
    assert found["fetched"] == []
    summary, usual = (dict(each["network"]["summary"]) for each in (found, expected))
    assert summary.keys() == usual.keys()
    assert summary["checked"] == "30 rows, 0 wrong: ok"
    assert int(summary["sites"].split()[0]) <= 15  # training rounds otherwise in a browser, so the count may differ


def test_proofs_and_marking(ask):
    text = "inputs x in 0..20, y in 0..20\n" + points(12, 2, "voronoi")
    network = netspec.compile(netspec.parse(text))
    reply = show(ask, text + "assert answer != none\nassert x > 3 implies answer == A")
    assert [heading for heading, _ in reply["network"]["summary"][-2:]] == ["proved", "VIOLATED"]
    (mark,) = reply["network"]["marks"]
    assert mark["inputs"][0] > 3 and network.predict([mark["inputs"]])[0] == "B"

    wanted = {"text": "inputs x in 0..9\nclass A = x < 5\nclass B = otherwise", "syntax": "ns"}
    for other, ok in ((7, True), (8, False)):
        key = drop(ask, "theirs.ns", f"inputs x\nclass A = {{(3)}}\nclass B = {{({other})}}")["key"]
        reply = ask({"ask": "mark", **wanted, "key": key, "name": "theirs.ns"})
        assert (reply["ok"], reply["fetched"]) == (ok, [])


def test_a_proof_that_halves_boxes(ask):
    """The sum is largest at (0, 0), where it is 4 tanh(1) = 3.046."""
    text = "inputs x in -1..2, y in -1..2\n"
    text += "".join(
        f"unit {name} = tanh({net})\n" for name, net in zip("abcd", ["1 + x", "1 - x", "1 + y", "1 - y"], strict=True)
    )
    text += "score A = a + b + c + d\nscore B = 3.2\nassert answer == B"
    assert show(ask, text)["network"]["summary"][-1] == ["proved", "answer == B"]


def test_downloads(ask, fully):
    for choice in exports.choices():
        request = {"ask": "download", "text": (SPECS / "xor.ns").read_text(), "syntax": "ns"}
        request |= {"choice": choice, "name": "xor"}
        found = ask(request)
        if ".onnx" in choice or ".svg" in choice:
            assert f"needs {'onnx' if '.onnx' in choice else 'matplotlib'}" in found["error"]
            assert "netspec play" in found["error"]
        elif "(.blif)" in choice or "(.v)" in choice:
            assert "the column x1" in found["error"]
            request["text"] = (SPECS / "full_adder.ns").read_text()
            assert base64.b64decode(ask(request)["data"]) == base64.b64decode(fully(request)["data"]), choice
        elif ".html" in choice or ".npz" in choice:  # these hold pictures, or zlib's choices
            assert found["data"]
        else:
            assert base64.b64decode(found["data"]) == base64.b64decode(fully(request)["data"]), choice


def test_a_dropped_table_is_fitted(ask):
    dropped = drop(ask, "t.csv", TABLE)
    reply = show(ask, dropped["spec"]["text"], files={"t.csv": dropped["key"]})
    assert ["checked", "20 rows, 0 wrong: ok"] in reply["network"]["summary"]


@pytest.mark.parametrize(
    ("text", "library"),
    [
        (points(200, 2, "auto"), "numba"),
        ("inputs x, y class A = polygon(x, y) {(0, 0), (2, 2), (2, 0), (0, 2)} class B = otherwise", "shapely"),
    ],
    ids=["numba", "shapely"],
)
def test_a_missing_library_is_named(text, library, ask):
    (problem,) = show(ask, text)["problems"]
    assert f"needs {library}" in problem["message"]
    assert "netspec play" in problem["help"]


def test_a_saved_network_that_needs_scipy_is_not_called_damaged(ask, tmp_path):
    netspec.compile(SPECS / "spirals.ns").save(tmp_path / "n.npz")
    data = base64.b64encode((tmp_path / "n.npz").read_bytes()).decode()
    key = ask({"ask": "drop", "name": "n.npz", "data": data})["key"]
    (problem,) = show(ask, 'network "n.npz"', files={"n.npz": key})["problems"]
    assert "needs scipy" in problem["message"] and "damaged" not in problem["message"]


def test_the_site_opens_on_its_file_before_python_has_loaded(browser, host, page, monkeypatch):
    assert b"private" not in (host.root / "first.json").read_bytes()
    monkeypatch.setattr(host, "lost", "pyodide.asm.wasm")
    with connected(browser, host) as broken:
        early = functools.partial(broken.evaluate, "request => ask(request)")
        text = early({"ask": "start"})["opened"]["text"]
        prepared = show(early, text, view={"fictive": False}, files={})
        assert "Python could not be loaded: the host answered 404" in show(early, text, view={"fictive": True})
    late = functools.partial(page.evaluate, "request => ask(request)")
    assert ["checked", "20 rows, 0 wrong: ok"] in prepared["network"]["summary"]
    assert show(late, text + "\n")["network"]["table"] == prepared["network"]["table"]


def test_a_fault_spoils_one_request_and_cancelling_spoils_those_that_wait(page):
    script = """async (slow) => {
        const show = (text) => ask({ ask: "show", syntax: "ns", text });
        const first = await Promise.all([ask({ ask: "no such thing" }), show("# 1"), show("# 2")]);
        const cancelled = Promise.all([show(slow), show("# 3")]);
        backend.cancel();
        return [...first, ...(await cancelled), await show("# 4")].map((reply) => reply.text ?? reply.split(":")[0]);
    }"""
    assert page.evaluate(script, SLOW) == ["Error", "# 1", "# 2", "Cancelled", "Cancelled", "# 4"]
