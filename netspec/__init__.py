"""netspec constructs neural networks from points, data, rules and truth tables.

The names here load on first use, so that the command can handle Ctrl-C before it starts its slow imports.
"""

__all__ = [
    "NetspecError",
    "Network",
    "Spec",
    "compile",
    "fit",
    "from_graph",
    "from_sklearn",
    "load",
    "parse",
    "separability",
]

TYPE_CHECKING = False  # as in `typing`, which takes time to import
if TYPE_CHECKING:
    from netspec.api import compile, fit, from_graph, from_sklearn, load, parse, separability
    from netspec.base.errors import NetspecError
    from netspec.model.spec import Spec
    from netspec.network import Network
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'netspec' has no attribute {name!r}")
        from netspec import api  # it defines or imports them all

        globals().update({each: getattr(api, each) for each in __all__})
        return globals()[name]

    def __dir__():
        return sorted({*globals(), *__all__})


def load_ipython_extension(shell: object) -> None:
    """IPython calls this for `%load_ext netspec`."""
    from netspec.notebook.magic import register

    register(shell)


del TYPE_CHECKING
