"""What a stage is given: its settings, its models, and inputs that are known to be fresh."""

from collections.abc import Sequence
from functools import cache, reduce
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import BaseModel

from pipeline.errors import UserError
from pipeline.io import artifacts
from pipeline.io.artifacts import Results, Stamp
from pipeline.io.files import digest, digest_path
from pipeline.lm import LanguageModel, Model, ModelSpec, open_model
from pipeline.stages.catalog import ON_A_SERVER, ROLES, WRITER, Stage
from pipeline.stages.paths import cache_folder, data_path
from pipeline.stages.settings import Settings
from pipeline.train.plan import Job

_DATA = ("corpus.path", "utterances.path", "cases.path", "pairs.path", "flowers.path", "rooms.path", "people.path")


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
            if key in ROLES and self._uses(stage, key):
                self._check_backend(stage, key)
                self.model(key)

    def data(self, key: str) -> Path:
        """The file or folder that a key such as `corpus.path` names."""
        path = data_path(self._get(key))
        if not path.exists():
            raise UserError(
                f"{key} is {path}, which does not exist.",
                "Check the path. `pragmeter stages=download` fetches the corpora.",
            )
        return path

    def model(self, role: str = "model") -> Model:
        """The model under test, or that of another role."""
        return self._open(getattr(self.settings, role), role)

    def lm(self, role: str = "model") -> LanguageModel:
        """A model that `check` has found to give probabilities."""
        model = self.model(role)
        assert isinstance(model, LanguageModel)
        return model

    def adapted(self, adapter: Path, role: str = "model") -> LanguageModel:
        """A model with an adapter that this stage has saved."""
        model = self._open(getattr(self.settings, role).model_copy(update={"adapter": str(adapter)}), role)
        assert isinstance(model, LanguageModel)
        return model

    def job(self) -> Job:
        """Where to train. Checkpoints are kept with the cache, since DVC removes a stage's outputs before it runs."""
        folder = cache_folder(self.settings.cache.dir) or self.out
        return Job(self.settings.seed, self.settings.compute, folder / "checkpoints")

    def gather(self, file: str, same: Sequence[str]) -> Results:
        """A table from `out` and from each folder in it, by folder name. They may differ in all but the `same` keys."""
        found = {}
        for folder in [self.out, *sorted(self.out.glob("*/"))]:
            name = folder.absolute().name
            if folder == self.out and (folder / name).is_dir():
                name += " itself"
            if (folder / file).exists():
                table, stamp = artifacts.load(folder / file)
                if changed := [key for key in same if stamp.settings[key] != self._value(key)]:
                    raise UserError(
                        f"{folder / file} is stale: it was made with different {_in_words(changed)}.",
                        f"Give the settings that made it, or run {stamp.stage} there again, or move that folder away.",
                    )
                found[name] = table, stamp
        return found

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
        if changed := [key for key in changed if key.removesuffix(" weights") not in stage.outlives]:
            raise UserError(
                f"{path} is stale: it was made with different {_in_words(changed)}.",
                f"Give the settings that made it, or run the stages up to {stage.name} again, or set another out.",
            )
        self.stamps[file] = stamp
        return table

    def write(self, file: str, table: pd.DataFrame, notes: dict[str, Any] | None = None, legend: str = "") -> None:
        """Store a table, stamped with all that it depends on. It inherits the notes of the stage's inputs."""
        stage = WRITER[file]
        inputs = [self.stamps[name] for name in stage.reads + stage.may_read if name in self.stamps]
        models = {role: model for stamp in inputs for role, model in stamp.models.items()}
        models |= {role: self.model(role).describe() for role in ROLES if self._uses(stage, role)}
        settings = {key: value for stamp in inputs for key, value in stamp.settings.items()}
        settings |= {key: self._value(key) for key in self._keys(stage)}
        notes = {key: value for stamp in inputs for key, value in stamp.notes.items()} | (notes or {})
        made_from = digest([settings, {role: model["revision"] for role, model in models.items()}])
        artifacts.save(self.out / file, table, Stamp(stage.name, made_from, settings, models, notes, legend))

    def calls(self) -> tuple[int, int]:
        """How many model calls have been computed, and how many came from the cache."""
        calls = [model.calls for model in self._models.values()]
        return sum(c.computed for c in calls), sum(c.reused for c in calls)

    def close(self) -> None:
        """Free the models."""
        for model in self._models.values():
            model.close()

    def _open(self, spec: ModelSpec, role: str) -> Model:
        if spec not in self._models:
            self._models[spec] = open_model(spec, self.settings.compute, cache_folder(self.settings.cache.dir), role)
        return self._models[spec]

    def _check_backend(self, stage: Stage, role: str) -> None:
        backend = getattr(self.settings, role).backend
        needs = "text" if role in {"listener_model", "labeller"} else stage.needs
        if stage.name == "sensitivity" and self.settings.sensitivity.mode == "score":
            needs = "probabilities"
        if needs == "weights" and backend != "transformers":
            raise UserError(
                f"Stage {stage.name} works inside the {role}, which the {backend} back end does not allow.",
                f"Choose a transformers model, as with {role}=hf {role}.name=HUB_ID_OR_FOLDER.",
            )
        if needs == "probabilities" and backend == "api":
            raise UserError(
                f"Stage {stage.name} needs probabilities, and the {role} is a chat server, which gives text.",
                ON_A_SERVER,
            )

    def _uses(self, stage: Stage, role: str) -> bool:
        """Whether a stage calls the model of a role, under the present settings."""
        settings = self.settings
        players: dict[str, tuple[Sequence[str], Sequence[str]]] = {
            "perspective_adversary": ([settings.adversary.speaker], [settings.adversary.listener]),
            "perspective_learn": (["model"], [*settings.play.listeners, settings.learning.listener]),
        }
        speakers, listeners = players.get(stage.name, (settings.play.speakers, settings.play.listeners))
        called = {
            "model": stage.name != "utterances" or "topk" in settings.utterances.sources,
            "judge": "prompt" in settings.rsa.meanings,
            "speaker_model": "model" in speakers,
            "listener_model": "model" in listeners,
            "labeller": settings.play.labels == "model",
        }
        return role in stage.settings and called.get(role, True)

    def _keys(self, stage: Stage) -> list[str]:
        return [key for key in stage.settings if key not in ROLES or self._uses(stage, key)]

    def _settings_of(self, stage: Stage) -> dict[str, Any]:
        """The present value of every key that a stage depends on, directly or through its inputs."""
        files = stage.reads + (stage.may_read if self.settings.grounding.acts else ())
        earlier = {key: value for file in files for key, value in self._settings_of(WRITER[file]).items()}
        return earlier | {key: self._value(key) for key in self._keys(stage)}

    def _value_of(self, key: str) -> Any:
        if key in _DATA:
            return digest_path(self.data(key))
        value = self._get(key)
        # Without defaults, so that a key added in a later release does not make stored results stale.
        return digest(value.model_dump_json(exclude_defaults=True)) if isinstance(value, BaseModel) else value

    def _get(self, key: str) -> Any:
        return reduce(getattr, key.split("."), self.settings)


def _in_words(keys: Sequence[str]) -> str:
    return " and ".join(f"content at {key}" if key in _DATA else key for key in keys)
