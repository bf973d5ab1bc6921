"""How soon the playground's picture follows a change, in Chromium, and how soon the static site is ready."""

import functools
import http.server
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager

import numpy as np
from common import heading, row
from playwright.sync_api import sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
PLAY = [sys.executable, "-m", "netspec", "play"]
CHANGES = 40
LOADS = 5

# From each event to the end of the first frame that shows a new picture.
STOPWATCH = """
addEventListener("DOMContentLoaded", () => {
  window.waits = [];
  let since = 0;
  for (const kind of ["input", "pointermove"]) addEventListener(kind, (event) => (since = event.timeStamp), true);
  const painted = () => requestAnimationFrame(() => setTimeout(() => waits.push(performance.now() - since)));
  new MutationObserver(painted).observe(document.getElementById("plot"), { childList: true });
});
"""


class Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@contextmanager
def served():
    with subprocess.Popen(
        [*PLAY, "--no-browser", "--port", "0"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as process:
        try:
            yield re.search(r"http://\S+", process.stdout.readline())[0]
        finally:
            process.terminate()


@contextmanager
def static():
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([*PLAY, "--static", folder], check=True, stdout=subprocess.DEVNULL)
        with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Quiet, directory=folder)) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            yield f"http://127.0.0.1:{server.server_port}/"
            server.shutdown()


def fifty_points():
    points = np.random.default_rng(1).uniform(0, 10, (50, 2)).round(1)
    classes = (
        f"class {name} = {{{str(list(map(tuple, points[n::3].tolist())))[1:-1]}}}" for n, name in enumerate("ABC")
    )
    return "\n".join(["method voronoi", *classes])


def timed(page, change):
    page.evaluate("waits.length = 0")
    change()
    return page.wait_for_function("waits[0]", polling=50).json_value()


def measure(browser, address):
    loads = []
    for _ in range(LOADS):
        page = browser.new_page(viewport={"width": 1440, "height": 900}, bypass_csp=True)  # its cache is empty
        page.add_init_script(STOPWATCH)
        page.goto(address)
        drawn = page.wait_for_function("window.waits?.[0]", polling=50).json_value()
        # The static site holds its first picture ready-made, so only a change shows when Python answers.
        timed(page, lambda page=page: page.locator("#text").fill("A = {(0, 0)} B = {(1, 1)}"))
        loads.append((drawn, page.evaluate("performance.now()")))
        if len(loads) < LOADS:
            page.close()
    cells = [f"{wait / 1000:.1f} s" for wait in np.median(loads, axis=0)]

    text = fifty_points()
    area = page.locator("#text")
    timed(page, lambda: area.fill(text))
    area.press("Control+End")
    for _ in range(2):
        area.press("ArrowLeft")
    typing = []
    for n in range(CHANGES):  # each is a new number, so that no answer comes from a cache
        area.evaluate("(box, n) => n && box.setSelectionRange(box.selectionEnd - 2, box.selectionEnd)", n)
        typing.append(timed(page, lambda n=n: page.keyboard.insert_text(str(n + 11))))

    point = page.locator("#plot [data-row='0']").bounding_box()
    plot = page.locator("#plot").bounding_box()
    page.mouse.move(point["x"] + point["width"] / 2, point["y"] + point["height"] / 2)
    page.mouse.down()
    places = ((plot["x"] + 90 + 7 * n, plot["y"] + 60 + 5 * n) for n in range(CHANGES))
    dragging = [timed(page, lambda place=place: page.mouse.move(*place)) for place in places]
    page.close()
    return cells + [f"{np.median(waits):.0f} ms, {np.quantile(waits, 0.9):.0f} ms" for waits in (typing, dragging)]


def main():
    heading("form", "first picture", "first answer to a change", "a typed change: median, 90%", "a drag: median, 90%")
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        for name, form in (("`netspec play`", served), ("the static site", static)):
            with form() as address:
                row(name, *measure(browser, address))


if __name__ == "__main__":
    main()
