"""The settings of the game, and of each kind of player."""

from typing import Annotated, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from pipeline.errors import suggest
from pipeline.record import Record, template

# In each deal, one flower has a high value, and the others have distinct low values.
LOW = range(1, 10)
HIGH = range(10, 13)
CLOVER = 2  # what a flower pays when several players pick it
PAYOFFS = ("individual", "shared")
CONDITIONS = ("individual_language", "shared_language", "individual_silent", "shared_silent")


def condition(payoff: str, language: bool) -> str:
    """The name of a cell of the 2 × 2 design."""
    return f"{payoff}_{'language' if language else 'silent'}"


class Game(Record):
    """The size of a game, and the condition in which it is played."""

    payoff: Literal["individual", "shared"]
    language: bool
    players: int = Field(ge=2)
    flowers: int = Field(le=len(LOW) + 1)
    rounds: PositiveInt  # of dialogue

    @model_validator(mode="after")
    def _a_flower_each(self) -> Self:
        if self.flowers < self.players:
            raise ValueError("there must be at least as many flowers as players")
        return self

    @property
    def condition(self) -> str:
        """The name of the game's cell of the design."""
        return condition(self.payoff, self.language)

    @property
    def random_points(self) -> float:
        """The expected points of a trial, summed over players, if each picks at random."""
        alone = (1 - 1 / self.flowers) ** (self.players - 1)
        value = (_mean(HIGH) + (self.flowers - 1) * _mean(LOW)) / self.flowers
        return self.players * (alone * value + (1 - alone) * CLOVER)

    @property
    def best_points(self) -> float:
        """The expected points of a trial, summed over players, if they take the best flowers.

        The kth largest of n low values averages 10 (n+1−k) / (n+1).
        """
        best_low_values = [
            (len(LOW) + 1) * (self.flowers - k) / self.flowers for k in range(1, self.players)
        ]
        return _mean(HIGH) + sum(best_low_values)


class FlowersSettings(Game):
    """The game, and the folder of the games that people played."""

    path: str = Field(min_length=1)


def _by_condition(value: object) -> object:
    """A setting's value in each condition. A single value stands for every condition."""
    if not isinstance(value, dict):
        return dict.fromkeys(CONDITIONS, value)
    if value.keys() != set(CONDITIONS):
        raise ValueError(f"give one number, or one for each of {', '.join(CONDITIONS)}")
    return value


class AgentSettings(Record):
    """How the learning agents are trained and tested."""

    steps: PositiveInt
    batch: PositiveInt
    optimiser: Literal["adam", "muon"]
    learning_rate: PositiveFloat
    decay: bool
    entropy: Annotated[
        dict[str, NonNegativeFloat | Literal["team"]], BeforeValidator(_by_condition)
    ]
    test_deals: int = Field(ge=2)
    design: Literal["own", "paper"] = "own"


class PlayerSettings(Record):
    """How a language model plays."""

    games: PositiveInt
    trials: PositiveInt
    window: NonNegativeInt
    max_tokens: PositiveInt
    temperature: NonNegativeFloat
    moves: Literal["auto", "text"]


def _listed(conditions: object) -> object:
    names = CONDITIONS if conditions == "all" else conditions
    names = [names] if isinstance(names, str) else names
    if names is not None and not (isinstance(names, list | tuple) and names):
        raise ValueError("give null, all, or a list of conditions")
    if unknown := [name for name in names or () if name not in CONDITIONS]:
        raise ValueError(f"there is no '{unknown[0]}'. {suggest(str(unknown[0]), CONDITIONS)}")
    return names


class LiveSettings(Record):
    """How people play through a link. Seats are numbered from 1."""

    conditions: Annotated[list[str] | None, BeforeValidator(_listed)]
    trials: PositiveInt
    seconds: PositiveFloat
    feedback_seconds: PositiveFloat
    model_seats: Annotated[
        list[PositiveInt], BeforeValidator(lambda x: [x] if isinstance(x, int) else x)
    ]
    model_messages: NonNegativeInt


class GamePrompts(Record):
    """The wording of the game for a language model."""

    rules: Annotated[str, template("players", "clover", "payoff")]
    payoffs: dict[Literal["individual", "shared"], str] = Field(min_length=2)
    view: Annotated[str, template("trial", "player", "flowers")]
    speak: str
    move: str


def _mean(values: range) -> float:
    return sum(values) / len(values)
