"""Which words a table of scenes knows, beyond its own values.

`furniture` is the default domain, so a table gets it without asking. But furniture's synonyms hold
only of TUNA's pictures, where purple is blue and a table is a desk. So any other table gets the
plain English below instead, which is model-written.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import chain

from pipeline.reference.domain import Attribute, Domain

Values = Mapping[str, Sequence[str]]  # those that a table has, by attribute

# Every project holds a copy of conf/domain/furniture.yaml, to which the user may have added.
# So these lists say which phrases came with it. A test holds them to the file.
TUNA_PHRASES = {
    key: frozenset(re.split(r",\s+", phrases))
    for key, phrases in {
        "ignore": "red border, red box, red frame, red square, red outline, red rectangle, white background",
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

# Words that exclude one another, each with the words that are a kind of it or near it.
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

# Words with one meaning whatever the objects are, and their forms that only the wide rule reads.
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
    same = values.keys() == domain.attributes.keys() and all(
        set(values[name]) <= attribute.wording.keys()
        for name, attribute in domain.attributes.items()
    )
    return domain.name == "furniture" and not same


def without_tunas_words(domain: Domain, values: Values) -> Domain:
    """The furniture domain, keeping the order, the wording, and all that the user added."""
    attributes = {}
    for name, attribute in domain.attributes.items():
        own = values.get(name, ())
        kept = [
            value
            for value in attribute.named
            if value in own or _is_another(name, attribute, value, own)
        ]
        added = {
            key: {
                value: phrases
                for value in kept
                if (
                    phrases := [
                        x
                        for x in getattr(attribute, key).get(value, ())
                        if x not in TUNA_PHRASES[key]
                    ]
                )
            }
            for key in ("synonyms", "everyday")
        }
        wording = {value: words for value, words in attribute.wording.items() if value in kept}
        attributes[name] = attribute.model_copy(update={"wording": wording, **added})
    ignore = [phrase for phrase in domain.ignore if phrase not in TUNA_PHRASES["ignore"]]
    return domain.model_copy(update={"attributes": attributes, "ignore": ignore})


def with_plain_english(attributes: Mapping[str, Attribute]) -> dict[str, Attribute]:
    """Add that big is large, that navy is blue, and that the basic colours and sizes exclude one another.

    A word that the attributes already use keeps the meaning that they give it.
    """
    phrases = {phrase.lower() for other in attributes.values() for phrase in _phrases(other)}
    taken = {word for phrase in phrases for word in _words(phrase)}
    enriched = dict(attributes)
    for name, attribute in attributes.items():
        if name.lower() not in {*_BASIC_WORDS, "orientation"}:
            continue
        absent = [word for word in _excluded(name, attribute.wording) if word not in taken]
        wording = attribute.wording | {word: word for word in absent}
        synonyms, everyday = dict(attribute.synonyms), dict(attribute.everyday)
        for same, forms in (_SAME_DIRECTION if name.lower() == "orientation" else _SAME).items():
            for value in (value for value in wording if value.lower() in same.split()):
                for table, words in ((synonyms, same), (everyday, forms)):
                    if new := [word for word in words.split() if word not in phrases | {value}]:
                        table[value] = [*table.get(value, ()), *new]
        for value in wording:
            if new := [word for word in _kinds_of(name, value) if word not in taken]:
                everyday[value] = [*everyday.get(value, ()), *new]
        update = {"wording": wording, "synonyms": synonyms, "everyday": everyday}
        enriched[name] = attribute.model_copy(update=update)
    return enriched


def _excluded(name: str, values: Collection[str]) -> list[str]:
    """The basic words that are surely false of all these values. An unknown value leaves none."""
    basic = _BASIC_WORDS.get(name.lower(), {})
    near = {word: {word, *kinds.split(), *_alike(word)} for word, kinds in basic.items()}
    touched = [
        {word for word in basic if near[word].intersection(_words(value))} for value in values
    ]
    if not all(touched):
        return []
    return [word for word in basic if not any(word in words for words in touched)]


def _kinds_of(name: str, value: str) -> list[str]:
    """The words that are a kind of this basic colour or size, and of no other."""
    basic = _BASIC_WORDS.get(name.lower(), {})
    every = " ".join(basic.values()).split()
    own = [kinds for word, kinds in basic.items() if value.lower() in {word, *_alike(word)}]
    return [kind for kinds in own for kind in kinds.split() if every.count(kind) == 1]


def _is_another(name: str, attribute: Attribute, value: str, own: Sequence[str]) -> bool:
    """Whether one of furniture's values is surely none of the table's `own`."""
    if value not in attribute.wording:  # the user added it
        return True
    if name in _BASIC_WORDS:
        return value in _excluded(name, own)
    phrases = {value, *attribute.synonyms.get(value, ()), *attribute.everyday.get(value, ())}
    return not any(phrases.intersection([other.lower(), *_words(other)]) for other in own)


def _alike(word: str) -> list[str]:
    return next((same.split() for same in _SAME if word in same.split()), [])


def _phrases(attribute: Attribute) -> list[str]:
    more = chain(*attribute.synonyms.values(), *attribute.everyday.values())
    return [*attribute.wording, *attribute.wording.values(), *more]


def _words(phrase: str) -> list[str]:
    return re.findall(r"\w+", phrase.lower())
