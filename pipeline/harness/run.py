"""What a stage is given: the settings, models and files that it has declared."""

import json
import logging
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

import pandas as pd
from pyarrow import ArrowException

from pipeline.errors import UserError, first_line
from pipeline.harness import catalog, roles, stamps, variants
from pipeline.harness.declarations import Stage
from pipeline.harness.paths import cache_folder
from pipeline.harness.reach import declared_settings, undeclared
from pipeline.harness.settings import Settings
from pipeline.harness.workspace import Workspace
from pipeline.io import artifacts
from pipeline.io.answers import NOT_BY_PEOPLE, TESTS_NOTE
from pipeline.io.artifacts import Results, Stamp
from pipeline.io.files import digest
from pipeline.lm import LanguageModel, Model
from pipeline.train.plan import Job

log = logging.getLogger(__name__)

StudySettings = TypeVar("StudySettings", bound=Settings)


class Run(Generic[StudySettings]):
    """The argument of a stage's function. Reaching for anything undeclared raises an error.

    Attributes:
        settings: The declared settings, as in `run.settings.rsa.alpha`.
        folder: Where results are kept, and so the place to name in a message.
        stamps: The stamps of the tables that this stage has read, by file name.
    """

    def __init__(self, workspace: Workspace, stage: Stage) -> None:
        self._workspace, self.stage = workspace, stage
        self.settings = cast(StudySettings, declared_settings(workspace.settings, stage))
        self.folder = workspace.folder
        self.stamps: dict[str, Stamp] = {}
        self._other_stamps: list[Stamp] = []  # of the tables that it has gathered or written

    @property
    def out(self) -> Path:
        """Where to write files that are not tables. When the stage ends, they move to `folder`."""
        if not self.stage.writes:
            problem = f"Stage {self.stage.name} declares no file to write."
            raise UserError(problem, "Name its files under writes=[...] in its decorator.")
        return self._workspace.draft.path

    @property
    def models_read(self) -> dict[str, dict[str, Any]]:
        """The models behind the tables that this stage has read, by the setting that names each."""
        return self._inherited("models")

    @property
    def notes_read(self) -> dict[str, Any]:
        """The notes of the tables that this stage has read."""
        return self._inherited("notes")

    @property
    def model_cautions(self) -> list[str]:
        """What a report should say of the models behind the tables read, gathered and written."""
        models = [model for stamp in self._stamps_seen for model in stamp.models.values()]
        return list(dict.fromkeys(text for model in models for text in model.get("cautions", ())))

    @property
    def not_by_people(self) -> dict[str, str]:
        """What a report says first, by its heading, if test runs stand in for people in a table."""
        has_tests = any(TESTS_NOTE in stamp.notes for stamp in self._stamps_seen)
        return dict([NOT_BY_PEOPLE]) if has_tests else {}

    @property
    def stamps_in_job(self) -> list[Stamp]:
        """The stamps of the tables that any stage of this job has read, for the record of a run."""
        return list(self._workspace.stamps_read.values())

    def data(self, key: str) -> Path:
        """The user's file or folder that a setting names.

        Args:
            key: One of the stage's `data`, such as `corpus.path`.
        """
        if key not in self.stage.data + self.stage.validates:
            raise undeclared(self.stage.name, "reads the file at", key, "data")
        return self._workspace.data(key)

    def model(self, role: str = "model") -> Model:
        """A model of any kind, which can at least `generate` text.

        Args:
            role: The setting that names the model.
        """
        return self._workspace.model(getattr(self.settings, role), role)

    def lm(self, role: str = "model") -> LanguageModel:
        """A model that gives probabilities, as `load_model` returns.

        Args:
            role: The setting that names the model.
        """
        roles.check_backend(getattr(self.settings, role), role, "probabilities", self.stage.name)
        return cast(LanguageModel, self.model(role))

    def adapted(self, adapter: Path, role: str = "model") -> LanguageModel:
        """A model with an adapter that this stage has saved.

        Args:
            adapter: The adapter's folder.
            role: The setting that names the model.
        """
        spec = getattr(self.settings, role).model_copy(update={"adapter": str(adapter)})
        return cast(LanguageModel, self._workspace.model(spec, role))

    def free_models(self) -> None:
        """Free the weights of all models. They load again when they are needed."""
        self._workspace.close()

    def job(self) -> Job:
        """Where to train. Checkpoints go with the cache, since DVC removes a stage's outputs."""
        folder = cache_folder(self.settings.cache.dir) or self.folder
        return Job(self.settings.seed, self.settings.compute, folder / "checkpoints")

    def has(self, file: str) -> bool:
        """Whether an earlier stage has written a file.

        Args:
            file: One of the stage's `reads` or `may_read`.
        """
        return stamps.exists(self._input_path(file))

    def has_rows(self, file: str) -> bool:
        """Whether an earlier stage has written a table, and had anything to put in it.

        Args:
            file: One of the stage's `reads` or `may_read`.
        """
        return self.has(file) and len(stamps.load(self.folder / file)[0]) > 0

    def read(self, file: str) -> pd.DataFrame:
        """An earlier stage's table, if it was made from the present settings, data and weights.

        Args:
            file: One of the stage's `reads` or `may_read`.
        """
        path = self._input_path(file)
        writer = catalog.writers()[file]
        if not stamps.exists(path):
            fix = f"Add {writer.name} to stages, or set out to the folder that has it."
            raise UserError(f"{path} does not exist.", fix)
        table, stamp = stamps.load(path)
        if changed := self._workspace.changes_since(stamp, writer):
            raise UserError(
                f"{path} is stale: it was made with different {stamps.in_words(changed)}.",
                f"Give the settings that made it, or run the stages up to {writer.name} again, "
                "or set another out.",
            )
        self.stamps[file] = self._workspace.stamps_read[file] = stamp
        return table

    def read_if_fresh(self, file: str) -> pd.DataFrame | None:
        """As `read`, for a report that can do without a table. A stale one gets a warning.

        Args:
            file: One of the stage's `may_read`.
        """
        if not self.has(file):
            return None
        try:
            return self.read(file)
        except UserError as error:  # the default run does not remake such a table
            log.warning("The report leaves a table out. %s", error)
            return None

    def gather(self, file: str, same: Sequence[str] = ()) -> Results:
        """A table and its stamp from `out` and from each folder in it, by the folder's name.

        Args:
            file: One of the stage's `gathers`.
            same: The settings in which each table must agree with this run.
        """
        if file not in self.stage.gathers:
            raise undeclared(self.stage.name, "gathers", file, "gathers")
        for key in same:
            if key not in self.stage.settings:
                raise undeclared(self.stage.name, "reads the setting", key, "settings")
        results = {}
        for folder in variants.present(self.folder, file):
            name = folder.absolute().name
            if folder == self.folder and (folder / name).is_dir():
                name += " itself"
            table, stamp = stamps.load(folder / file)
            now = {key: self._workspace.stamped(key) for key in same}
            if changed := stamps.differences(stamp, now):
                raise UserError(
                    f"{folder / file} is stale: it was made with different "
                    f"{stamps.in_words(changed)}.",
                    f"Give the settings that made it, or run {stamp.stage} there again, "
                    "or move that folder away.",
                )
            results[name] = table, stamp
            self._other_stamps.append(stamp)
        return results

    def write(
        self,
        file: str,
        table: pd.DataFrame,
        notes: dict[str, Any] | None = None,
        legend: str = "",
    ) -> None:
        """Store a table, stamped with all that it depends on.

        Args:
            file: One of the stage's `writes`, which ends in `.parquet`.
            table: The table. Its index is not stored.
            notes: Counts for the stamp and for metrics.json. The inputs' notes are kept too.
            legend: Any text that a later stage needs in order to read the table.
        """
        stage, workspace = self.stage, self._workspace
        if file not in stage.writes:
            raise undeclared(stage.name, "writes", file, "writes")
        if not file.endswith(".parquet") or not isinstance(table, pd.DataFrame):
            raise UserError(
                f"Stage {stage.name} cannot store {file} with run.write.",
                "Give it a DataFrame and a name that ends in .parquet. "
                "Write any other file yourself, into the folder run.out.",
            )
        stage = catalog.stage_named(stage.part_of or stage.name)  # a part writes for the whole
        models = self.models_read
        for role in roles.used_by(stage, workspace.settings):
            model = self.model(role)
            models[role] = model.describe() | {"made_by": dict(model.calls.made_by)}
        settings = stamps.recorded(self._inherited("settings") | workspace.dependencies(stage))
        revisions = {role: model["revision"] for role, model in models.items()}
        stamp = Stamp(
            stage=stage.name,
            hash=digest([settings, revisions]),
            settings=settings,
            models=models,
            notes=self.notes_read | json.loads(json.dumps(notes or {}, default=_as_number)),
            legend=legend,
            prompts=self._inherited("prompts") | self._own_prompts(),
        )
        self._other_stamps.append(stamp)
        try:
            artifacts.save(self.out / file, table, stamp)
        except (ArrowException, TypeError) as error:
            raise UserError(
                f"Stage {stage.name} cannot store {file}: {first_line(error)}",
                "Give each column one type of value.",
            ) from error

    def retire(self, files: Iterable[str]) -> None:
        """Have old files of this stage removed when its new ones take their place.

        Args:
            files: Paths inside the output folder.
        """
        self._workspace.draft.outdated.update(files)

    def show(self, text: str) -> None:
        """Tell the user a result. The command prints it, and `pragmeter.run` returns it.

        Args:
            text: One or more lines.
        """
        self._workspace.show(text)

    def call(self, part: Stage) -> Any:
        """Run one of this stage's parts, which can reach only what the part itself declares.

        Args:
            part: One of `stage.parts`.
        """
        run = Run[Settings](self._workspace, part)
        run.stamps = self.stamps
        return part.function(run)

    def all_settings(self) -> dict[str, Any]:
        """Every setting, for the record of a run. No result may depend on an undeclared one."""
        return self._workspace.settings.model_dump(mode="json")

    def check(self, stage: Stage) -> None:
        """Stop now if a stage's data or model is missing, or its own check refuses the input.

        Args:
            stage: This stage, or one that would run later.
        """
        run, settings = Run[Settings](self._workspace, stage), self._workspace.settings
        for key in stage.data:
            run.data(key)
        for role in roles.used_by(stage, settings):
            roles.check_backend(getattr(settings, role), role, stage.need_of(role), stage.name)
            run.model(role)
        for piece in (stage, *stage.parts):
            if piece.check:
                piece.check(run)

    @property
    def _stamps_seen(self) -> list[Stamp]:
        return [*self.stamps.values(), *self._other_stamps]

    def _inherited(self, field: str) -> dict[str, Any]:
        """One field of the stamps of all tables that this stage has read, merged."""
        parts = [getattr(stamp, field) for stamp in self.stamps.values()]
        return {key: value for part in parts for key, value in part.items()}

    def _input_path(self, file: str) -> Path:
        if file not in self.stage.reads + self.stage.may_read:
            raise undeclared(self.stage.name, "reads", file, "reads")
        return self.folder / file

    def _own_prompts(self) -> dict[str, str]:
        """Hashes of the prompts of the stage's study. A plugin's stage may read any prompt."""
        if "prompt" not in self.stage.settings:
            return {}
        study: Any = catalog.study_of(self.stage)
        hashes = self._workspace.prompts
        if study is None or catalog.is_from_plugin(self.stage):
            return hashes
        names = study.settings.model_fields["prompt"].annotation.model_fields
        return {name: hashes[name] for name in names or hashes}


def _as_number(value: Any) -> Any:
    """A value that JSON lacks, such as one of numpy's numbers, as one that JSON has."""
    return value.tolist() if hasattr(value, "tolist") else str(value)
