"""A path tracer that shows what importance sampling buys, and a lab for the same f / pdf idea in statistics.

Each function is a command of `reweight`, and its keyword arguments are that command's options.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ._native import VERSION as __version__
from ._native import Error

__all__ = [
    "Comparison",
    "Error",
    "Findings",
    "Image",
    "Notice",
    "Record",
    "Result",
    "__version__",
    "check",
    "compare",
    "diff",
    "estimate",
    "merge",
    "render",
    "scenes",
]

if TYPE_CHECKING:
    from . import estimate
    from ._rendering import check, compare, diff, merge, render, scenes
    from ._results import Comparison, Findings, Image, Notice, Record, Result
else:

    def __getattr__(name: str) -> object:
        # The command lives in this package too, and would spend most of a short run importing numpy.
        if name not in __all__:
            raise AttributeError(f"module 'reweight' has no attribute {name!r}")
        if name == "estimate":
            return import_module(".estimate", __name__)
        return getattr(import_module("._results" if name[0].isupper() else "._rendering", __name__), name)

    def __dir__() -> list[str]:
        return __all__
