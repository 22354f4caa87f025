"""The ways of saying one utterance, and its probability summed over them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations, product

import numpy as np
import pandas as pd

from pipeline.lm import LanguageModel
from pipeline.reference.agreement import Words, in_form
from pipeline.reference.domain import Domain, Features
from pipeline.reference.scenes import GAME, Thing, logic_utterances
from pipeline.reference.speaking.games import Game
from pipeline.reference.speaking.prompts import Prompts

FLOOR = 1e-3  # a form is not followed further once its probability is below this
MOST_REORDERED = 3  # an utterance with more modifiers than this keeps the domain's order


@dataclass(frozen=True)
class Summed:
    """Where a model's probability goes among a scene's logic utterances, in any of their forms."""

    logprobs: dict[Features, float]  # -inf where every form fell below `FLOOR`
    likeliest: str  # the likeliest form, or empty if every form fell below `FLOOR`
    left_out: float  # at most this much probability was on forms that fell below `FLOOR`

    @property
    def coverage(self) -> float:
        """The probability that the utterances hold together."""
        return float(np.exp(list(self.logprobs.values())).sum())


def surface_forms(features: Features, domain: Domain) -> list[str]:
    """Every way to say some features.

    The forms vary in article, case, separator and order, and in whether they have a noun.
    """
    forms = [domain.describe(features)]
    for text in (_agreeing_forms if domain.classes else _plain_forms)(features, domain):
        forms += [text, text[0].upper() + text[1:]]
    return list(dict.fromkeys(forms))


def meanings_by_form(things: Sequence[Thing], domain: Domain) -> dict[str, Features]:
    """What each form of some objects' logic utterances means.

    A form that could say two of the utterances counts for neither.
    """
    logic = logic_utterances(things, domain)
    forms = [
        (form, features) for features in logic.values() for form in surface_forms(features, domain)
    ]
    uses = Counter(form for form, _ in forms)
    return {form: features for form, features in forms if uses[form] == 1} | logic


def sum_over_forms(
    lm: LanguageModel, games: Sequence[Game], prompts: Prompts, domain: Domain
) -> list[Summed]:
    """Each game's logic utterances, scored in all their forms."""
    scenes = {game.scene for game in games}
    meanings = {scene: meanings_by_form(scene.things, domain) for scene in scenes}
    forms = {scene: list(meanings[scene]) for scene in scenes}
    requests = [(game.prompt(lm, prompts), forms[game.scene]) for game in games]
    summed = []
    for game, result in zip(games, lm.score_likely(requests, FLOOR), strict=True):
        form_meanings = meanings[game.scene].values()
        logprobs = dict.fromkeys(form_meanings, -np.inf)
        for features, logprob in zip(form_meanings, result.logprobs, strict=True):
            if logprob > -np.inf:
                logprobs[features] = float(np.logaddexp(logprobs[features], logprob))
        best = int(np.argmax(result.logprobs))
        likeliest = forms[game.scene][best] if result.logprobs[best] > -np.inf else ""
        summed.append(Summed(logprobs, likeliest, result.left_out))
    return summed


def add_sums(
    lm: LanguageModel, scores: pd.DataFrame, games: Sequence[Game], prompts: Prompts, domain: Domain
) -> pd.DataFrame:
    """Add `logprob_summed` and `logprob_summed_other` to the table of `score_utterances`.

    The new columns differ from `logprob` and `logprob_other` only for the logic utterances of a
    game that is a conversation.

    Args:
        lm: The speaker.
        scores: The table that `score_utterances` returned.
        games: The games of that table.
        prompts: The wording of the prompts.
        domain: Gives the forms of each utterance.
    """
    has_logic = scores["source"].isin(["logic", "both"]).any()
    asked = [game for game in games if game.conversation] if has_logic else []
    controls = [game.for_other_target() for game in asked]
    keys = list(scores[[*GAME, "utterance"]].itertuples(index=False, name=None))
    table = scores.copy()
    for suffix, variants in [("", asked), ("_other", controls)]:
        results = sum_over_forms(lm, variants, prompts, domain) if asked else []
        sums = {
            (*game.key, domain.describe(features)): logprob
            for game, summed in zip(asked, results, strict=True)
            for features, logprob in summed.logprobs.items()
        }
        # A sum leaves out the forms below `FLOOR`, but the domain's own form is scored however
        # unlikely it is. So the larger of the two is nearer the truth.
        row_sums = [sums.get(key, -np.inf) for key in keys]
        table[f"logprob_summed{suffix}"] = np.maximum(table[f"logprob{suffix}"], row_sums)
    return table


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
