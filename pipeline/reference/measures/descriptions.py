"""Measures of one description. The profile gives each speaker's average of every such measure."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from numpy.typing import ArrayLike

from pipeline import registry, stats
from pipeline.reference.domain import Domain, Features
from pipeline.reference.scenes import Scene


@dataclass(frozen=True)
class Said:
    """A description of a target in a scene, as a measure's function gets it.

    Attributes:
        features: The (attribute, value) pairs that it names.
        scene: The objects.
        target: The target's place among `scene.things`.
        domain: The attributes and their words.
        prior: The listener's weight for each object.
    """

    features: Features
    scene: Scene
    target: int
    domain: Domain
    prior: Sequence[float]

    @property
    def text(self) -> str:
        """The description in the domain's words, such as `a large, red chair`."""
        return self.domain.describe(self.features)

    @property
    def attributes(self) -> dict[str, str]:
        """The value of each attribute that it names."""
        return dict(self.features)

    @property
    def is_true(self) -> bool:
        """Whether it is true of the target."""
        return self.features <= self._of_target

    @cached_property
    def matches(self) -> int:
        """How many objects it is true of."""
        return sum(self.features <= thing.features for thing in self.scene.things)

    @cached_property
    def redundant(self) -> set[str]:
        """The attributes that could each be left out, and leave just one object that fits."""
        lacks = [self.features - thing.features for thing in self.scene.things]
        return {x[0] for x in self.features if self.matches + lacks.count(frozenset([x])) == 1}

    @cached_property
    def lacking(self) -> set[str]:
        """The target's unnamed attributes that would each rule out another object."""
        unnamed = self._of_target - self.features
        fitting = [thing for thing in self.scene.things if self.features <= thing.features]
        return {name for thing in fitting for name, _ in unnamed - thing.features}

    @property
    def _of_target(self) -> Features:
        return self.scene.things[self.target].features


MeasureFunction = Callable[[Said], float | None]


@dataclass(frozen=True)
class Measure:
    """A registered measure. `measure` explains the fields."""

    function: MeasureFunction
    share: bool


def measure(function: MeasureFunction | None = None, *, share: bool = False) -> Any:
    """Register a measure of descriptions, which has the name of its function.

    The report's profile then gives its average for the model, for people, for RSA and for the
    controls, with intervals. The model's also goes into metrics.json and `compare`.

    Args:
        function: Takes a `Said`, and returns a number. It returns None for a description that
            should not count, and the average is then over the others.
        share: Whether the number is always from 0 to 1, which allows a better interval.

    Example:
        >>> @pragmeter.measure
        ... def words(said):
        ...     return len(said.text.split())
    """

    def register(function: MeasureFunction) -> MeasureFunction:
        registry.add("measure", function.__name__, Measure(function, share), function)
        return function

    return register(function) if function else register


def added_by_plugins() -> list[str]:
    """The names of the measures that do not come with pragmeter."""
    return [entry.name for entry in registry.entries("measure") if entry.code]


def is_share(name: str) -> bool:
    """Whether a column of the profile is always from 0 to 1."""
    return name not in added_by_plugins() or registry.get("measure", name).share


def average(name: str, values: ArrayLike) -> stats.Estimate:
    """The mean of a column of the profile over scenes, with an interval that suits it."""
    return stats.share(values) if is_share(name) else stats.mean(values)


@measure(share=True)
def true(said: Said) -> float:
    """The description is true of the target."""
    return said.is_true


@measure(share=True)
def identifying(said: Said) -> float:
    """The description is true of the target, and of no other object."""
    return said.is_true and said.matches == 1


@measure(share=True)
def listener_success(said: Said) -> float:
    """The probability that a literal listener picks the target."""
    if not said.is_true:
        return 0.0
    weights = zip(said.scene.things, said.prior, strict=True)
    fitting = sum(weight for thing, weight in weights if said.features <= thing.features)
    return said.prior[said.target] / fitting


@measure(share=True)
def overspecified(said: Said) -> float | None:
    """A true description names an attribute, other than the noun, that is not needed."""
    return bool(said.redundant - {said.domain.noun}) if said.is_true else None


@measure(share=True)
def underspecified(said: Said) -> float | None:
    """A true description fits several objects."""
    return said.matches > 1 if said.is_true else None
