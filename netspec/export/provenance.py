"""Where an exported file came from, and what was proved of its network."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

_OF_THIS_TABLE = "Proved of this network as it was exported, before any edit"
_OF_THE_EXACT_NETWORK = "Proved of the exact network, and not of this file's own arithmetic"


@cache
def version() -> str:
    from importlib import metadata

    try:
        return metadata.version("netspec-compiler")
    except metadata.PackageNotFoundError:  # run from a folder, without being installed
        return "unknown"


@dataclass(frozen=True)
class Provenance:
    spec_hash: str = ""
    proved: tuple[str, ...] = ()

    @property
    def origin(self) -> str:
        source = f", from a spec with the SHA-256 {self.spec_hash}" if self.spec_hash else ""
        return f"Written by netspec {version()}{source}."

    def scope(self, rounds: bool) -> str:
        """What the proofs are about. `rounds` is for a file that computes in floats or integers."""
        return _OF_THE_EXACT_NETWORK if rounds else _OF_THIS_TABLE

    @property
    def sentences(self) -> list[str]:
        """For a table, which holds the exact numbers."""
        return [self.origin, *(f"{self.scope(rounds=False)}: {claim}" for claim in self.proved)]

    def lines(self, quote: Callable[[str], str], rounds: bool) -> list[str]:
        """For a comment in code. `quote` makes a claim safe there."""
        claims = [f"    {quote(claim)}" for claim in self.proved]
        return [self.origin, f"{self.scope(rounds)}:", *claims] if claims else [self.origin]

    def fields(self, rounds: bool = False) -> dict[str, Any]:
        """For a program to read."""
        found = {"netspec_version": version(), "spec_hash": self.spec_hash, "proved": list(self.proved)}
        return found | ({"proof_scope": self.scope(rounds)} if self.proved else {})
