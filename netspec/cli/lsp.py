"""The `lsp` command."""

from __future__ import annotations

import sys

import click

from netspec.base.errors import optional


@click.command()
def lsp() -> None:
    """Run the language server. An editor starts it, and speaks to it on standard input and output."""
    optional("pygls", "lsp")
    from netspec.editor.server import serve

    # pygls closes its stream at the end, and sys.stdout has yet to be flushed then.
    with open(sys.stdout.fileno(), "wb", closefd=False) as outgoing:
        was_shut_down = serve(sys.stdin.buffer, outgoing)
    if not was_shut_down:
        raise SystemExit(1)  # as the protocol asks
