"""pragmeter: how pragmatically does a language model communicate?"""

from pipeline import rsa
from pipeline.lm import load_model

__all__ = ["load_model", "rsa"]
