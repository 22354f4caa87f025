"""pragmeter: how pragmatically does a language model communicate?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pipeline import rsa
    from pipeline.lm import load_model

__all__ = ["load_model", "rsa"]


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command starts at once."""
    if name not in __all__:
        raise AttributeError(f"module 'pipeline' has no attribute '{name}'")
    return import_module("pipeline.rsa") if name == "rsa" else import_module("pipeline.lm").load_model
