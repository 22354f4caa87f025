"""The ways of saying one utterance."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property, partial
from itertools import combinations, permutations, product

from pipeline.reference.agreement import Words, all_forms, in_form
from pipeline.reference.domain import Domain, Feature, Features
from pipeline.reference.scenes import Thing, is_logic, logic_utterances

MOST_REORDERED = 3  # an utterance with more modifiers than this keeps the domain's order


def surface_forms(features: Features, domain: Domain) -> list[str]:
    """Every way to say some features.

    The forms vary in article, case, separator and order, and in whether they have a noun.
    """
    forms = [domain.describe(features)]
    for text in (_agreeing_forms if domain.classes else _plain_forms)(features, domain):
        forms += [text, text[0].upper() + text[1:]]
    return list(dict.fromkeys(forms))


class FormBook:
    """The forms of a domain's utterances, each worked out once."""

    def __init__(self, domain: Domain) -> None:
        self._domain = domain
        self._forms = cache(partial(surface_forms, domain=domain))

    def meanings(self, things: Sequence[Thing]) -> dict[str, Features]:
        """What each form of some objects' logic utterances means.

        A form that could say two of the utterances counts for neither.
        """
        logic = logic_utterances(things, self._domain)
        forms = [(form, features) for features in logic.values() for form in self._forms(features)]
        uses = Counter(form for form, _ in forms)
        return {form: features for form, features in forms if uses[form] == 1} | logic

    def samples(self, things: Sequence[Thing]) -> list[str]:
        """A few forms that together hold every word and separator of the objects' utterances."""
        features = sorted({feature for thing in things for feature in thing.features})
        nouns = [x for x in features if x[0] in self._domain.nouns]
        meanings: list[Iterable[Feature]] = [
            (),
            *((x,) for x in features),
            *(thing.features for thing in things),
        ]
        if self._domain.classes:  # an article or a modifier must agree with the noun
            meanings += [(x, noun) for x in features if x not in nouns for noun in nouns]
        if not self._domain.space:  # a token may span two words
            meanings += [pair for thing in things for pair in combinations(thing.features, 2)]
        return sorted({form for x in meanings for form in self._forms(frozenset(x))})

    def meanings_among(self, texts: Iterable[str], things: Sequence[Thing]) -> dict[str, Features]:
        """The part of `meanings` that holds these texts, found without listing the rest."""
        meanings = {}
        for text in texts:
            fitting = [
                features
                for features in self._readings(text, things)
                if is_logic(features, things, self._domain) and text in self._forms(features)
            ]
            own = [features for features in fitting if self._forms(features)[0] == text]
            if own or len(fitting) == 1:
                meanings[text] = (own or fitting)[0]
        return meanings

    def _readings(self, text: str, things: Sequence[Thing]) -> set[Features]:
        """The sets of one object's features that a text may say.

        A feature is surely said if its words stand in the text and in no other words of the domain.
        """
        folded, readings = text.lower(), set()
        for thing in things:
            options: list[list[tuple[Feature, ...]]] = []
            for feature in thing.features:
                if spelt := [x for x in self._spellings[feature] if x in folded]:
                    is_sure = any(self._is_telling(x, folded) for x in spelt)
                    options.append([(feature,)] if is_sure else [(feature,), ()])
            readings |= {frozenset(sum(choice, ())) for choice in product(*options)}
        return readings

    def _is_telling(self, spelling: str, text: str) -> bool:
        """Whether a spelling is in the text as whole words, and not as part of any others."""
        as_words = re.search(rf"(?<!\w){re.escape(spelling)}(?!\w)", text)
        is_bounded = as_words or not self._domain.space
        return bool(spelling and is_bounded) and not any(x in text for x in self._hosts[spelling])

    @cached_property
    def _spellings(self) -> dict[Feature, set[str]]:
        return {
            (name, value): {
                text.lower()
                for words in self._domain.ways_to_say(name, value)
                for text in all_forms(words)
            }
            for name, attribute in self._domain.attributes.items()
            for value in attribute.wording
        }

    @cached_property
    def _hosts(self) -> dict[str, list[str]]:
        """For each spelling, the domain's other words that hold it, as `dark red` holds `red`."""
        domain, forms = self._domain, self._domain.forms
        frame = [*domain.frame, *forms.articles, *forms.nouns, *forms.separators]
        spellings = [text for texts in self._spellings.values() for text in texts]
        words = spellings + [text.lower() for text in frame]
        hosts = defaultdict(list)
        for (n, spelling), (m, word) in product(enumerate(spellings), enumerate(words)):
            if n != m and spelling in word:
                hosts[spelling].append(word)
        return hosts


def _plain_forms(features: Features, domain: Domain) -> Iterator[str]:
    """The forms of an utterance in a domain with no classes, where any article fits any noun."""
    for words in _choices_of_words(features, domain):
        texts = _in_form(words, "")
        nouns = texts["noun"] or [domain.default_noun, *domain.forms.nouns]
        for phrase in _phrases(texts, nouns, domain):
            for article in dict.fromkeys([domain.article_of(phrase), *domain.forms.articles]):
                yield domain.join(article, phrase)


def _agreeing_forms(features: Features, domain: Domain) -> Iterator[str]:
    """The forms of an utterance in which the article and the modifiers agree with the noun."""
    for words in _choices_of_words(features, domain):
        for noun in map(str, words["noun"] or [domain.default_noun, *domain.forms.nouns]):
            for pattern in domain.patterns_of(noun):
                for phrase in _phrases(_in_form(words, pattern.form), [noun], domain):
                    yield domain.with_article(pattern.article_of(phrase, bool(noun)), phrase)


def _choices_of_words(features: Features, domain: Domain) -> Iterator[dict[str, list[Words]]]:
    """Each choice of words for some features, by the place where the words are spoken."""
    values = dict(features)
    spoken = domain.at_one_level(values)
    names = [name for name in domain.attributes if name in spoken]
    for chosen in product(*(domain.ways_to_say(name, values[name]) for name in names)):
        words: dict[str, list[Words]] = {"before": [], "noun": [], "after": []}
        for name, word in zip(names, chosen, strict=True):
            words[domain.place_of(name)].append(word)
        yield words


def _in_form(words: dict[str, list[Words]], form: str) -> dict[str, list[str]]:
    return {place: [in_form(word, form) for word in chosen] for place, chosen in words.items()}


def _phrases(words: dict[str, list[str]], nouns: Sequence[str], domain: Domain) -> Iterator[str]:
    """The modifiers around each noun, in each order and with each separator, but no article."""
    may_reorder = len(words["before"]) + len(words["after"]) <= MOST_REORDERED
    orders_before = permutations(words["before"]) if may_reorder else [words["before"]]
    orders_after = permutations(words["after"]) if may_reorder else [words["after"]]
    separators = [domain.separator, *domain.forms.separators]
    for separator, before, noun, after in product(separators, orders_before, nouns, orders_after):
        if phrase := domain.join(separator.join(before), noun, separator.join(after)):
            yield phrase
