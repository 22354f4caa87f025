"""What the stages of one job share: the settings, the open models, and hashes of the inputs."""

import json
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial, reduce
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from pipeline import registry
from pipeline.errors import UserError
from pipeline.harness import catalog, roles, stamps
from pipeline.harness.declarations import Stage
from pipeline.harness.paths import cache_folder, config_hashes, data_path, under_dvc
from pipeline.harness.settings import Settings
from pipeline.io import outputs
from pipeline.io.artifacts import Stamp
from pipeline.io.files import digest, user_path
from pipeline.io.versions import PROMPT_ORDER
from pipeline.io.watched import Input, Watch
from pipeline.lm import Model, ModelSpec, open_model

log = logging.getLogger(__name__)


class Workspace:
    """One job's state. A stage reaches it only through a `Run`, which holds it to its declaration.

    Args:
        settings: All the settings.
        folder: The output folder.
        show: Takes the text that stages have for the user, such as a summary.
    """

    def __init__(
        self, settings: Settings, folder: Path, show: Callable[[str], object] = print
    ) -> None:
        self.settings, self.folder, self.show = settings, folder, show
        self.draft = outputs.Draft(folder)  # where the present stage writes
        self.stamps_read: dict[str, Stamp] = {}
        self._models: dict[ModelSpec, Model] = {}
        self._model_files: dict[ModelSpec, Watch] = {}
        self._inputs: dict[str, Input] = {}  # by key, as they were when the present stage began
        self._config = config_hashes() if under_dvc() else {}

    @contextmanager
    def running(self, stage: Stage) -> Iterator[None]:
        """Hash a stage's inputs, let it run, and replace its files as a set.

        The output folder must be locked.
        """
        self._inputs = {}
        for model in self._models.values():
            model.calls.made_by.clear()
            model.tally.clear()
        if not stage.writes:
            yield
            return
        inputs = {key: self._input(key) for key in stage.data}
        readable = stage.reads + stage.may_read
        with outputs.replacing(self.folder, stage.name, stage.writes, readable) as self.draft:
            try:
                yield
                self._note_changes(stage, inputs)
            finally:
                self.draft = outputs.Draft(self.folder)

    def data(self, key: str) -> Path:
        """The file or folder that a setting names."""
        path = data_path(str(self._get(key)))
        if not stamps.exists(path):
            raise UserError(
                f"{key} is {path}, which does not exist.",
                "Check the path. `pragmeter stages=download` fetches the corpora.",
            )
        return path

    def model(self, spec: ModelSpec, role: str) -> Model:
        """A model, which is opened once in a job. `role` is its key, for messages."""
        if spec not in self._models:
            self._model_files[spec] = Watch(partial(roles.local_files, spec))  # before the hash
            cache = cache_folder(self.settings.cache.dir)
            self._models[spec] = open_model(spec, self.settings.compute, cache, role)
        return self._models[spec]

    def calls(self) -> tuple[int, int]:
        """How many model calls have been computed, and how many came from the cache."""
        calls = [model.calls for model in self._models.values()]
        return sum(call.computed for call in calls), sum(call.reused for call in calls)

    def close(self) -> None:
        """Free the models' weights. They load again if they are needed."""
        for model in self._models.values():
            model.close()

    def stamped(self, key: str) -> Any:
        """A setting as a stamp holds it. A file, or a whole section, is held as a hash."""
        if any(key in stage.data for stage in catalog.stages().values()):
            return self._input(key).hash
        value = self._get(key)
        if not isinstance(value, BaseModel):
            return json.loads(json.dumps(value, default=str))
        text = stamps.section_as_text(value)
        return digest(_in_released_order(text) if key == "prompt" else text)

    def dependencies(self, stage: Stage) -> dict[str, Any]:
        """The settings, data and plugins that a stage itself depends on, as a stamp holds them."""
        specs = [getattr(self.settings, role) for role in roles.used_by(stage, self.settings)]
        backends = [registry.entry("back end", spec.backend) for spec in specs]
        plugins = [entry for entry in catalog.plugins_of(stage) + backends if entry.code]
        values = {key: self.stamped(key) for key in stage.settings_in_use(self.settings)}
        return values | {entry.key: entry.code for entry in plugins}

    @cached_property
    def prompts(self) -> dict[str, str]:
        """A hash of each prompt."""
        texts = self.settings.prompt.model_dump(mode="json")
        return {name: digest(text)[:16] for name, text in texts.items()}

    def changes_since(self, stamp: Stamp, writer: Stage) -> list[str]:
        """What a stored table was made from that is no longer the same."""
        if stamp.stage != writer.name:
            return [f"code: that of the stage {stamp.stage}"]
        changed = stamps.differences(stamp, self._with_earlier(writer), self.prompts)
        for role, then in stamp.models.items():
            spec: Any = getattr(self.settings, role, None)
            if opened := self._models.get(spec):
                others = [opened.describe()]
            else:
                others = [x.models[role] for x in self.stamps_read.values() if role in x.models]
            if role not in changed and any(x["revision"] != then["revision"] for x in others):
                changed.append(f"{role} weights")
        return [key for key in changed if key.removesuffix(" weights") not in writer.outlives]

    def _with_earlier(self, stage: Stage) -> dict[str, Any]:
        """All that a stage depends on, directly or through the tables that it reads."""
        writers, stages = catalog.writers(), [stage]
        for reader in stages:  # the list grows as we go
            optional = [file for file in reader.may_read if (self.folder / file).exists()]
            for file in (*reader.reads, *optional):
                if writers[file].name not in {known.name for known in stages}:
                    stages.append(writers[file])
        return {key: x for known in stages for key, x in self.dependencies(known).items()}

    def _input(self, key: str) -> Input:
        if key not in self._inputs:
            path = self.data(key)
            self._inputs[key] = Input(path, self._is_output_in(path))
        return self._inputs[key]

    def _is_output_in(self, data: Path) -> Callable[[Path], bool]:
        """A test for the files that runs write inside a folder of data, such as `.`."""
        top, out = data.resolve(), user_path(self.settings.out)
        written = [out, cache_folder(self.settings.cache.dir)]
        places = [place.resolve() for place in written if place and top in place.resolve().parents]
        if out.resolve() == top:
            writers = catalog.writers().items()  # but what `generate` writes is data
            places += [top / name for name, stage in writers if stage.name != "generate"]
        return lambda file: any(
            (top / file.relative_to(data)).is_relative_to(place) for place in places
        )

    def _note_changes(self, stage: Stage, inputs: dict[str, Input]) -> None:
        """A stage may have read either version of a changed input, so its results are stale."""
        watches: dict[str, Watch] = {
            role: self._model_files[getattr(self.settings, role)]
            for role in roles.used_by(stage, self.settings)
        }
        changes = {key: watch.changed() for key, watch in (watches | inputs).items()}
        changed = {key: files[0] for key, files in changes.items() if files}
        if under_dvc():  # a stamp has the settings as they were read, but DVC records them later
            now = config_hashes()
            edited = [file for file, then in self._config.items() if now.get(file) != then]
            changed |= {str(file): file for file in edited}
        if not changed:
            return
        files = " and ".join(map(str, changed.values()))
        problem = f"{files} changed while {stage.name} ran, so its result is stale."
        if under_dvc():  # which would record the new file as the source of this result
            raise UserError(problem, "Run dvc repro again.")
        log.warning("%s Run %s again.", problem, stage.name)
        for table in self.draft.path.glob("*.parquet"):
            stamps.mark_as_stale(table, list(changed))

    def _get(self, key: str) -> Any:
        return reduce(getattr, key.split("."), self.settings)


def _in_released_order(prompts_json: str) -> str:
    prompts = json.loads(prompts_json)
    ordered = {name: prompts[name] for name in [*PROMPT_ORDER, *prompts] if name in prompts}
    return json.dumps(ordered, ensure_ascii=False, separators=(",", ":"))
