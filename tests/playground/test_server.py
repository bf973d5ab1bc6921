import base64
import http.client
import json
import os
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import pytest
from command import netspec_command
from paths import SPECS

import netspec
from netspec.playground.files import Opened
from netspec.playground.requests import MOST_CHARACTERS, Session
from netspec.playground.server import MOST_REQUEST, Server
from netspec.playground.site_opening import opened_files

ROWS = "x,kind\n1,a\n2,b\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mine")
    (folder / "specs").mkdir()
    (folder / "named.csv").write_text(ROWS)
    (folder / "specs/private.csv").write_text(ROWS)
    (folder / "specs/own.ns").write_text('data "../named.csv"\nmethod voronoi\n')
    return folder


@pytest.fixture(scope="module")
def port(playing, folder):
    with playing("own.ns", cwd=folder / "specs") as address:
        yield urlsplit(address).port


def fetch(port, method, path, body=None, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request(method, path, body, {name.replace("_", "-"): value for name, value in headers.items()})
    response = connection.getresponse()
    return response.status, response.read().decode()


def ask(port, **request):
    status, body = fetch(port, "POST", "/ask", json.dumps(request), Origin=f"http://127.0.0.1:{port}")
    assert status == 200
    return json.loads(body)


def test_only_the_pages_own_requests_are_answered(port):
    start = '{"ask": "start"}'
    assert fetch(port, "GET", "/")[0] == fetch(port, "GET", "/main.js", Host=f"localhost:{port}")[0] == 200
    assert fetch(port, "GET", "/", Host=f"other.example:{port}")[0] == 403
    assert fetch(port, "POST", "/ask", start)[0] == 403
    for origin in ("http://other.example", "null", f"http://127.0.0.1:{port + 1}"):
        assert fetch(port, "POST", "/ask", start, Origin=origin)[0] == 403
    assert fetch(port, "POST", "/ask", start, Host="other.example", Origin="http://other.example")[0] == 403
    for path in ("/../server.py", "/%2e%2e/server.py", "//etc/passwd", "/own.ns"):
        assert fetch(port, "GET", path)[0] == 404

    own = f"http://127.0.0.1:{port}"
    assert fetch(port, "POST", "/ask", Origin=own, Content_Length=str(MOST_REQUEST + 1))[0] == 413
    assert fetch(port, "POST", "/ask", Origin=own, Content_Length="-1")[0] == 411
    assert "error" in json.loads(fetch(port, "POST", "/ask", "no JSON", Origin=own)[1])
    assert "may have" in ask(port, ask="show", text=" " * (MOST_CHARACTERS + 1), syntax="ns")["error"]


def test_a_spec_reads_the_named_specs_files_and_no_others(port, folder):
    opened = ask(port, ask="start")["opened"]
    assert ask(port, ask="show", **opened)["network"]["classes"] == ["a", "b"]
    for name in ("private.csv", "./private.csv", folder / "specs/private.csv", folder / "named.csv", "-", "own.ns"):
        for text, syntax in ((f'data "{name}"', "ns"), (f'network "{name}"', "ns"), (f'data: "{name}"', "yaml")):
            (problem,) = ask(port, ask="show", text=text, syntax=syntax)["problems"]
            assert "the playground has no file" in problem["message"]
    keyed = ask(port, ask="show", text='data "a.csv"', syntax="ns", files={"a.csv": str(folder / "specs/private.csv")})
    assert keyed == {"resend": True}


def test_it_listens_on_loopback_and_a_busy_port_is_named():
    with Server(0) as server:
        assert server.socket.getsockname()[0] == "127.0.0.1"
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port}" in netspec_command("play", "--no-browser", "--port", port, status=2).stderr


@pytest.fixture
def answer(tmp_path):
    (tmp_path / "scratch").mkdir()
    session = Session(SPECS, tmp_path / "scratch")
    return lambda **request: json.loads(session.answer(json.dumps({"syntax": "ns", **request})))


def test_a_dropped_file_cannot_leave_its_folder_and_its_faults_name_it(answer, tmp_path):
    name = '../a "b".csv'
    dropped = answer(ask="drop", name=name, data=base64.b64encode(b"x,kind\n1,a\n2,b,c\n").decode())
    assert [path.name for path in tmp_path.iterdir()] == ["scratch"]
    (problem,) = answer(ask="show", text=dropped["spec"]["text"], files={name: dropped["key"]})["problems"]
    assert problem["message"].startswith(f"{name}:3") and str(tmp_path) not in str(problem)


def test_a_dropped_file_stands_for_one_in_any_folder(answer):
    text = 'data "sub/rows.csv" method voronoi'
    dropped = answer(ask="drop", name="rows.csv", data=base64.b64encode(ROWS.encode()).decode(), text=text)
    assert dropped["spec"] is None
    assert answer(ask="show", text=text, files={"rows.csv": dropped["key"]})["network"]["classes"] == ["a", "b"]


def test_a_file_of_the_named_spec_is_read_again_once_it_changes(tmp_path):
    rows = tmp_path / "rows.csv"
    rows.write_text(ROWS)
    session = Session(SPECS, tmp_path, Opened.of(str(rows)))
    request = json.dumps({"ask": "probe", "syntax": "ns", "text": 'data "rows.csv" method voronoi', "inputs": [1]})
    assert json.loads(session.answer(request))["text"] == "a"
    rows.write_text(ROWS.replace(",a", ",c"))
    os.utime(rows, (1, 1))
    assert json.loads(session.answer(request))["text"] == "c"


def test_any_file_can_be_named(tmp_path):
    netspec.compile(SPECS / "xor.ns").save(tmp_path / "net.npz")
    (tmp_path / "rows.csv").write_text(ROWS)
    (tmp_path / "broken.ns").write_text('data "rows.csv"\nclass = = =')
    assert Opened.of(str(tmp_path / "net.npz")).text == 'network "net.npz"\n'
    assert Opened.of(str(tmp_path / "rows.csv")).text == 'data "rows.csv"\n'
    assert list(Opened.of(str(tmp_path / "broken.ns")).paths) == ["rows.csv"]
    assert "cannot read" in netspec_command("play", tmp_path / "absent.csv", status=2).stderr


@pytest.mark.parametrize("path", sorted(SPECS.iterdir()), ids=lambda path: path.name)
def test_every_example_is_shown_and_answers_as_python_does(answer, path):
    spec = {"text": path.read_text(), "syntax": path.suffix[1:]}
    assert answer(ask="show", **spec)["network"]["ok"] == ("fails" not in path.name)
    network = netspec.compile(path)
    row = (network.spec.expects or network.spec.rows).x[0]
    found = answer(ask="probe", inputs=network.circuit.domain.encode(row[None])[0].tolist(), **spec)
    if network.classes:
        assert found["text"] == network.predict([row])[0]
    else:
        values = [float(part.partition("=")[2]) for part in found["text"].split(",")]
        assert values == pytest.approx(network.predict([row]).ravel(), rel=1e-3)


def test_a_slice_goes_through_the_counterexample(answer):
    text = "inputs x in 0..9, y in 0..9, z in 0..9\nclass A = x + y + z < 26\nclass B = otherwise\nassert answer == A"
    network = answer(ask="show", text=text)["network"]
    (mark,) = network["marks"]
    frame = network["scene"]["frame"]
    (held,) = {0, 1, 2} - set(frame["axes"])
    assert sum(mark["inputs"]) >= 26 and frame["held"][held] == mark["inputs"][held]


def test_a_static_site_holds_no_path_of_this_computer(folder):
    files = opened_files(Opened.of(str(folder / "specs/own.ns")))
    assert ROWS.encode() in files.values()
    assert not any(folder.name.encode() in name.encode() + content for name, content in files.items())


def test_no_dropped_file_outlives_a_server_that_is_told_to_stop(tmp_path):
    command = [sys.executable, "-m", "netspec", "play", "--no-browser", "--port", "0"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | {"TMPDIR": str(tmp_path)}
    ) as server:
        port = urlsplit(server.stdout.readline().split()[-1]).port
        key = ask(port, ask="drop", name="rows.csv", data=base64.b64encode(ROWS.encode()).decode())["key"]
        assert list(tmp_path.rglob(key))
        server.terminate()
    assert server.returncode == 143
    assert not list(tmp_path.iterdir())
