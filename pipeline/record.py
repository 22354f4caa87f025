"""The base of every record that is read from configuration."""

from string import Formatter

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict

# For `Annotated`: a list of names, which may also be given as one name.
ONE_OR_MORE = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)


class Record(BaseModel):
    """Frozen, and intolerant of unknown keys."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False
    )


def template(*names: str) -> AfterValidator:
    """For `Annotated`: a prompt that must have just these fields."""
    return AfterValidator(lambda text: check_template(text, *names))


def check_template(text: str, *names: str) -> str:
    """The text, if it has just these fields."""
    fields = {name for _, name, _, _ in Formatter().parse(text) if name is not None}
    if fields != set(names):
        wanted = ", ".join("{" + name + "}" for name in names)
        raise ValueError(f"the template must have just these fields: {wanted}")
    # Every field is filled with text, so a format that is meant for a number raises here.
    text.format(**dict.fromkeys(names, ""))
    return text
