"""How a corpus and a user's utterances were read, shown before any model runs."""

import textwrap
from collections.abc import Iterable, Iterator

from pipeline.io import notices
from pipeline.reference.agreement import all_forms
from pipeline.reference.domain import Domain
from pipeline.reference.scenes import Corpus
from pipeline.reference.semantics.reading import Reader

_PLACES = {"before": "spoken before the noun", "noun": "the noun", "after": "spoken after the noun"}
_WORDS_SHOWN = 30


def how_it_was_read(corpus: Corpus) -> Iterator[str]:
    """Lines with each column's role, each attribute's wording, and one object's description."""
    width = max(map(len, [*corpus.in_use.attributes, *corpus.roles, "(no name)"]))
    roles = {name or "(no name)": role for name, role in corpus.roles.items()}
    for name, attribute in corpus.in_use.attributes.items():
        wording = [_as_shown(corpus.in_use, name, value) for value in attribute.wording]
        shown = wording[:_WORDS_SHOWN]
        if len(wording) > _WORDS_SHOWN:
            shown.append(f"and {len(wording) - _WORDS_SHOWN:,} more")
        place = _PLACES[attribute.place or "before"]
        roles[name] = f"attribute, {place}: {'; '.join(shown)}"
    for name, role in roles.items():
        yield textwrap.fill(f"  {name:<{width}}  {role}", 100, subsequent_indent=" " * (width + 6))
    # The example is the object with the most features.
    objects = ((scene, thing) for scene in corpus.scenes for thing in scene.things)
    scene, thing = max(objects, key=lambda pair: len(pair[1].features))
    yield f"Object {thing.id} of scene '{scene.id}' is described as: {thing.description}"


def _as_shown(domain: Domain, name: str, value: str) -> str:
    """A value's words: a modifier in all its forms, and a noun with the article of its class."""
    if domain.classes and domain.place_of(name) == "noun":
        return domain.describe([(name, value)])
    return "/".join(all_forms(domain.attributes[name].words_for(value)))


def warn_of_unread_words(texts: Iterable[str], domain: Domain, rule: str, what: str) -> None:
    """Warn of the words that a rule does not know, and of texts that it finds true of any object.

    Args:
        texts: A user's utterances, or people's descriptions.
        domain: The corpus's domain.
        rule: `wide` or `thesis`.
        what: What the message calls the texts.
    """
    reader = Reader(domain, rule)
    readings = {text: reader.read(text) for text in sorted(set(texts))}
    words = [word for reading in readings.values() for word in reading.unread]
    if not words:
        return
    message = f"In {what}, the {rule} rule does not know these words, and passes over them: "
    message += f"{notices.listed(words, _WORDS_SHOWN)}."
    empty = [text for text, reading in readings.items() if reading.unread and not reading.claims]
    if empty:
        message += f" So it finds these true of every object: {notices.listed(empty)}."
    notices.warn(
        f"{message} A file in conf/domain/ can give them as synonyms, or list them under `ignore`."
    )


def warn_of_idle_prior(corpus: Corpus, values: Iterable[str]) -> None:
    """Warn if the prior weighs values that the domain knows but the corpus lacks, to no effect."""
    in_use = {
        value for attribute in corpus.in_use.attributes.values() for value in attribute.wording
    }
    if idle := [value for value in values if value not in in_use]:
        notices.warn(f"rsa.prior weighs {notices.listed(idle)}, which no object of the corpus has.")


def warn_of_unread_descriptions(corpus: Corpus) -> None:
    """Warn of unknown words in people's descriptions, if there are no annotations to read instead.

    Without annotations, the wide rule reads the descriptions.
    """
    if corpus.trials["annotation"].isna().all():
        descriptions = corpus.trials["description"].dropna()
        warn_of_unread_words(descriptions, corpus.domain, "wide", "people's descriptions")
