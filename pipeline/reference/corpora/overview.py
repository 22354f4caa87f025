"""How a corpus and a user's utterances were read, shown before any model runs."""

import textwrap
from collections.abc import Iterable, Iterator

from pipeline.io import notices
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
        wording = list(attribute.wording.values())
        more = f"; and {len(wording) - _WORDS_SHOWN:,} more" if len(wording) > _WORDS_SHOWN else ""
        place = _PLACES[attribute.place or "before"]
        roles[name] = f"attribute, {place}: {'; '.join(wording[:_WORDS_SHOWN])}{more}"
    for name, role in roles.items():
        yield textwrap.fill(f"  {name:<{width}}  {role}", 100, subsequent_indent=" " * (width + 6))
    objects = ((scene, thing) for scene in corpus.scenes for thing in scene.things)
    scene, thing = max(objects, key=lambda both: len(both[1].features))
    yield f"Object {thing.id} of scene '{scene.id}' is described as: {thing.description}"


def warn_of_unread_words(texts: Iterable[str], domain: Domain, rule: str, what: str) -> None:
    """List the words that the rule does not know, and the texts that it finds true of everything.

    Args:
        texts: A user's utterances, or people's descriptions.
        domain: The corpus's domain.
        rule: `wide` or `thesis`.
        what: What the message calls the texts.
    """
    reader = Reader(domain, rule)
    readings = {text: reader.read(text) for text in sorted(set(texts))}
    if not (words := [word for reading in readings.values() for word in reading.unread]):
        return
    message = f"In {what}, the {rule} rule does not know these words, and passes over them: "
    message += f"{notices.listed(words, _WORDS_SHOWN)}."
    if empty := [
        text for text, reading in readings.items() if reading.unread and not reading.claims
    ]:
        message += f" So it finds these true of every object: {notices.listed(empty)}."
    notices.warn(
        f"{message} A file in conf/domain/ can give them as synonyms, or list them under `ignore`."
    )


def warn_of_idle_prior(corpus: Corpus, values: Iterable[str]) -> None:
    """A domain knows values that the table lacks, and a prior's weight on those does nothing."""
    in_use = {
        value for attribute in corpus.in_use.attributes.values() for value in attribute.wording
    }
    if idle := [value for value in values if value not in in_use]:
        notices.warn(f"rsa.prior weighs {notices.listed(idle)}, which no object of the corpus has.")


def warn_of_unread_descriptions(corpus: Corpus) -> None:
    """People's descriptions are read by the wide rule, unless the corpus has annotations."""
    if corpus.trials["annotation"].isna().all():
        descriptions = corpus.trials["description"].dropna()
        warn_of_unread_words(descriptions, corpus.domain, "wide", "people's descriptions")
