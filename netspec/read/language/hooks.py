"""What reading a spec needs from parts of netspec that `read/` may not import. convert/specs.py supplies them."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, NoReturn

from netspec.base.errors import NetspecError
from netspec.model.builder import Builder
from netspec.model.circuit import Circuit
from netspec.model.conditions import Condition
from netspec.numeric.exact import Ints


def _absent(*arguments: object) -> NoReturn:
    raise NetspecError("this reader was given no hooks", help="read the spec with netspec.parse or netspec.compile")


# From the spec's own file and a name in it, to the path to read. It may refuse, with a NetspecError.
Locate = Callable[[str, str], str]


def beside(spec_file: str, name: str) -> str:
    return os.path.join(os.path.dirname(spec_file), name)


class Hooks(NamedTuple):
    load_network: Callable[[str], Circuit] = _absent
    # Adds a unit that fires where each condition holds, given the signal of each unit that they call by name.
    add_conditions: Callable[[Builder, Sequence[Condition], Mapping[str, int]], Ints] = _absent
    locate: Locate = beside


NO_HOOKS = Hooks()
