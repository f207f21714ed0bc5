"""The experiment: train a model to add, ask it sums, and score it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .analysis.audit import audit
from .analysis.sweep import sweep
from .training import train

if TYPE_CHECKING:
    from .analysis.report import report
    from .scoring.api import certify, evaluate, predict

__all__ = ["audit", "certify", "evaluate", "predict", "report", "sweep", "train"]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    # These import torch, which `addition --help` should not wait for.
    if name in __all__:
        module = ".analysis.report" if name == "report" else ".scoring.api"
        return getattr(import_module(module, __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
