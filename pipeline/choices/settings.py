"""The settings of forced-choice experiments."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from pipeline.record import ONE_OR_MORE, Record, template

Method = Literal["label", "written", "summed", "per_token"]  # the first that is used is headlined


class ChoiceSettings(Record):
    """The `choices` section of params.yaml."""

    path: str = Field(min_length=1)
    answers: str = Field(min_length=1)
    methods: Annotated[list[Method], ONE_OR_MORE, Field(min_length=1)]
    items: PositiveInt | None
    orders: PositiveInt | None
    prompt: Annotated[str, template("context", "label", "options")]
    authors_prompts: bool
    join: Literal["moved", "as_written"]
    hu: str
    franke: str
