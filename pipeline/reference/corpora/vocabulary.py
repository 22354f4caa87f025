"""Which words a table of scenes knows, beyond its own values.

`furniture` is the default domain, so a table gets it without asking. But furniture's synonyms hold
only of TUNA's pictures, where purple is blue and a table is a desk. So any other table gets the
plain English below instead, which is model-written.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import chain

from pipeline.reference.domain import Attribute, Domain, Phrases

Values = Mapping[str, Sequence[str]]  # the values that a table has, by attribute

# Every project holds a copy of conf/domain/furniture.yaml, to which the user may have added.
# These lists say which phrases came with the file. A test checks them against it.
TUNA_PHRASES = {
    key: frozenset(re.split(r",\s+", phrases))
    for key, phrases in {
        "ignore": """red border, red box, red frame, red square, red outline, red rectangle,
            white background""",
        "synonyms": """big, tiny, little, gray, table, forward, forwards, facing upwards,
            backward, backwards, opposite direction, facing the wall, away""",
        "everyday": """larger, largest, bigger, biggest, huge, giant, oversized, full size,
            full sized, smaller, smallest, tinier, tiniest, littler, littlest, mini, miniature,
            compact, bluish, navy, purple, violet, indigo, reddish, crimson, scarlet, maroon,
            burgundy, greenish, lime, emerald, greyish, grayish, silver, white, black, charcoal,
            colourless, colorless, armchair, desk chair, stool, couch, settee, loveseat,
            love seat, divan, dresser, bureau, cabinet, chest of drawers, ventilator, desk fan,
            table fan, leftward, leftwards, rightward, rightwards, sideways, side view, side on,
            from the side, to the side, in profile, frontal, frontward, frontwards, face on,
            head on, straight on, straight ahead, facing me, facing us, facing you, faces me,
            faces us, faces you, facing straight, towards me, towards us, towards you, toward me,
            toward us, toward you, facing the viewer, towards the viewer, toward the viewer,
            facing the camera, rear, rearward, from behind, reversed, turned around""",
    }.items()
}

# Basic words, which exclude one another. Each has the words that are a kind of it or near it.
_COLOURS = {
    "black": "charcoal ebony",
    "white": "cream ivory",
    "grey": "silver charcoal slate",
    "red": "crimson scarlet maroon burgundy",
    "orange": "amber peach ginger",
    "yellow": "gold golden amber cream blond blonde",
    "green": "lime emerald olive teal turquoise",
    "blue": "navy indigo azure cyan teal turquoise",
    "purple": "violet indigo lilac lavender mauve magenta",
    "pink": "magenta rose peach salmon",
    "brown": "beige tan bronze chestnut khaki",
}
_SIZES = {"large": "huge giant enormous", "small": "tiny mini miniature", "medium": ""}
_BASIC_WORDS = {"colour": _COLOURS, "color": _COLOURS, "size": _SIZES}

# Each key lists words that mean the same whatever the objects are. Its value lists further forms of
# those words, which only the wide rule reads.
_SAME = {
    "large big": "larger largest bigger biggest",
    "small little": "smaller smallest littler littlest",
    "grey gray": "greyish grayish",
    "red": "reddish",
    "green": "greenish",
    "blue": "bluish",
}
_SAME_DIRECTION = {
    "front forward forwards": "frontward frontwards",
    "back backward backwards": "rearward",
    "left": "leftward leftwards",
    "right": "rightward rightwards",
}


def is_lent(domain: Domain, values: Values) -> bool:
    """Whether the domain is TUNA's furniture, while the table has other attributes or values."""
    is_furniture_table = values.keys() == domain.attributes.keys() and all(
        set(values[name]) <= attribute.wording.keys()
        for name, attribute in domain.attributes.items()
    )
    return domain.name == "furniture" and not is_furniture_table


def without_tunas_words(domain: Domain, values: Values) -> Domain:
    """The furniture domain without TUNA's phrases. Order, wording and the user's additions stay."""
    attributes = {}
    for name, attribute in domain.attributes.items():
        table_values = values.get(name, ())
        kept = [
            value
            for value in attribute.named
            if value in table_values or _is_another(name, attribute, value, table_values)
        ]
        wording = {value: words for value, words in attribute.wording.items() if value in kept}
        update = {
            "wording": wording,
            "synonyms": _added_by_user(attribute.synonyms, kept, TUNA_PHRASES["synonyms"]),
            "everyday": _added_by_user(attribute.everyday, kept, TUNA_PHRASES["everyday"]),
        }
        attributes[name] = attribute.model_copy(update=update)
    ignore = [phrase for phrase in domain.ignore if phrase not in TUNA_PHRASES["ignore"]]
    return domain.model_copy(update={"attributes": attributes, "ignore": ignore})


def with_plain_english(attributes: Mapping[str, Attribute]) -> dict[str, Attribute]:
    """Add that big is large, that navy is blue, and that basic colours or sizes exclude each other.

    A word that the attributes already use keeps the meaning that they give it.
    """
    taken_phrases = {
        phrase.lower() for attribute in attributes.values() for phrase in _phrases(attribute)
    }
    enriched = dict(attributes)
    for name, attribute in attributes.items():
        if name.lower() in {*_BASIC_WORDS, "orientation"}:
            enriched[name] = _enriched(name, attribute, taken_phrases)
    return enriched


def _enriched(name: str, attribute: Attribute, taken_phrases: set[str]) -> Attribute:
    """One colour, size or orientation attribute, with the plain English that is not yet taken."""
    taken_words = {word for phrase in taken_phrases for word in _words(phrase)}
    absent = [word for word in _excluded(name, attribute.wording) if word not in taken_words]
    wording = attribute.wording | {word: word for word in absent}
    synonyms, everyday = dict(attribute.synonyms), dict(attribute.everyday)

    def add(table: Phrases, value: str, words: list[str], taken: set[str]) -> None:
        if new_words := [word for word in words if word not in taken]:
            table[value] = [*table.get(value, ()), *new_words]

    equivalents = _SAME_DIRECTION if name.lower() == "orientation" else _SAME
    for words, forms in equivalents.items():
        for value in wording:
            if value.lower() in words.split():
                add(synonyms, value, words.split(), taken_phrases | {value})
                add(everyday, value, forms.split(), taken_phrases | {value})
    for value in wording:
        add(everyday, value, _kinds_of(name, value), taken_words)
    update = {"wording": wording, "synonyms": synonyms, "everyday": everyday}
    return attribute.model_copy(update=update)


def _added_by_user(table: Phrases, values: Sequence[str], of_tuna: Collection[str]) -> Phrases:
    """The phrases for these values that did not come with the furniture domain."""
    added = {}
    for value in values:
        if phrases := [phrase for phrase in table.get(value, ()) if phrase not in of_tuna]:
            added[value] = phrases
    return added


def _excluded(name: str, values: Collection[str]) -> list[str]:
    """The basic words that are surely false of all these values. An unknown value leaves none."""
    basic = _BASIC_WORDS.get(name.lower(), {})
    near = {word: {word, *kinds.split(), *_alike(word)} for word, kinds in basic.items()}
    # For each value, the basic words that may be true of it.
    possible = [
        {word for word in basic if near[word].intersection(_words(value))} for value in values
    ]
    if not all(possible):
        return []
    return [word for word in basic if not any(word in words for words in possible)]


def _kinds_of(name: str, value: str) -> list[str]:
    """The words that are a kind of this basic colour or size, and of no other."""
    basic = _BASIC_WORDS.get(name.lower(), {})
    all_kinds = " ".join(basic.values()).split()
    return [
        kind
        for word, kinds in basic.items()
        if value.lower() in {word, *_alike(word)}
        for kind in kinds.split()
        if all_kinds.count(kind) == 1
    ]


def _is_another(name: str, attribute: Attribute, value: str, table_values: Sequence[str]) -> bool:
    """Whether one of furniture's values surely means none of the table's values."""
    if value not in attribute.wording:  # the user added it
        return True
    if name in _BASIC_WORDS:
        return value in _excluded(name, table_values)
    phrases = {value, *attribute.synonyms.get(value, ()), *attribute.everyday.get(value, ())}
    return all(phrases.isdisjoint([other.lower(), *_words(other)]) for other in table_values)


def _alike(word: str) -> list[str]:
    """The words that `_SAME` lists together with this word, such as `large` and `big`."""
    return next((words.split() for words in _SAME if word in words.split()), [])


def _phrases(attribute: Attribute) -> list[str]:
    """The names of an attribute's values, and every phrase that says one."""
    alternatives = chain(*attribute.synonyms.values(), *attribute.everyday.values())
    return [*attribute.wording, *attribute.wording.values(), *alternatives]


def _words(phrase: str) -> list[str]:
    return re.findall(r"\w+", phrase.lower())
