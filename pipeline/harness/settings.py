"""The typed schema of the configuration: the settings of every run, and those that studies add."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    Field,
    NonNegativeInt,
    ValidationError,
    create_model,
)
from pydantic_core import to_jsonable_python

from pipeline.collect.settings import ServeSettings
from pipeline.errors import Problems, UserError, suggest
from pipeline.harness import catalog
from pipeline.io.text import check_encoding
from pipeline.lm import Compute, ModelSpec
from pipeline.record import ONE_OR_MORE, Record

OneOrMore = Annotated[list[str], ONE_OR_MORE]


class Data(Record):
    """A section that names a user's file or folder."""

    path: str = Field(min_length=1)


class Cache(Record):
    dir: str | None


class Compare(Record):
    runs: OneOrMore


class Scorecard(Record):
    """How much the scorecard asks."""

    items: Annotated[int, Field(ge=2)] | None

    def within(self, available: int) -> int:
        """How many of some items the budget allows."""
        return min(available, self.items or available)


class Settings(Record):
    """The settings of every run. A study is a subclass, whose fields are the settings it adds.

    Several studies may add to one section, as they do to `prompt` and `download`.
    """

    stages: OneOrMore = Field(min_length=1)
    plugins: OneOrMore
    model: ModelSpec
    prompt: Record
    seed: NonNegativeInt
    out: str = Field(min_length=1)
    encoding: Annotated[str, AfterValidator(check_encoding)] | None
    cache: Cache
    compute: Compute
    compare: Compare
    scorecard: Scorecard
    serve: ServeSettings
    download: Record


def schema() -> type[Settings]:
    """The class of the whole configuration, with the settings of every study that is loaded."""
    return _combined(tuple(study.settings for study in catalog.studies()))


def roles() -> list[str]:
    """The keys that name a model, such as `model`."""
    return [key for key, field in schema().model_fields.items() if field.annotation is ModelSpec]


def declared_defaults() -> dict[str, Any]:
    """The defaults that studies give in their classes, as a plugin does, and not in params.yaml."""
    return {
        key: to_jsonable_python(field.get_default(call_default_factory=True))
        for key, field in schema().model_fields.items()
        if not field.is_required()
    }


def validate(config: Any, defaults: Mapping[str, Any], problems: Problems) -> Settings:
    """Check every key and value, and add all that is wrong to `problems`.

    A bad section is replaced by its defaults, so that the rest can still be checked.
    A bad section that has no defaults raises.
    """
    try:
        settings = schema().model_validate(config)
    except ValidationError as error:
        for problem in error.errors():
            problems.add(UserError(_explain(problem)))
        bad_keys = {key for problem in error.errors() for key in problem["loc"][:1]}
        mended = {key: value for key, value in config.items() if key not in bad_keys}
        mended |= {key: value for key, value in defaults.items() if key in bad_keys}
        try:
            settings = schema().model_validate(mended)
        except ValidationError:
            raise UserError(_explain(error.errors()[0])) from error
    for text in _disagreements(settings):
        problems.add(UserError(text))
    return settings


def section_at(keys: list[str]) -> Any:
    """The type of the setting that these keys lead to, or None if there is no such setting."""
    section: Any = schema()
    for key in keys:
        field = getattr(section, "model_fields", {}).get(key)
        section = field and field.annotation
    return section


@lru_cache(maxsize=4)
def _combined(studies: tuple[Any, ...]) -> type[Settings]:
    types_by_key: dict[str, list[Any]] = {}
    for study in (Settings, *studies):
        for key, field in study.model_fields.items():
            types = types_by_key.setdefault(key, [])
            if field.annotation not in types:
                types.append(field.annotation)
    shared: dict[str, Any] = {}
    for key, types in types_by_key.items():
        if len(types) == 1:
            continue
        if types[0] is not Record or not all(map(_is_section, types)):
            problem = f"Two studies add a setting named {key}."
            raise UserError(problem, "Give the setting in your plugin another name.")
        shared[key] = (create_model(key.capitalize(), __base__=tuple(reversed(types))), ...)
    bases: Any = (*reversed(studies), Settings)
    return create_model("AllSettings", __base__=bases, **shared)


def _is_section(annotation: Any) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, BaseModel)


def _disagreements(settings: Settings) -> Iterator[str]:
    known = catalog.stages()
    for name in settings.stages:
        if name not in known:
            yield f"stages: there is no '{name}'. {suggest(name, known)}"
    for study in catalog.studies():
        yield from study.problems(settings) if study.problems else ()
    if Path(settings.out).is_file():
        yield f"out: {settings.out} is a file. Choose a folder."


def _explain(problem: Any) -> str:
    *parents, name = [str(part) for part in problem["loc"]] or [""]
    key = "Setting " + ".".join([*parents, name])
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden":
        section = section_at(parents)
        hint = suggest(name, section.model_fields) if _is_section(section) else ""
        if not parents and not hint.startswith("Did you mean"):
            hint = "If a plugin adds it, list that plugin in `plugins`."
        return f"{key}: there is no such setting. {hint}"
    if problem["type"] in {"value_error", "missing"}:
        return f"{key}: {message}"
    return f"{key}: {message}, not {problem['input']!r:.60}"
