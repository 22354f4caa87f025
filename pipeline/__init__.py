"""pragmeter's code. `import pragmeter` gives the public interface."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pipeline import aliases

if TYPE_CHECKING:
    from pipeline import rsa
    from pipeline.harness.api import load_model

__all__ = ["load_model", "rsa"]

aliases.install()


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command starts at once."""
    if name == "rsa":
        return import_module("pipeline.rsa")
    if name == "load_model":
        return import_module("pipeline.harness.api").load_model
    raise AttributeError(f"module 'pipeline' has no attribute '{name}'")
