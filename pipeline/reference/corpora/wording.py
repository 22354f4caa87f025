"""Words for a table of scenes: the chosen domain's where it has them, and plain ones elsewhere."""

from collections import Counter
from collections.abc import Collection, Sequence

from pipeline.errors import Problems, UserError
from pipeline.io import notices
from pipeline.io.cells import NO, YES
from pipeline.reference.agreement import Words, form_names
from pipeline.reference.corpora.vocabulary import (
    Values,
    is_lent,
    with_plain_english,
    without_tunas_words,
)
from pipeline.reference.domain import Attribute, Domain, Phrases

FIRST = ("size", "colour")  # spoken in this order, unless the domain places them
# Usual names for the levels of naming, from the most specific to the most general.
LEVELS = ("subtype", "sub", "subordinate", "basic", "type", "supertype", "super", "superordinate")
FACING = {"left": "to the left", "right": "to the right", "front": "forwards", "back": "backwards"}


def fit_domain(domain: Domain, values: Values, lacked: Collection[str]) -> Domain:
    """The domain with just a table's attributes, and with words for all of their values.

    Args:
        domain: The domain that the user chose.
        values: The values that the table has, by attribute.
        lacked: The attributes that some object lacks.
    """
    if is_lent(domain, values):
        domain = without_tunas_words(domain, values)
    levels = [name for name in domain.levels or LEVELS if name in values]
    if domain.levels or len(levels) > 1:
        domain = domain.model_copy(update={"levels": levels})
    first = [name for name in FIRST if name not in domain.attributes]
    order = dict.fromkeys([*first, *domain.attributes, *values])
    uses = Counter(value.casefold() for column in values.values() for value in column)
    attributes = {
        name: _fit_attribute(name, domain, values, uses, optional=name in lacked)
        for name in order
        if name in values
    }
    update = {
        "preference": [name for name in domain.preference if name in values],
        "contrast": [name for name in domain.contrast if name in values],
        "attributes": attributes if domain.classes else with_plain_english(attributes),
    }
    fitted = domain.model_copy(update=update)
    if domain.classes:
        _check_words(domain, fitted, values)
    return fitted


def narrowed(domain: Domain, values: Values) -> Domain:
    """A fitted domain, without the values that the table does not use."""
    attributes = {
        name: _keeping(attribute, values[name]) for name, attribute in domain.attributes.items()
    }
    return domain.model_copy(update={"attributes": attributes})


def _check_words(chosen: Domain, fitted: Domain, values: Values) -> None:
    """Refuse a table with words that the chosen domain cannot make agree.

    A modifier that the domain does not word might need a form for each class, and its plain
    wording might hold English. So it is never spoken as it stands.
    """
    forms = ", ".join(f"{form}: ..." for form in form_names(chosen.classes))
    problems = Problems()
    with problems.noting():
        fitted.check_agreement()
    for name, table_values in values.items():
        given = chosen.attributes.get(name, Attribute())
        unworded = [value for value in table_values if value not in given.wording]
        if unworded and not given.template and fitted.place_of(name) != "noun":
            problem = f"There are no words for {notices.listed(unworded)}, under '{name}'."
            fix = (
                f"Add each to attributes.{name}.wording, as {{{forms}}}, "
                "or as plain words if it never changes."
            )
            problems.add(UserError(problem, fix))
    if problems.found:
        raise UserError(
            "The table of scenes has words that your file in conf/domain/ cannot make agree.",
            "\n".join(problems.found),
        )


def _fit_attribute(
    name: str, domain: Domain, values: Values, uses: Counter[str], optional: bool
) -> Attribute:
    """Word one attribute of a table. `uses` counts the attributes that have each value."""
    table_values = values[name]
    given = domain.attributes.get(name, Attribute())
    # The table's own use of a word wins. If it has a `red` collar, `red` is not a colour, and if it
    # has the value `black`, `black` is not a word for `grey`.
    unused = [value for value in given.named if value.casefold() not in uses]
    given = _keeping(given, [*table_values, *unused])

    has_noun = any(noun in values for noun in domain.nouns)
    is_noun = name in domain.nouns or (name.lower() == "type" and not has_noun)
    stands_alone = all(
        uses[value.casefold()] == 1 and not value[0].isdigit() for value in table_values
    )
    plain = _plain(name.lower(), table_values, is_noun, stands_alone)
    wording: dict[str, Words] = {**plain.wording}
    if given.template:
        wording |= {value: _filled(given.template, value) for value in table_values}
    wording |= {value: given.words_for(value) for value in given.wording}
    return Attribute.model_validate(
        {
            "place": given.place or plain.place,
            "wording": wording,
            "synonyms": _without(given.synonyms, uses),
            "everyday": _without(plain.everyday | given.everyday, uses),
            "optional": optional,
        }
    )


def _filled(template: Words, value: str) -> Words:
    """A template's words for one value, in each form that the template has."""
    if isinstance(template, str):
        return template.format(value=value)
    return {form: text.format(value=value) for form, text in template.items()}


def _plain(name: str, values: Sequence[str], is_noun: bool, stands_alone: bool) -> Attribute:
    """Plain wording for an attribute. A value that stands alone is clear without the `name`."""
    label = name.replace("_", " ")
    unchanged = {value: value for value in values}
    if is_noun:
        return Attribute(place="noun", wording=unchanged)
    if name == "orientation":
        facing = {
            value: f"facing {FACING.get(value, value.removeprefix('facing '))}" for value in values
        }
        return Attribute(place="after", wording=facing)
    if {value.lower() for value in values} <= YES | NO:
        yeses = [value for value in values if value.lower() in YES]
        wording = {
            value: f"with {label}" if value in yeses else f"without {label}" for value in values
        }
        everyday = {value: [label] for value in yeses}
        return Attribute(place="after", wording=wording, everyday=everyday)
    if stands_alone or name in FIRST:
        return Attribute(place="before", wording=unchanged)
    wording = {value: f"with {value} {label}" for value in values}
    everyday = {value: [f"{value} {label}"] for value in values}
    return Attribute(place="after", wording=wording, everyday=everyday)


def _keeping(attribute: Attribute, values: Collection[str]) -> Attribute:
    """The attribute with only these of its values."""
    update = {}
    for field in ("wording", "inflected", "synonyms", "everyday"):
        table = getattr(attribute, field)
        update[field] = {value: words for value, words in table.items() if value in values}
    return attribute.model_copy(update=update)


def _without(table: Phrases, taken: Collection[str]) -> Phrases:
    """Each value's phrases, without those that are taken."""
    return {
        value: [phrase for phrase in phrases if phrase.casefold() not in taken]
        for value, phrases in table.items()
    }
