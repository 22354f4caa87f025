"""pragmeter: how pragmatically does a language model communicate?

    result = pragmeter.run(settings={"corpus.path": "scenes.csv"}, out="runs/mine")
    result = pragmeter.read("runs/mine")
    fits = pragmeter.fit("scenes.csv", "answers.csv")
    lm = pragmeter.load_model("smollm2-135m")
    pragmeter.rsa.speaker(truth)

To add something of your own, decorate a function or class with `study`, `stage`, `chapter`,
`speaker`, `measure` or `backend`. docs/extending.md and examples/ show how.
"""

from pipeline import rsa, stats
from pipeline.errors import UserError
from pipeline.harness.api import load_model, run
from pipeline.harness.declarations import chapter, stage, study
from pipeline.harness.plugins import load_own
from pipeline.harness.results import Result, read
from pipeline.harness.run import Run
from pipeline.harness.settings import Settings
from pipeline.lm import ModelSpec, Question
from pipeline.lm.custom import TextBackend, TokenBackend
from pipeline.lm.drivers import backend
from pipeline.record import Record
from pipeline.reference.measures.descriptions import Said, measure
from pipeline.reference.stages.from_python import fit
from pipeline.reference.theories import Situation, speaker
from pipeline.report.chapters import Chapter
from pipeline.report.figures import Picture
from pipeline.report.layout import Section
from pipeline.report.tables import Table

__all__ = [
    "Chapter",
    "ModelSpec",
    "Picture",
    "Question",
    "Record",
    "Result",
    "Run",
    "Said",
    "Section",
    "Settings",
    "Situation",
    "Table",
    "TextBackend",
    "TokenBackend",
    "UserError",
    "backend",
    "chapter",
    "fit",
    "load_model",
    "measure",
    "read",
    "rsa",
    "run",
    "speaker",
    "stage",
    "stats",
    "study",
]

load_own()  # so that a plugin that takes one of our names is told so at once
