"""A small language of place: its phrases, their wording, and a reader of free text.

The reader first turns a sentence into tokens. A token is a key of `_WORDS`, such as `left` or
`<the>`, or else `=` and the name of a thing, such as `=table`. All other words are dropped.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby

STRATEGIES = ("candidates", "objects", "listener", "speaker")  # section 4.2
SPEAKER, LISTENER = "<speaker>", "<listener>"
UNKNOWN = "<unknown>"  # a thing that the reader has no name for, as in `by the wall`

SYNONYMS = {
    "table": "desk",
    "chair": "seat|stool",
    "sofa": "couch|settee",
    "bed": "mattress",
    "bookshelf": "bookcase|book shelf|shelf|shelves",
    "wardrobe": "closet|cupboard|cabinet",
    "fridge": "refrigerator",
    "television": "tv|monitor|screen",
    "lamp": "lampshade",
    "plant": "tree|houseplant",
    "door": "doorway",
    "window": "curtain",
    "picture": "painting|artwork",
    "floor": "ground|tile|carpet",
}
_AMONG_BALLS = {
    "left": "the leftmost ball",
    "right": "the rightmost ball",
    "middle": "the middle ball",
    "near": "the nearest ball",
    "far": "the farthest ball",
    "between": "the ball between the other two",
    "apart": "the ball apart from the other two",
    "together": "the ball next to another one",
    "high": "the highest ball",
    "low": "the lowest ball",
}
_FOR_AN_AGENT = {
    "left": "the ball most to {your} left",
    "right": "the ball most to {your} right",
    "middle": "the middle ball from {your} point of view",
    "near": "the ball nearest to {you}",
    "far": "the ball farthest from {you}",
}
_BY_A_LANDMARK = {
    "on": "the ball on the {name}",
    "near": "the ball nearest to the {name}",
    "far": "the ball farthest from the {name}",
    "left": "the ball to the left of the {name}",
    "right": "the ball to the right of the {name}",
}
_WORDS = {
    "left": r"left(?:-?most|-hand)?",
    "right": (
        r"right(?:-?most|-hand)?"
        r"(?! (?:next|by|beside|behind|in front|under|on|at|near|there)\b)"  # not `right next to`
    ),
    "middle": r"(?:middle|cent(?:re|er|ral))(?! of (?:the|a) )",
    "between": r"between",
    "apart": r"apart|alone|isolated|by itself|on its own",
    "high": r"high(?:er|est)|topmost",
    "low": r"low(?:er|est)",
    "far": r"far|f[au]rthe(?:r|st)|away",
    "near": r"near(?:er|est|by)?|close(?:r|st)?|next to|beside|by|under(?:neath)?|below|against",
    "front": r"in front",
    "behind": r"behind",
    "on": r"on top|on|atop",
    SPEAKER: r"me|my|mine|i",
    LISTENER: r"you|your|yours|yourself|(?:person|man|woman|boy|girl|listener)(?:'s)?|his|her|him",
    "<balls>": r"(?:an)?others?|balls|spheres",
    "<the>": r"the|an?",
}
_IN_DEPTH = {"front": "near", "behind": "far"}
_NEGATED = re.compile(r"(?:\b(?:not|no)\b|n't\b)[^,.;]*")
_FILLER = re.compile(r"\bin (?:the|this) picture\b|\b(?:i|you) (?:can )?see\b(?! (?:it|them))")
_SENTENCE_END = re.compile(r"[;!?\n]|\.(?!\w)|,(?= (?:the|an?) )")


@dataclass(frozen=True)
class Phrase:
    """A relation to an anchor: a landmark's name, an agent, or empty for the other balls."""

    relation: str
    anchor: str = ""

    @property
    def strategy(self) -> str:
        """Which of STRATEGIES the phrase follows."""
        by_anchor = {"": "candidates", SPEAKER: "speaker", LISTENER: "listener"}
        return by_anchor.get(self.anchor, "objects")

    @property
    def text(self) -> str:
        """The phrase in the speaker's words."""
        if self.strategy == "objects":
            return _BY_A_LANDMARK[self.relation].format(name=self.anchor)
        if self.strategy == "candidates":
            return _AMONG_BALLS[self.relation]
        you, your = ("me", "my") if self.anchor == SPEAKER else ("you", "your")
        return _FOR_AN_AGENT[self.relation].format(you=you, your=your)


def phrases(landmarks: Collection[str]) -> list[Phrase]:
    """All that can be said with these landmarks."""
    return [
        *(Phrase(relation) for relation in _AMONG_BALLS),
        *(Phrase(relation, agent) for agent in (LISTENER, SPEAKER) for relation in _FOR_AN_AGENT),
        *(Phrase(relation, name) for name in landmarks for relation in _BY_A_LANDMARK),
        Phrase("on", "floor"),
    ]


@lru_cache(4096)
def read(text: str, landmarks: tuple[str, ...] = ()) -> tuple[Phrase, ...]:
    """The phrases of a text, in order. Denials, such as `not the left one`, are passed over.

    The reader knows the usual furniture, and the names in `landmarks`.
    """
    vocabulary = _vocabulary(landmarks)
    # Each entry has one group, so the number of the group that matched tells the token.
    pattern = "|".join(rf"(?<!\w)({words})(?!\w)" for words in vocabulary)
    token_of_group = list(vocabulary.values())
    text = _NEGATED.sub("", _FILLER.sub("", _plain(text)))
    heard: list[Phrase] = []
    for sentence in _SENTENCE_END.split(text):
        matches = re.finditer(pattern, sentence)
        tokens = [token_of_group[(match.lastindex or 0) - 1] for match in matches]
        heard += _phrases_of(_tidied(tokens))
    return tuple(dict.fromkeys(heard))


def _vocabulary(landmarks: tuple[str, ...]) -> dict[str, str]:
    """The token that each regular expression stands for, in the order in which they are tried."""
    names = [*sorted(landmarks, key=len, reverse=True), *SYNONYMS]
    things = {re.escape(name): name for name in names}
    things |= {words: name for name, words in SYNONYMS.items()}
    vocabulary = {f"(?:{words})s?": f"={name}" for words, name in things.items()}
    return vocabulary | {words: token for token, words in _WORDS.items()}


def _plain(text: str) -> str:
    """The text in lower case, with straight apostrophes and single spaces."""
    return re.sub(r"[^\S\n]+", " ", text.lower().replace("\u2019", "'"))


def _around(tokens: list[str]) -> Iterator[tuple[str, str, str]]:
    """Each token between its two neighbours. A missing neighbour is an empty string."""
    return zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False)


def _is_thing(token: str) -> bool:
    return token.startswith("=")


def _tidied(tokens: list[str]) -> list[str]:
    """The tokens without articles, and without repeats, since `far away` says one thing.

    An article that follows a relation and leads to nothing known stands for an unknown thing.
    """
    known = {SPEAKER, LISTENER, "<balls>", *_AMONG_BALLS}
    relations = {*_BY_A_LANDMARK, *_IN_DEPTH}
    kept = []
    for before, token, after in _around(tokens):
        if token != "<the>":
            kept.append(token)
        elif before in relations and after not in known and not _is_thing(after):
            kept.append(f"={UNKNOWN}")
    return [token for token, _ in groupby(kept)]


def _phrases_of(tokens: list[str]) -> Iterator[Phrase]:
    """The phrases of one sentence.

    A relation takes the anchor after it. A relation that needs a point of view, and has no agent
    beside it, takes the sentence's first agent, as in `from where you are, it is on the left`.
    """
    agents = {SPEAKER, LISTENER}
    first_agent = next((token for token in tokens if token in agents), "")
    for before, token, after in _around(tokens):
        relation = _IN_DEPTH.get(token, token)
        if token == "=floor":
            yield Phrase("on", "floor")
        elif _is_thing(token):
            yield Phrase(before if before in _BY_A_LANDMARK else "near", token[1:])
        elif relation not in _AMONG_BALLS:
            continue
        elif _is_thing(after) and relation in {*_BY_A_LANDMARK, "between"}:
            continue  # the thing that follows makes the phrase
        elif token in {"near", "far"} and after == "<balls>":
            yield Phrase("apart" if token == "far" else "together")
        elif token in {"near", "far"} and after in {"left", "right"}:
            continue  # as in `the far left`
        elif relation in _FOR_AN_AGENT:
            agent = next((x for x in (after, before) if x in agents), first_agent)
            yield Phrase(relation, agent)
        else:
            yield Phrase(relation)
