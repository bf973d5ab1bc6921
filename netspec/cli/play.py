"""The `play` command."""

from __future__ import annotations

import errno
import signal
import sys
from typing import TYPE_CHECKING

import click

from netspec.base.errors import NetspecError
from netspec.cli.outputs import STOP_SIGNALS

if TYPE_CHECKING:
    from netspec.playground.files import Opened
    from netspec.playground.server import Server

_USUAL_PORT = 8423  # a browser keeps the page's work by its address, so this is tried first


@click.command()
@click.argument("spec", required=False)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help=f"The port to listen on. Default: {_USUAL_PORT}, or any free one.",
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@click.option("--static", "folder", metavar="DIR", help="Write the page as a site that needs no server.")
def play(spec: str | None, port: int | None, no_browser: bool, folder: str | None) -> None:
    """Try specs in a browser. SPEC, or a data file, is opened there and is never changed."""
    from netspec.playground.files import Opened

    if folder is not None and (port is not None or no_browser):
        raise click.UsageError("--static starts no server, so it takes neither --port nor --no-browser")
    opened = Opened.of(spec) if spec else None
    if folder is not None:
        from netspec.playground.site import write_site

        write_site(folder, opened)
        return
    for number in STOP_SIGNALS:  # unwinding removes the copies of the dropped files
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda number, frame: sys.exit(128 + number))
    with _server(port, opened) as server:
        click.echo(f"The playground is at {server.address}")
        click.echo("Press Ctrl-C to stop it.", err=True)
        if not no_browser:
            import threading
            import webbrowser

            # A browser that runs in the terminal does not return until it is closed.
            threading.Thread(target=webbrowser.open, args=[server.address], daemon=True).start()
        server.serve_forever()


def _server(port: int | None, opened: Opened | None) -> Server:
    from netspec.playground.server import Server

    try:
        return Server(_USUAL_PORT if port is None else port, opened)
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return Server(0, opened)
        raise NetspecError(f"cannot listen on port {port}: {error.strerror}", help="choose another --port") from error
