"""How a study and its stages say what they are.

The checks before a run, the stamps, the DVC files and the help are all derived from this.
"""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args

from pipeline import registry
from pipeline.errors import UserError

Need = Literal["text", "probabilities", "weights"]  # a model that gives one gives those before it
Names = str | Iterable[str]
Definition = TypeVar("Definition", bound=Callable[..., Any])

MAIN_REPORT = "correlate"  # the stage that puts the chapters together
SCORECARD = "scorecard"  # the stage that puts the studies' rows together


@dataclass(frozen=True)
class Stage:
    """A stage, or one study's part of a stage. `stage` explains each field."""

    name: str
    function: Callable[..., Any]
    settings: tuple[str, ...] = ()  # with the keys of `data` among them
    data: tuple[str, ...] = ()
    shows: tuple[str, ...] = ()
    validates: tuple[str, ...] = ()
    reads: tuple[str, ...] = ()
    may_read: tuple[str, ...] = ()
    gathers: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    outlives: tuple[str, ...] = ()
    plugins: tuple[str, ...] = ()
    needs: Need | Mapping[str, Need] = "probabilities"
    unused: Callable[[Any], Iterable[str]] | None = None
    check: Callable[[Any], object] | None = None
    part_of: str | None = None
    parts: tuple["Stage", ...] = ()

    @property
    def summary(self) -> str:
        """The first line of the function's docstring."""
        return (inspect.getdoc(self.function) or "").partition("\n")[0]

    def need_of(self, role: str) -> Need:
        """What the model of a role must be able to give."""
        return self.needs if isinstance(self.needs, str) else self.needs.get(role, "text")

    def settings_in_use(self, settings: Any) -> list[str]:
        """The keys that the results depend on, under these settings."""
        unused = set(self.unused(settings)) if self.unused else set()
        return [key for key in self.settings if key not in unused]

    def with_parts(self, parts: Sequence["Stage"]) -> "Stage":
        """The whole stage, which declares all that any of its parts does."""
        lists = [x.name for x in fields(self) if x.default == () and x.name != "parts"]
        joined: dict[str, Any] = {
            name: _names(item for piece in (self, *parts) for item in getattr(piece, name))
            for name in lists
        }
        return replace(self, **joined, parts=tuple(parts))


@dataclass(frozen=True)
class Step:
    """One entry of a dvc.yaml. Its text may use DVC's own `${item}` and `${key}`.

    Attributes:
        stage: The stage that it runs.
        name: Its name in dvc.yaml, where that is not the stage's.
        folder: Where it writes, inside the study's output folder.
        overrides: Settings that it gives on the command line.
        foreach: DVC repeats the step for each of these.
        matrix: DVC repeats the step for each combination of these.
        settings_of: Stages outside the file whose tables it may read. DVC has no optional
            inputs, so the step depends on those stages' settings instead.
    """

    stage: str
    name: str = ""
    folder: str = ""
    overrides: Mapping[str, str] = field(default_factory=dict)
    foreach: list[str] | dict[str, str] | None = None
    matrix: dict[str, list[Any]] | None = None
    settings_of: tuple[str, ...] = ()


@dataclass(frozen=True)
class Study:
    """A study. `study` explains each field."""

    name: str
    settings: type
    position: int
    main_run: tuple[Step, ...] | None
    own_run: tuple[Step, ...]
    plots: Mapping[str, Any]
    downloads: tuple[str, ...]
    problems: Callable[[Any], Iterable[str]] | None
    adjust: Callable[[Any, Any, Path], bool] | None

    def is_home_of(self, function: Callable[..., Any]) -> bool:
        """Whether a function is in the study's file, or in its package."""
        return f"{function.__module__}.".startswith(f"{self.settings.__module__}.")


def study(
    name: str,
    *,
    main_run: Sequence[str | Step] | None = None,
    own_run: Sequence[str | Step] = (),
    plots: Mapping[str, Any] | None = None,
    downloads: Names = (),
    position: int = 100,
    problems: Callable[[Any], Iterable[str]] | None = None,
    adjust: Callable[[Any, Any, Path], bool] | None = None,
) -> Callable[[Definition], Definition]:
    """Declare a study, on a subclass of `Settings` whose fields are the settings that it adds.

    The stages in the same file or package are the study's stages.

    Args:
        name: The study's name, which also names its folder in studies/.
        main_run: The stages that join the default run and dvc.yaml. By default, all do.
        own_run: The stages of a DVC file of its own, studies/NAME/dvc.yaml.
        plots: Entries for the `plots` of dvc.yaml, by title.
        downloads: The paths that its part of `download` writes, which projects keep out of git.
        position: Studies run, and appear in the report, from the lowest position up.
        problems: Given the settings, yields a message for each that conflicts with another.
        adjust: Given the configuration, the settings and the output folder, may change the
            configuration before a run. It returns whether it has.

    Example:
        >>> class Irony(pragmeter.Record):
        ...     repeats: int = 3
        >>> @pragmeter.study("irony")
        ... class IronyStudy(pragmeter.Settings):
        ...     irony: Irony = Irony()  # so irony.repeats=5 is now a setting
    """
    _require_text(name, '@pragmeter.study("NAME")')

    def register(settings: Definition) -> Definition:
        if not hasattr(settings, "model_fields"):
            raise UserError(
                f"The study {name} is not a class of settings.",
                "Put @pragmeter.study on a subclass of pragmeter.Settings.",
            )
        assert isinstance(settings, type)
        declared = Study(
            name=name,
            settings=settings,
            position=position,
            main_run=None if main_run is None else _steps(main_run),
            own_run=_steps(own_run),
            plots=plots or {},
            downloads=_names(downloads),
            problems=problems,
            adjust=adjust,
        )
        registry.add("study", name, declared, settings)
        return settings

    return register


def stage(
    function: Callable[..., Any] | None = None,
    /,
    *,
    settings: Names = (),
    data: Names = (),
    reads: Names = (),
    writes: Names = (),
    needs: Need | Mapping[str, Need] = "probabilities",
    may_read: Names = (),
    gathers: Names = (),
    shows: Names = (),
    validates: Names = (),
    outlives: Names = (),
    plugins: Names = (),
    unused: Callable[[Any], Iterable[str]] | None = None,
    check: Callable[[Any], object] | None = None,
    part_of: str | None = None,
) -> Callable[[Definition], Definition]:
    """Declare a stage, on a function that takes a `Run`. The stage has the function's name.

    The function can reach the settings and files that are declared here, and no others.
    Most stages need only the first five arguments.

    Args:
        function: The function, if the decorator is used with no arguments.
        settings: The keys that its results depend on, such as `model`, `seed` or `rsa.alpha`.
        data: The keys that name a user's file or folder, which `run.data` gives.
        reads: The tables of earlier stages that it needs, which `run.read` gives.
        writes: The files and folders that it writes. Give tables to `run.write`.
        needs: What its models must give: `text`, `probabilities` or `weights`. A dict gives
            this by the model's key, and a model that the dict leaves out must give text.
        may_read: Tables that it reads only if they are there, or only under some settings.
        gathers: Tables that it collects from `out` and the folders in it, with `run.gather`.
        shows: Keys that it only prints in its results, such as the name of a file.
        validates: Keys that it only checks, for the sake of a later stage.
        outlives: Keys that a later stage may change and still read this stage's results.
        plugins: The kinds of plugin that it calls, such as `speaker`.
        unused: Given all settings, yields those of its keys that do not matter under them.
        check: Gets the `Run` before any stage starts, to refuse bad input early.
        part_of: Makes the function a part of that stage, and not a stage of its own.

    Example:
        >>> @pragmeter.stage(reads="objects.parquet", writes="sizes.parquet")
        ... def sizes(run):
        ...     "Count the objects in each scene."
        ...     objects = run.read("objects.parquet")
        ...     run.write("sizes.parquet", objects.value_counts("scene").reset_index())
    """

    def register(function: Definition) -> Definition:
        declared = Stage(
            name=function.__name__,
            function=function,
            settings=_names([*_names(data), *_names(settings)]),
            data=_names(data),
            shows=_names(shows),
            validates=_names(validates),
            reads=_names(reads),
            may_read=_names(may_read),
            gathers=_names(gathers),
            writes=_names(writes),
            outlives=_names(outlives),
            plugins=_names(plugins),
            needs=needs,
            unused=unused,
            check=check,
            part_of=part_of,
        )
        _refuse_mistakes(declared)
        registry.add("part" if part_of else "stage", declared.name, declared, function)
        return function

    return register(function) if function else register


def chapter(*, reads: Names, **declarations: Any) -> Callable[[Definition], Definition]:
    """Add to the main report, with a function that takes a `Run` and returns a `Chapter`.

    Args:
        reads: The tables that it reports on. If none of them is there, it is left out.
        **declarations: Any other argument of `stage`, such as `settings`.

    Example:
        >>> @pragmeter.chapter(reads="objects.parquet")
        ... def objects_chapter(run):
        ...     count = len(run.read("objects.parquet"))
        ...     return pragmeter.Chapter(findings={"Objects": f"There are {count}."})
    """
    return stage(reads=reads, part_of=MAIN_REPORT, **declarations)


def task(**declarations: Names) -> Callable[[Definition], Definition]:
    """Add a task to `pragmeter serve`, with a function that takes a `Run` and returns a `Task`.

    Args:
        **declarations: The `data`, `settings`, `reads` and `may_read` of `stage`.
    """
    names: dict[str, Any] = {key: _names(value) for key, value in declarations.items()}
    names["settings"] = (*names.get("data", ()), *names.get("settings", ()))

    def register(function: Definition) -> Definition:
        registry.add(
            "task", function.__name__, Stage(function.__name__, function, **names), function
        )
        return function

    return register


def _refuse_mistakes(declared: Stage) -> None:
    needs = declared.needs
    for need in needs.values() if isinstance(needs, Mapping) else [needs]:
        if need not in get_args(Need):
            problem = f"Stage {declared.name} needs {need!r}, which no model gives."
            raise UserError(problem, f"Choose from: {', '.join(get_args(Need))}.")
    for file in declared.writes:
        if Path(file).name != file or file in {"", ".."}:
            problem = f"Stage {declared.name} writes '{file}', which is not a plain name."
            raise UserError(problem, "Declare a file, or a whole folder, directly inside `out`.")


def _names(names: Names) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(dict.fromkeys(names))


def _steps(steps: Sequence[str | Step]) -> tuple[Step, ...]:
    return tuple(Step(step) if isinstance(step, str) else step for step in steps)


def _require_text(name: object, usage: str) -> None:
    if not isinstance(name, str):
        raise UserError("This decorator takes a name.", f"Write {usage}.")
