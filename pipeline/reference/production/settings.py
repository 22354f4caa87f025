"""The sections of params.yaml for a production experiment."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from pipeline.record import ONE_OR_MORE, Record

Names = Annotated[list[str], ONE_OR_MORE, Field(min_length=1)]


class ResponseSettings(Record):
    """The `responses` section."""

    path: str = Field(min_length=1)
    conditions: Names | None


class PickSettings(Record):
    """The `picks` section."""

    path: str = Field(min_length=1)
    speakers: Annotated[list[Literal["people", "model"]], ONE_OR_MORE, Field(min_length=1)]


class DescribeSettings(Record):
    """The `describe` section."""

    scenes: PositiveInt | None
    samples: PositiveInt


class FitSettings(Record):
    """The `fit` section."""

    speakers: Names | None
    folds: int = Field(ge=2)
    typicality: str = Field(min_length=1)
    costs: str = Field(min_length=1)
