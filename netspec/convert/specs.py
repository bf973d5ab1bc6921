"""Reading a spec in full: with its method checked, and any network that it names or writes out."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netspec.model.circuit import Circuit
from netspec.read import source
from netspec.read.language.hooks import Hooks
from netspec.synthesis.methods import check_method


def _load_network(path: str) -> Circuit:
    from netspec.convert import loading

    return loading.load(path)[0]


def _add_conditions(*arguments: Any) -> NDArray[np.int64]:
    from netspec.synthesis.regions.on_units import add_conditions

    return add_conditions(*arguments)


HOOKS = Hooks(_load_network, _add_conditions)
parse_spec = partial(source.parse_spec, check_method=check_method, hooks=HOOKS)
read_source = partial(source.read_source, check_method=check_method, hooks=HOOKS)
