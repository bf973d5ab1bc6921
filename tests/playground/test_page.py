"""The page in Chromium, in both of its forms."""

import re
from pathlib import Path

import numpy as np
import pytest
from paths import SPECS

import netspec

expect = pytest.importorskip("playwright.sync_api").expect

TWO = "inputs x, y\nclass A = {(0, 0), (0, 10)}\nclass B = {(10, 0), (10, 10)}\nmethod voronoi\n"


class Playground:
    def __init__(self, browser, address, **options):
        self.address = address
        self.context = browser.new_context(**{"viewport": {"width": 1400, "height": 900}, **options})
        self.context.set_default_timeout(90_000)
        self.faults = []
        self.context.on("weberror", lambda error: self.faults.append(error.error))
        self.context.on("request", lambda sent: sent.url.startswith((address, "blob:")) or self.faults.append(sent.url))
        self.page = self.context.new_page()
        self.page.goto(address)
        self.settle()

    def __getitem__(self, selector):
        return self.page.locator(selector)

    def settle(self):
        expect(self["body"]).to_have_attribute("aria-busy", "false")

    @property
    def text(self):
        self.settle()
        return self["#text"].input_value()

    def write(self, text):
        self["#syntax"].select_option("ns")
        self["#text"].fill(text)
        self.settle()

    def example(self, name):
        self["#gallery-open"].click()
        self[f"#examples button:has(b:text-is('{name}'))"].click()
        self.settle()

    def centre(self, row):
        box = self[f"#plot [data-row='{row}']"].bounding_box()
        return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])

    def at(self, x, y):
        """The place on the screen of a point, in the picture of TWO."""
        origin = self.centre(0)
        return tuple(origin + (self.centre(2) - origin) * [x / 10, 0] + (self.centre(1) - origin) * [0, y / 10])

    def drop(self, name, content):
        script = "([name, text]) => { const d = new DataTransfer(); d.items.add(new File([text], name)); return d; }"
        self.page.dispatch_event("main", "drop", {"dataTransfer": self.page.evaluate_handle(script, [name, content])})


@pytest.fixture(scope="module")
def shared(browser, address):
    found = Playground(browser, address, permissions=["clipboard-read", "clipboard-write"])
    yield found
    found.context.close()


@pytest.fixture
def play(shared):
    """One page serves all the tests of a form, since Pyodide takes seconds to load."""
    shared.example("cells.ns")
    yield shared
    shared.page.keyboard.press("Escape")
    faults, shared.faults[:] = shared.faults[:], []
    assert not faults


def points(text, syntax="ns"):
    spec = netspec.parse(text, syntax)
    return {tuple(x): spec.classes[y] for x, y in zip(spec.rows.x.tolist(), spec.rows.y, strict=True)}


def test_typing_updates_the_picture_the_network_and_the_table(play):
    play.write(TWO)
    play["#text"].press("Control+End")
    play["#text"].press_sequentially("class C = {(5, 20)}")
    expect(play["#plot [data-row]"]).to_have_count(5)
    network = netspec.compile(netspec.parse(play.text))
    units = list(network.circuit.signal_names[2:])
    expect(play["#diagram .node:not(.input) .own"]).to_have_text(units)
    expect(play["#table tbody td:nth-child(2)"]).to_have_text(units)
    expect(play["#status"]).to_contain_text("Every check passes")


def test_points_are_added_dragged_and_deleted_and_each_is_undone(play):
    play.write(TWO)
    mouse = play.page.mouse
    play["#brushes label:has-text('B')"].click()
    mouse.click(*play.at(3, 4))
    added = play.text
    assert points(added) == points(TWO) | {(3, 4): "B"}

    target = play.at(7, 2)
    mouse.move(*play.centre(4))
    mouse.down()
    mouse.move(*play.centre(0), steps=4)  # over another point, which for a moment is an error
    mouse.move(*target, steps=4)
    mouse.up()
    moved = play.text
    assert points(moved) == points(TWO) | {(7, 2): "B"}

    mouse.click(*play.centre(4), button="right")
    assert play.text == TWO
    for earlier in (moved, added, TWO):
        play.page.keyboard.press("Control+z")
        assert play.text == earlier
    play["#redo"].click()
    assert play.text == added

    play["#brushes label:has-text('New class')"].click()
    mouse.click(*play.at(5, 9))
    assert points(play.text)[5, 9] == "C"


def test_yaml_follows_the_pointer_too(play):
    play.example("xor.yaml")
    play.page.mouse.click(*(play.centre(0) + play.centre(1)) / 2)
    assert points(play.text, "yaml")[2, 2] == "S1"


def test_the_keyboard_adds_moves_and_deletes(play):
    play.write(TWO)
    plot = play["#plot"]
    for key in ("n", "ArrowRight", "ArrowRight", "Enter"):
        plot.press(key)
    ((x, y),) = points(play.text).keys() - points(TWO).keys()
    assert 0 < x < 2 and y == 0
    for key in ("n", "n", "n", "Shift+ArrowUp"):
        plot.press(key)
    ((_, higher),) = points(play.text).keys() - points(TWO).keys()
    assert higher > 0
    plot.press("Delete")
    assert play.text == TWO
    play["#diagram"].press("ArrowDown")
    expect(play["#diagram .node.lit"]).to_have_count(1)


def test_pointing_at_an_input_lights_the_units_that_fire(play):
    play.example("xor.ns")
    play.page.mouse.move(*play.centre(0))  # (4, 0), for which the README's table fires these
    expect(play["#diagram .node.fires .own"]).to_have_text(["H1", "A1", "O1"])
    expect(play["#table .fires td:nth-child(2)"]).to_have_text(["H1", "A1", "O1"])
    expect(play["#readout"]).to_contain_text("→ S1")


def test_pointing_at_a_unit_shows_its_plane_or_its_cell(play):
    play.example("xor.ns")
    play["#diagram .node:has-text('H1') circle"].hover(force=True)
    expect(play["#unit"]).to_contain_text("H1 bisects")
    line = play["#plot .lit-line"].bounding_box()
    assert line["x"] + line["width"] / 2 == pytest.approx((play.centre(0) + play.centre(1))[0] / 2, abs=2)
    play["#table tr:has-text('A1')"].hover()
    expect(play["#unit"]).to_contain_text("cell of (4, 0)")
    cell = play["#plot .lit-area"].bounding_box()
    low = np.array([cell["x"], cell["y"]])
    high = low + np.array([cell["width"], cell["height"]])
    inside = [row for row in range(4) if (low < play.centre(row)).all() and (play.centre(row) < high).all()]
    assert inside == [0]


def test_the_steps_of_the_design_and_the_fictive_input(play):
    for stage, hulls, regions in (("Points", 0, 0), ("Hulls", 3, 0), ("Cells", 0, 0), ("Clusters", 0, 3)):
        play[f"#stages label:has-text('{stage}')"].click()
        expect(play["#plot .hull"]).to_have_count(hulls)
        expect(play["#plot .region"]).to_have_count(regions)
    play["#fictive"].check()
    expect(play["#diagram .node.input"]).to_have_count(5)
    play["#fictive"].uncheck()
    expect(play["#diagram .node.input"]).to_have_count(2)


def test_an_error_is_marked_in_place_and_the_picture_stays(play):
    play.write(TWO)
    play.write(TWO.replace("method voronoi", 'class "😀" = {(3, 3)} method voronoy'))
    expect(play["#coloured .marked.error"]).to_have_text("voronoy")
    expect(play["#coloured aside"]).to_contain_text("did you mean voronoi?")
    expect(play["#plot [data-row]"]).to_have_count(4)
    play["#problems button"].click()
    assert play["#text"].evaluate("box => box.value.slice(box.selectionStart, box.selectionEnd)") == "voronoy"
    play.page.mouse.click(*play.at(3, 4))
    expect(play["#toast"]).to_contain_text("not of this text")


def test_a_counterexample_is_drawn_where_it_is(play):
    play.write(TWO + "assert x == 7 and y == 2 implies answer == A")
    expect(play["#status"]).to_contain_text("A check fails")
    ring = play["#plot .counterexample circle"].bounding_box()
    assert (ring["x"] + ring["width"] / 2, ring["y"] + ring["height"] / 2) == pytest.approx(play.at(7, 2), abs=2)
    play.write(TWO + "assert x >= 7 implies answer == B")
    expect(play["#summary dt:text-is('proved')"]).to_have_count(1)
    expect(play["#plot .counterexample"]).to_have_count(0)


def test_a_training_is_stepped_and_played(play):
    play.example("and_perceptron.ns")
    final = play["#table tbody tr"].inner_text()
    play["#step-first"].click()
    expect(play["#table tbody tr"]).to_contain_text("(0.3, -0.1)")
    play["#step-next"].click()
    # By hand: (1, 0) is the first row to be wrong, and takes 0.1 from the first weight.
    expect(play["#table tbody tr"]).to_contain_text("(0.2, -0.1)")
    ring = play["#plot .cause"].bounding_box()
    assert ring["x"] + ring["width"] / 2 == pytest.approx(play.centre(2)[0], abs=2)
    play["#step-play"].click()
    expect(play["#update"]).to_contain_text(re.compile(r"Update (\d+) of \1"))
    expect(play["#step-play"]).to_have_text("Play")
    assert play["#table tbody tr"].inner_text() == final


def test_a_drawing_gets_its_class_and_can_join_the_spec(play):
    play.example("letters.ns")
    play["#grids button:text('Clear')"].click()
    squares = play["#pad rect"]
    squares.nth(0).hover()
    play.page.mouse.down()
    for position in (5, 10, 15, 20, 21, 22, 23):
        squares.nth(position).hover()
    play.page.mouse.up()
    expect(play["#pad-answer"]).to_have_text("L")
    play["#brushes label:has-text('T')"].click()
    play["#grids button:has-text('Add to')"].click()
    assert '"#.... #.... #.... #.... ####."' in play.text.partition("class T")[2]
    expect(play["#pad-answer"]).to_have_text("T")


def test_a_square_of_a_karnaugh_map_lights_its_gates(play):
    play.example("full_adder.ns")
    play["#grids td[data-code='110']"].first.hover()
    expect(play["#readout"]).to_contain_text("carry = 1, sum = 0")


def test_a_dropped_table_is_fitted_and_the_work_survives_a_reload(play):
    rows = np.random.default_rng(0).uniform(0, 10, (40, 2)).round(2)
    play.drop("my rows.csv", "a,b,kind\n" + "".join(f"{a},{b},{'up' if b > a else 'down'}\n" for a, b in rows))
    expect(play["#text"]).to_have_value(re.compile('data "my rows.csv"'))
    expect(play["#plot [data-row]"]).to_have_count(40)
    text = play.text + "# mine"
    play["#text"].fill(text)
    play.page.reload()
    assert play.text == text
    expect(play["#summary"]).to_contain_text("down")
    expect(play["#plot [data-row]"]).to_have_count(40)
    play["#undo"].click()
    assert play.text == text.removesuffix("# mine")


def test_a_network_is_marked_against_the_spec(play, tmp_path):
    play.write("inputs x in 0..9, y in 0..9\nclass A = x > 3\nclass B = otherwise")
    for bias, verdict in ((3, "meets this spec"), (4, "is not shown to meet")):
        (tmp_path / "answer.ns").write_text(f"inputs x, y\nunit H = step({bias} - x)\nclass B = H\nclass A = otherwise")
        play["#mark-file"].set_input_files(tmp_path / "answer.ns")
        expect(play["#marking"]).to_contain_text(verdict)
    expect(play["#plot .counterexample"]).to_have_count(1)


def test_every_example_is_drawn(play):
    for path in sorted(SPECS.iterdir()):
        play.example(path.name)
        assert play.text == path.read_text()
        expect(play["body"]).to_have_attribute("data-state", "failed" if "fails" in path.name else "ok")
        expect(play["#table tbody tr"].first).to_be_visible()


def test_a_link_holds_the_spec_and_spares_the_work_that_it_replaces(play):
    linked = TWO + "# Größe 😀\n"
    play.write(linked)
    play["#share"].click()
    expect(play["#toast"]).to_contain_text("copied")
    link = play.page.evaluate("navigator.clipboard.readText()")
    play.write(TWO)
    play.page.goto("about:blank")
    play.page.goto(link)
    expect(play["#text"]).to_have_value(linked)
    play.settle()
    play["#undo"].click()
    assert play.text == TWO
    play.page.goto(link[:-20])
    expect(play["#toast"]).to_contain_text("cut short")
    assert play.text == TWO


def test_every_download_is_what_python_writes(play, tmp_path):
    play.example("full_adder.ns")
    network = netspec.compile(SPECS / "full_adder.ns")
    play["#downloads-open"].click()
    with play.page.expect_download() as own:
        play["#formats button"].first.click()
    assert Path(own.value.path()).read_text() == play.text
    saved = []
    play.page.on("download", lambda download: saved.append(download))
    written = set()
    for button in play["#formats button"].all()[1:]:
        play.page.wait_for_timeout(150)  # Chromium drops the downloads of a page past ten in a second
        before = len(saved)
        button.click()
        expect(play["#remarks"]).to_contain_text(re.compile("Saved|Not written"))
        remarks = play["#remarks"].inner_text()
        if "Not written" in remarks:
            assert "/site/" in play.address, remarks
            assert "needs" in remarks and "netspec play" in remarks, remarks
            continue
        download = saved[before] if saved[before:] else play.page.wait_for_event("download")
        path = tmp_path / download.suggested_filename
        download.save_as(path)
        written.add(path.suffix)
        if path.suffix in (".npz", ".csv", ".json", ".dot"):
            assert netspec.load(path) == network
    assert written >= {".npz", ".csv", ".json", ".md", ".tex", ".dot", ".ns", ".h", ".html"}


def test_a_slow_compile_is_cancelled(play):
    play["#text"].fill(
        (SPECS / "spirals.ns").read_text().replace("voronoi", "backprop(hidden = 1, epochs = 100000000)")
    )
    play["#cancel"].click()
    expect(play["#status"]).to_contain_text("Cancelled")
    play.write(TWO)
    expect(play["#plot [data-row]"]).to_have_count(4)


def test_users_text_stays_text_and_no_other_file_is_read(play, tmp_path):
    name = "<img src=x onerror=alert(1)>"
    play.write(f'inputs "{name}", y\nclass "<b>A</b>" = {{(0, 0)}}\nclass "__proto__" = {{(1, 1)}}')
    expect(play["#brushes"]).to_contain_text("<b>A</b>")
    expect(play["#summary"]).to_contain_text(name)
    expect(play["main img"]).to_have_count(0)
    (tmp_path / "private.csv").write_text("x,kind\n1,a\n2,b\n")
    play.write(f'data "{tmp_path / "private.csv"}"')
    expect(play["#problems"]).to_contain_text("the playground has no file")


def test_a_category_axis_and_a_slice_can_be_edited(play):
    play.write("inputs size: real, colour: {red, green}\nA = {(3, red), (9, green)}\nB = {(2, green), (1, red)}")
    play.page.mouse.click(play.centre(0)[0], play.centre(1)[1])
    assert "(9, green), (3, green)}" in play.text
    play.example("xor.ns")
    play.write("A = {(0, 0, 1), (0, 9, 1)}\nB = {(9, 0, 1), (9, 9, 2)}")
    (held,) = play["#held input"].all()
    held.fill("77")
    held.press("Enter")
    expect(play["#hint"]).to_contain_text("77")
    play.page.mouse.click(*(play.centre(0) + play.centre(3)) / 2)
    assert "77" in play.text


def test_the_work_of_a_closed_tab_is_offered(play):
    other = play.context.new_page()
    other.goto(play.address)
    other.locator("#text").fill(TWO + "# from the other tab")
    other.goto("about:blank")
    other.close()
    play.write(TWO)
    play["#gallery-open"].click()
    play["#earlier button:has-text('from the other tab')"].click()
    assert play.text.endswith("# from the other tab")


def test_a_phone_in_the_dark(browser, address):
    phone = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
    play = Playground(browser, address, color_scheme="dark", **phone)

    def brightness():
        return sum(map(int, re.findall(r"\d+", play["body"].evaluate("e => getComputedStyle(e).backgroundColor"))[:3]))

    dark = brightness()
    play["#theme"].tap()
    assert dark < 150 and brightness() > 600
    for name in ("iris.ns", "seven_segment.ns", "letters.ns", "and_perceptron.ns"):
        play.example(name)
        assert play.page.evaluate("document.documentElement.scrollWidth") <= 360
    play.example("xor.ns")
    play.write(TWO)
    play["#plot"].scroll_into_view_if_needed()
    play.page.touchscreen.tap(*play.at(5, 5))
    assert len(points(play.text)) == 5

    session = play.context.new_cdp_session(play.page)
    start = play.centre(2)
    for kind, down in (("touchStart", 0), ("touchMove", 30), ("touchMove", 60), ("touchEnd", None)):
        touches = [] if down is None else [{"x": start[0], "y": start[1] + down}]
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": touches})
        play.page.evaluate("new Promise(requestAnimationFrame)")
    ((_, y),) = points(play.text).keys() - points(TWO).keys()
    assert y < 4
    play["#delete-point"].tap()
    assert play.text == TWO
    assert not play.faults
    play.context.close()
