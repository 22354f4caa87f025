"""The base of every record that is read from configuration."""

from string import Formatter

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict

ONE_OR_MORE = BeforeValidator(
    lambda value: [value] if isinstance(value, str) else value
)  # for a list of names


class Record(BaseModel):
    """Frozen, and intolerant of unknown keys."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False
    )


def template(*names: str) -> AfterValidator:
    """For `Annotated`: a prompt that must have just these fields."""

    def check(text: str) -> str:
        if {name for _, name, _, _ in Formatter().parse(text) if name is not None} != set(names):
            raise ValueError(
                f"the template must have just these fields: {', '.join(f'{{{n}}}' for n in names)}"
            )
        text.format(
            **dict.fromkeys(names, "")
        )  # every field gets text, so a number's format raises here
        return text

    return AfterValidator(check)
