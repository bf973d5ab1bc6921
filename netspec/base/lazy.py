"""Attributes that are computed, and libraries that are loaded, on first use."""

from __future__ import annotations

import importlib
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from functools import cached_property
else:

    class cached_property:
        """As in functools, without the lock of Python 3.11: a child that is forked while it is held would hang.

        Two threads may both compute the value. Both then get the one that was stored first.
        """

        def __init__(self, function):
            self.function = function
            self.__doc__ = function.__doc__

        def __get__(self, instance, owner=None):
            if instance is None:
                return self
            return vars(instance).setdefault(self.function.__name__, self.function(instance))


@cache
def has_library(name: str) -> bool:
    """Load the library, if it is there. A browser lacks most of those that hold compiled code."""
    try:
        importlib.import_module(name)
    except ModuleNotFoundError as error:
        if error.name != name:  # it is there, but broken
            raise
        return False
    return True


__all__ = ["cached_property", "has_library"]
