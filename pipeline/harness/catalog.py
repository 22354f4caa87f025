"""All the studies and stages that are registered now, and the order in which stages run."""

from collections.abc import Collection, Iterator
from functools import lru_cache

from pipeline import registry
from pipeline.errors import RENAME, UserError, suggest
from pipeline.harness.declarations import MAIN_REPORT, Stage, Step, Study
from pipeline.harness.plugins import load_installed


def studies() -> list[Study]:
    """Every study, in the order of their positions."""
    load_installed()
    return sorted(registry.values("study").values(), key=lambda study: study.position)


def study_of(stage: Stage) -> Study | None:
    """The study in whose file or package a stage is defined."""
    return next((study for study in studies() if study.is_home_of(stage.function)), None)


def stages() -> dict[str, Stage]:
    """Every stage by name, each joined with its parts."""
    load_installed()
    return _joined(_Registered(registry.entries("stage") + registry.entries("part")))


def tasks() -> dict[str, Stage]:
    """Every task of `pragmeter serve` by name, in the order of their studies."""
    load_installed()
    return {task.name: task for task in sorted(registry.values("task").values(), key=_position)}


def writers() -> dict[str, Stage]:
    """For each file or folder that a stage writes, that stage."""
    return {file: stage for stage in stages().values() for file in stage.writes}


def main_run() -> list[Step]:
    """The steps of the default run and of dvc.yaml, in order."""
    steps: list[Step] = []
    for study in studies():
        if study.main_run is None:
            steps += [Step(name) for name, stage in stages().items() if study_of(stage) is study]
        else:
            steps += study.main_run
    for name, stage in stages().items():
        if is_from_plugin(stage) and not study_of(stage):
            steps.append(Step(name))
    for step in steps:  # the list grows by the stages that these cannot do without
        needed = [writers()[file].name for file in stage_named(step.stage).reads]
        steps += [Step(name) for name in needed if name not in {step.stage for step in steps}]
    by_stage = {step.stage: step for step in [*steps, Step(MAIN_REPORT)]}
    return [by_stage[stage.name] for stage in _after_their_inputs(list(by_stage))]


def steps_for(names: Collection[str] | None) -> list[Step]:
    """The steps of dvc.yaml, in a project whose params.yaml may list its own `stages`."""
    if names is None:
        return main_run()
    planned = {step.stage: step for step in main_run()}
    chosen = in_order([stage_named(name).name for name in names])
    return [planned.get(stage.name, Step(stage.name)) for stage in chosen]


def in_order(names: Collection[str]) -> list[Stage]:
    """Some stages in running order. Those that write no results, such as checks, go first."""
    planned = [*main_run(), *(step for study in studies() for step in study.own_run)]
    listed = dict.fromkeys([*(step.stage for step in planned), *stages()])
    chosen = [name for name in listed if name in names]
    return _after_their_inputs(sorted(chosen, key=lambda name: bool(stages()[name].writes)))


def for_text_models() -> str:
    """A sentence on what can be run with a model that gives no probabilities."""
    names = [stage.name for stage in in_order(stages()) if stage.needs == "text"]
    return f"A chat server can run: {', '.join(names)}."


def is_from_plugin(stage: Stage) -> bool:
    """Whether a stage is one that does not come with pragmeter."""
    return registry.entry("stage", stage.name).code is not None


def plugins_of(stage: Stage) -> list[registry.Entry]:
    """The plugins whose code a stage runs, apart from the back ends of its models."""
    pieces = [stage, *stage.parts]
    own = [registry.entry("stage", stage.name)]
    own += [registry.entry("part", part.name) for part in stage.parts]
    own += [registry.entry("study", study.name) for study in map(study_of, pieces) if study]
    called = [entry for kind in stage.plugins for entry in registry.entries(kind)]
    return [entry for entry in own + called if entry.code]


def stage_named(name: str) -> Stage:
    """A stage by a name that a user has written."""
    if name not in stages():
        raise UserError(f"There is no stage named '{name}'.", suggest(name, stages()))
    return stages()[name]


def _after_their_inputs(names: list[str]) -> list[Stage]:
    """The stages in the order given, but each after those of them that write its inputs."""
    writer, seen = writers(), set()

    def with_earlier(name: str) -> Iterator[Stage]:
        if name in names and name not in seen:
            seen.add(name)
            stage = stage_named(name)
            for file in stage.reads + stage.may_read + stage.gathers:
                yield from with_earlier(writer[file].name)
            yield stage

    return [stage for name in names for stage in with_earlier(name)]


class _Registered(list[registry.Entry]):
    """Entries as the key of a cache. Entries that hold the same functions compare equal."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(tuple(entry.value.function for entry in self))


@lru_cache(maxsize=4)
def _joined(entries: _Registered) -> dict[str, Stage]:
    """Join the stages with their parts, and refuse declarations that do not fit together."""
    whole = {entry.name: entry.value for entry in entries if entry.kind == "stage"}
    parts = sorted((entry.value for entry in entries if entry.kind == "part"), key=_position)
    for part in parts:
        if part.part_of not in whole:
            problem = f"{part.name} is a part of '{part.part_of}', which is no stage."
            raise UserError(problem, suggest(part.part_of, whole))
    joined = {
        name: stage.with_parts([part for part in parts if part.part_of == name])
        for name, stage in whole.items()
    }
    writer: dict[str, str] = {}
    for stage in joined.values():
        for file in stage.writes:
            if writer.setdefault(file, stage.name) != stage.name:
                problem = f"The stages {writer[file]} and {stage.name} both write {file}."
                raise UserError(problem, RENAME)
    for stage in [*parts, *whole.values()]:
        for file in stage.reads + stage.may_read + stage.gathers:
            if file not in writer:
                problem = f"{stage.name} reads {file}, which no stage writes."
                raise UserError(problem, suggest(file, writer))
    return joined


def _position(part: Stage) -> float:
    study = study_of(part)
    return study.position if study else float("inf")
