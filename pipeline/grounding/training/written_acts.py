"""Model-written exchanges with the grounding acts that people's dialogues seldom have.

The dialogues that the tests come from are kept out of training, and they hold most examples of
these acts. The templates have the notation of `pair_templates`, and each turn ends in its acts.
"""

import random
from itertools import cycle

from pipeline.grounding.training.generate_training import drawn
from pipeline.grounding.training.pair_templates import LOOKS, OBJECTS, PLACES
from pipeline.grounding.turns import Turn

EXCHANGES = 240

_TELLS = (
    "X: [I'm in a {place} with a {look} {thing}/{look} {thing} on the left/mine has a {thing}/"
    "i think this is the {place}/a {place}, {look} walls/there is a {look} {thing} here] #initiate"
)
_ASKS = (
    "X: [go north/try going east then south/come to the {place}/stay there/"
    "is there a {thing}?/i think I found it/i'll come to you] #initiate"
)
_TEMPLATES = (
    f"{_ASKS}|X: [never mind/nevermind/oh nvm/no wait/forget it/scratch that/ignore that/"
    "actually no/wait, don't/hm no, forget that] #cancel",
    f"{_TELLS}|X: [never mind/ok nevermind/wait no/no, forget that/oh wait, nvm/disregard that/"
    "sorry, ignore me/hmm, perhaps it isn't] #cancel",
    f"{_TELLS}|X: [I mean {{other}}/sorry, {{other}}/*{{other}}/{{other}}*/oops, a {{other}}/"
    "make that a {other}/actually it's a {other}/well, more like a {other}] #repair",
    "X: [i see a/{look}/with a {look}/{place} with a] {typo} #initiate|"
    "X: [*{thing}/{thing}/{thing}*/{thing} sorry/i meant {thing}] #repair",
    f"{_TELLS}|Y: [what?/a what?/which one?/what do you mean?/sorry?/huh?/where?/"
    "what kind of {thing}?/not sure what you mean] #req-repair|"
    "X: [the {look} one/i mean the {thing}/a {thing}, by the {other}] #repair",
    f"{_TELLS}|Y: [is it {{look}}?/with a {{other}}?/{{look}} {{other}}?/does it have a {{other}}?/"
    "the one with the {other}?] #req-ack move|"
    "X: [yes/yep/yeah/Yes!/that's it/yes it does/correct] #ack-req-ack move",
    "X: [I see a/mine has a/there's a] {look} {thing} #initiate|"
    "Y: [{look} {thing}/{look} {thing}, yes/ok, {look} {thing}/yes a {look} {thing}] #repeat-back",
    "X: [go to the/find the/I'm in the] {place} #initiate|"
    "X: [the {place}/again, the {place}/like I said, {place}/still the {place}] #repeat",
)


def written_exchanges(seed: int) -> dict[str, list[Turn]]:
    """Short dialogues by name, about as many from each template."""
    rng = random.Random(f"{seed}/acts")
    exchanges = {}
    for number, template in zip(range(1, EXCHANGES + 1), cycle(_TEMPLATES)):
        thing, other = rng.sample(OBJECTS + PLACES, 2)
        lost = rng.randrange(1, len(thing))
        text = drawn(template, rng).format(
            thing=thing,
            other=other,
            typo=thing[:lost] + thing[lost + 1 :],
            look=rng.choice(LOOKS),
            place=rng.choice(PLACES),
        )
        turns = [line.partition(" #") for line in text.split("|")]
        exchanges[f"written-{number}"] = [
            Turn(row, time="", speaker=said[0], text=said[3:], acts=frozenset(acts.split()))
            for row, (said, _, acts) in enumerate(turns)
        ]
    return exchanges
