"""The domain of a table of scenes: the chosen domain's words where it has them, and plain ones elsewhere."""

from collections import Counter
from collections.abc import Collection, Sequence

from pipeline.io.cells import NO, YES
from pipeline.reference.corpora.vocabulary import (
    Values,
    is_lent,
    with_plain_english,
    without_tunas_words,
)
from pipeline.reference.domain import Attribute, Domain

FIRST = ("size", "colour")  # spoken in this order, unless the domain places them
FACING = {"left": "to the left", "right": "to the right", "front": "forwards", "back": "backwards"}


def fit_domain(domain: Domain, values: Values, lacked: Collection[str]) -> Domain:
    """The domain with just these attributes, and with words for all their values. Some object lacks each `lacked`."""
    if is_lent(domain, values):
        domain = without_tunas_words(domain, values)
    first = [name for name in FIRST if name not in domain.attributes]
    names = [
        name for name in dict.fromkeys([*first, *domain.attributes, *values]) if name in values
    ]
    uses = Counter(value.casefold() for its in values.values() for value in its)
    attributes = {}
    for name in names:
        own, given = values[name], domain.attributes.get(name, Attribute())
        # A table that has a `red` collar does not mean a colour by it, nor `grey` by its own value `black`.
        given = _without_phrases(
            _keeping(given, [*own, *(x for x in given.named if x.casefold() not in uses)]), uses
        )
        is_noun = given.place == "noun" or (name.lower() == "type" and domain.noun not in values)
        stands_alone = all(uses[value.casefold()] == 1 and not value[0].isdigit() for value in own)
        plain = _plain(name.lower(), own, is_noun, stands_alone)
        templated = (
            {value: given.template.format(value=value) for value in own} if given.template else {}
        )
        attributes[name] = Attribute(
            place=given.place or plain.place,
            wording=plain.wording | templated | given.wording,
            synonyms=given.synonyms,
            everyday=_without_phrases(plain, uses).everyday | given.everyday,
            optional=name in lacked,
        )
    update = {
        key: [name for name in getattr(domain, key) if name in values]
        for key in ("preference", "contrast")
    }
    return domain.model_copy(update={**update, "attributes": with_plain_english(attributes)})


def narrowed(domain: Domain, values: Values) -> Domain:
    """A fitted domain, without the values that the table does not use."""
    attributes = {name: _keeping(its, values[name]) for name, its in domain.attributes.items()}
    return domain.model_copy(update={"attributes": attributes})


def _plain(name: str, values: Sequence[str], is_noun: bool, stands_alone: bool) -> Attribute:
    words, itself = name.replace("_", " "), {value: value for value in values}
    if is_noun:
        return Attribute(place="noun", wording=itself)
    if name == "orientation":
        facing = {
            value: f"facing {FACING.get(value, value.removeprefix('facing '))}" for value in values
        }
        return Attribute(place="after", wording=facing)
    if {value.lower() for value in values} <= YES | NO:
        wording = {
            value: f"{'with' if value.lower() in YES else 'without'} {words}" for value in values
        }
        return Attribute(
            place="after",
            wording=wording,
            everyday={x: [words] for x in values if x.lower() in YES},
        )
    if stands_alone or name in FIRST:
        return Attribute(place="before", wording=itself)
    wording = {value: f"with {value} {words}" for value in values}
    return Attribute(
        place="after", wording=wording, everyday={value: [f"{value} {words}"] for value in values}
    )


def _keeping(attribute: Attribute, values: Collection[str]) -> Attribute:
    tables = {key: getattr(attribute, key) for key in ("wording", "synonyms", "everyday")}
    kept = {
        key: {value: x for value, x in its.items() if value in values}
        for key, its in tables.items()
    }
    return attribute.model_copy(update=kept)


def _without_phrases(attribute: Attribute, taken: Collection[str]) -> Attribute:
    update = {
        key: {
            value: [x for x in its if x.casefold() not in taken]
            for value, its in getattr(attribute, key).items()
        }
        for key in ("synonyms", "everyday")
    }
    return attribute.model_copy(update=update)
