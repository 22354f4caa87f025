"""What a stage is given: its settings, its models, and inputs that are known to be fresh."""

from functools import cache, reduce
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import BaseModel

from pipeline.errors import UserError
from pipeline.io import artifacts
from pipeline.io.artifacts import Stamp
from pipeline.io.files import digest, digest_path
from pipeline.lm import LanguageModel, Model, ModelSpec, open_model
from pipeline.stages.catalog import WRITER, Stage
from pipeline.stages.paths import cache_folder, data_path
from pipeline.stages.settings import Settings

_ROLES = ("model", "judge")
_DATA = ("corpus.path", "cases.path")


class Run:
    """One job's settings and output folder."""

    def __init__(self, settings: Settings, out: Path) -> None:
        self.settings, self.out = settings, out
        self.stamps: dict[str, Stamp] = {}  # of the files read so far
        self._models: dict[ModelSpec, Model] = {}
        self._value = cache(self._value_of)

    def check(self, stage: Stage) -> None:
        """Stop now if the stage's data or model is missing, or its model cannot do what it needs."""
        for key in stage.settings:
            if key in _DATA:
                self.data(key)
            if key in _ROLES and self._uses(stage, key):
                only_text = stage.name == "listener" or (
                    stage.name == "sensitivity" and self.settings.sensitivity.mode != "score"
                )
                if not only_text and getattr(self.settings, key).backend == "api":
                    raise UserError(
                        f"Stage {stage.name} needs probabilities, and the {key} is a chat server, which gives text.",
                        "With a chat server, run stages=[sensitivity,correlate] or stages=[parse,listener].",
                    )
                self.model(key)

    def data(self, key: str) -> Path:
        """The file or folder that a key such as `corpus.path` names."""
        path = data_path(self._get(key))
        if not path.exists():
            raise UserError(
                f"{key} is {path}, which does not exist.", "Check the path. `make data` fetches the corpora."
            )
        return path

    def model(self, role: str = "model") -> Model:
        """The speaker, or the `judge`."""
        spec = getattr(self.settings, role)
        if spec not in self._models:
            self._models[spec] = open_model(spec, self.settings.compute, cache_folder(self.settings.cache.dir), role)
        return self._models[spec]

    def lm(self, role: str = "model") -> LanguageModel:
        """A model that `check` has found to give probabilities."""
        model = self.model(role)
        assert isinstance(model, LanguageModel)
        return model

    def has(self, file: str) -> bool:
        """Whether an earlier stage has written this file."""
        return (self.out / file).exists()

    def read(self, file: str) -> pd.DataFrame:
        """An earlier stage's table, provided that it was made from the present settings, data and weights."""
        path, stage = self.out / file, WRITER[file]
        if not path.exists():
            raise UserError(
                f"{path} does not exist.", f"Add {stage.name} to stages, or set out to the folder that has it."
            )
        table, stamp = artifacts.load(path)
        now = self._settings_of(stage)
        changed = [key for key, then in stamp.settings.items() if now.get(key, then) != then]
        for role, then in stamp.models.items():
            opened = self._models.get(getattr(self.settings, role))
            others = (
                [opened.describe()] if opened else [s.models[role] for s in self.stamps.values() if role in s.models]
            )
            if role not in changed and any(other["revision"] != then["revision"] for other in others):
                changed.append(f"{role} weights")
        if changed:
            what = " and ".join(f"content at {key}" if key in _DATA else key for key in changed)
            raise UserError(
                f"{path} is stale: it was made with different {what}.",
                f"Give the settings that made it, or run the stages up to {stage.name} again, or set another out.",
            )
        self.stamps[file] = stamp
        return table

    def write(self, file: str, table: pd.DataFrame, notes: dict[str, Any] | None = None) -> None:
        """Store a table, stamped with all that it depends on. It inherits the notes of the stage's inputs."""
        stage = WRITER[file]
        inputs = [self.stamps[name] for name in stage.reads if name in self.stamps]
        models = {role: model for stamp in inputs for role, model in stamp.models.items()}
        models |= {role: self.model(role).describe() for role in _ROLES if self._uses(stage, role)}
        settings = {key: value for stamp in inputs for key, value in stamp.settings.items()}
        settings |= {key: self._value(key) for key in self._keys(stage)}
        notes = {key: value for stamp in inputs for key, value in stamp.notes.items()} | (notes or {})
        made_from = digest([settings, {role: model["revision"] for role, model in models.items()}])
        artifacts.save(self.out / file, table, Stamp(stage.name, made_from, settings, models, notes))

    def calls(self) -> tuple[int, int]:
        """How many model calls have been computed, and how many came from the cache."""
        calls = [model.calls for model in self._models.values()]
        return sum(c.computed for c in calls), sum(c.reused for c in calls)

    def close(self) -> None:
        """Free the models."""
        for model in self._models.values():
            model.close()

    def _uses(self, stage: Stage, role: str) -> bool:
        if role == "judge" and "prompt" not in self.settings.rsa.meanings:
            return False
        if stage.name == "utterances" and "topk" not in self.settings.utterances.sources:
            return False
        return role in stage.settings

    def _keys(self, stage: Stage) -> list[str]:
        return [key for key in stage.settings if key not in _ROLES or self._uses(stage, key)]

    def _settings_of(self, stage: Stage) -> dict[str, Any]:
        """The present value of every key that a stage depends on, directly or through its inputs."""
        earlier = {key: value for file in stage.reads for key, value in self._settings_of(WRITER[file]).items()}
        return earlier | {key: self._value(key) for key in self._keys(stage)}

    def _value_of(self, key: str) -> Any:
        if key in _DATA:
            return digest_path(self.data(key))
        value = self._get(key)
        # Without defaults, so that a key added in a later release does not make stored results stale.
        return digest(value.model_dump_json(exclude_defaults=True)) if isinstance(value, BaseModel) else value

    def _get(self, key: str) -> Any:
        return reduce(getattr, key.split("."), self.settings)
