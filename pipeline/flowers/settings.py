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

from pipeline.record import Record, template

LOW, HIGH = (
    range(1, 10),
    range(10, 13),
)  # one flower's value is high, and the others' are distinct and low
CLOVER = 2  # what a flower pays when several players pick it
CONDITIONS = ("individual_language", "shared_language", "individual_silent", "shared_silent")


def condition(payoff: str, language: bool) -> str:
    """The name of a cell of the 2 × 2 design."""
    return f"{payoff}_{'language' if language else 'silent'}"


class Game(Record):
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
        """Its cell of the design."""
        return condition(self.payoff, self.language)

    @property
    def random_points(self) -> float:
        """The expected points of a trial, summed over players, if each picks at random."""
        alone = (1 - 1 / self.flowers) ** (self.players - 1)
        value = (_mean(HIGH) + (self.flowers - 1) * _mean(LOW)) / self.flowers
        return self.players * (alone * value + (1 - alone) * CLOVER)

    @property
    def best_points(self) -> float:
        """The same, if they take the best flowers. The kth largest of n low values averages 10 (n+1−k) / (n+1)."""
        return _mean(HIGH) + sum(
            (len(LOW) + 1) * (self.flowers - k) / self.flowers for k in range(1, self.players)
        )


class FlowersSettings(Game):
    path: str = Field(min_length=1)


def _by_condition(value: object) -> object:
    """One value stands for every condition."""
    if isinstance(value, dict) and value.keys() != {*CONDITIONS}:
        raise ValueError(f"give one number, or one for each of {', '.join(CONDITIONS)}")
    return value if isinstance(value, dict) else dict.fromkeys(CONDITIONS, value)


class AgentSettings(Record):
    steps: PositiveInt
    batch: PositiveInt
    optimiser: Literal["adam", "muon"]
    learning_rate: PositiveFloat
    decay: bool
    entropy: Annotated[dict[str, NonNegativeFloat], BeforeValidator(_by_condition)]
    test_deals: int = Field(ge=2)


class PlayerSettings(Record):
    games: PositiveInt
    trials: PositiveInt
    window: NonNegativeInt
    max_tokens: PositiveInt
    temperature: NonNegativeFloat
    moves: Literal["auto", "text"]


class GamePrompts(Record):
    rules: Annotated[str, template("players", "clover", "payoff")]
    payoffs: dict[Literal["individual", "shared"], str] = Field(min_length=2)
    view: Annotated[str, template("trial", "player", "flowers")]
    speak: str
    move: str


def _mean(values: range) -> float:
    return sum(values) / len(values)
