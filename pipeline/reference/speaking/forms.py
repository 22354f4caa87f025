"""The ways of saying one utterance, and its probability summed over them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations, product

import numpy as np
import pandas as pd

from pipeline.lm import LanguageModel
from pipeline.reference.domain import Domain, Features
from pipeline.reference.scenes import GAME, Thing, logic_utterances
from pipeline.reference.speaking.games import Game
from pipeline.reference.speaking.prompts import Prompts

FLOOR = 1e-3  # a form is not followed further once its probability is below this
MOST_REORDERED = 3  # modifiers; a longer utterance keeps the domain's order


@dataclass(frozen=True)
class Summed:
    """Where a model's probability goes among a scene's logic utterances, in any of their forms."""

    logprobs: dict[Features, float]  # -inf where every form fell below `FLOOR`
    likeliest: str  # form
    left_out: float  # at most this much probability was on forms that fell below `FLOOR`

    @property
    def coverage(self) -> float:
        """The probability that the utterances hold together."""
        return float(np.exp(list(self.logprobs.values())).sum())


def surface_forms(features: Features, domain: Domain) -> list[str]:
    """Every way to say some features: with each article, case, separator and order, and with or without a noun."""
    forms = [domain.describe(features)]
    for phrase in _phrases(features, domain):
        for article in dict.fromkeys([domain.article_of(phrase), *domain.forms.articles]):
            text = domain.space.join(filter(None, [article, phrase]))
            forms += [text, text[0].upper() + text[1:]]
    return list(dict.fromkeys(forms))


def meanings_by_form(things: Sequence[Thing], domain: Domain) -> dict[str, Features]:
    """The forms of some objects' logic utterances. One that could say two of them counts for neither."""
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
    forms = {
        scene: meanings_by_form(scene.things, domain) for scene in {game.scene for game in games}
    }
    texts = {scene: list(meanings) for scene, meanings in forms.items()}
    results = lm.score_likely(
        [(game.prompt(lm, prompts), texts[game.scene]) for game in games], FLOOR
    )
    summed = []
    for game, result in zip(games, results, strict=True):
        logprobs = dict.fromkeys(forms[game.scene].values(), -np.inf)
        for features, logprob in zip(forms[game.scene].values(), result.logprobs, strict=True):
            if logprob > -np.inf:
                logprobs[features] = float(np.logaddexp(logprobs[features], logprob))
        best = int(np.argmax(result.logprobs))
        summed.append(
            Summed(
                logprobs,
                texts[game.scene][best] if result.logprobs[best] > -np.inf else "",
                result.left_out,
            )
        )
    return summed


def add_sums(
    lm: LanguageModel, scores: pd.DataFrame, games: Sequence[Game], prompts: Prompts, domain: Domain
) -> pd.DataFrame:
    """Add `logprob_summed` and `logprob_summed_other` to the table of `score_utterances`.

    They differ from `logprob` and `logprob_other` for the logic utterances of a game that is a conversation.
    """
    asked = (
        [game for game in games if game.conversation]
        if scores["source"].isin(["logic", "both"]).any()
        else []
    )
    rows = list(scores[[*GAME, "utterance"]].itertuples(index=False, name=None))
    table = scores.copy()
    for suffix, variants in [("", asked), ("_other", [game.for_other_target() for game in asked])]:
        sums = {
            (*game.key, domain.describe(features)): logprob
            for game, summed in zip(
                asked, sum_over_forms(lm, variants, prompts, domain) if asked else [], strict=True
            )
            for features, logprob in summed.logprobs.items()
        }
        # The domain's own form is scored however unlikely it is, so the larger of the two is nearer the truth.
        table[f"logprob_summed{suffix}"] = np.maximum(
            table[f"logprob{suffix}"], [sums.get(x, -np.inf) for x in rows]
        )
    return table


def _phrases(features: Features, domain: Domain) -> Iterator[str]:
    """The forms without their articles."""
    values = dict(features)
    named = [name for name in domain.attributes if name in values]
    reorder = len([name for name in named if name != domain.noun]) <= MOST_REORDERED
    for chosen in product(*(_words(domain, name, values[name]) for name in named)):
        words: Mapping[str, list[str]] = {
            place: [
                word
                for name, word in zip(named, chosen, strict=True)
                if domain.place_of(name) == place
            ]
            for place in ("before", "noun", "after")
        }
        before, after = (
            permutations(words[place]) if reorder else [words[place]]
            for place in ("before", "after")
        )
        nouns = words["noun"] or [domain.default_noun, *domain.forms.nouns]
        for separator, first, noun, last in product(
            [domain.separator, *domain.forms.separators], before, nouns, after
        ):
            if phrase := domain.space.join(
                filter(None, [separator.join(first), noun, separator.join(last)])
            ):
                yield phrase


def _words(domain: Domain, attribute: str, value: str) -> list[str]:
    return [
        domain.attributes[attribute].wording[value],
        *domain.forms.words.get(attribute, {}).get(value, []),
    ]
