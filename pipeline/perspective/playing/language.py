"""A small language of place: its phrases, their wording, and a reader that finds them in free text."""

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
    "right": r"right(?:-?most|-hand)?(?! (?:next|by|beside|behind|in front|under|on|at|near|there)\b)",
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


@dataclass(frozen=True)
class Phrase:
    """A relation to an anchor: a landmark's name, an agent, or with none, the other balls."""

    relation: str
    anchor: str = ""

    @property
    def strategy(self) -> str:
        return {"": "candidates", SPEAKER: "speaker", LISTENER: "listener"}.get(
            self.anchor, "objects"
        )

    @property
    def text(self) -> str:
        if self.strategy == "objects":
            return _BY_A_LANDMARK[self.relation].format(name=self.anchor)
        you, your = ("me", "my") if self.anchor == SPEAKER else ("you", "your")
        return (
            _FOR_AN_AGENT[self.relation].format(you=you, your=your)
            if self.anchor
            else _AMONG_BALLS[self.relation]
        )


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
    """The phrases of a text, in order. It knows the usual furniture, and these landmarks. Denials are passed over."""
    names = list(dict.fromkeys([*sorted(landmarks, key=len, reverse=True), *SYNONYMS]))
    own = {re.escape(name): name for name in names}
    patterns = own | {words: name for name, words in SYNONYMS.items()}
    patterns = {f"(?:{words})s?": f"={name}" for words, name in patterns.items()} | {
        x: k for k, x in _WORDS.items()
    }
    pattern, kinds = (
        "|".join(rf"(?<!\w)({words})(?!\w)" for words in patterns),
        list(patterns.values()),
    )
    text = re.sub(
        r"\bin (?:the|this) picture\b|\b(?:i|you) (?:can )?see\b(?! (?:it|them))", "", _plain(text)
    )
    found: list[Phrase] = []
    for sentence in re.split(r"[;!?\n]|\.(?!\w)|,(?= (?:the|an?) )", _NEGATED.sub("", text)):
        found += _phrases_of(
            _tidied([kinds[(match.lastindex or 0) - 1] for match in re.finditer(pattern, sentence)])
        )
    return tuple(dict.fromkeys(found))


def _plain(text: str) -> str:
    return re.sub(r"[^\S\n]+", " ", text.lower().replace("\u2019", "'"))


def _around(words: list[str]) -> Iterator[tuple[str, str, str]]:
    return zip(["", *words], words, [*words[1:], ""], strict=False)


def _tidied(words: list[str]) -> list[str]:
    """Without articles, except that one between a relation and nothing known is a thing. `Far away` says one thing."""
    known = {SPEAKER, LISTENER, "<balls>", *_AMONG_BALLS}
    kept = []
    for before, word, after in _around(words):
        if word != "<the>":
            kept.append(word)
        elif (
            before in {*_BY_A_LANDMARK, *_IN_DEPTH}
            and after not in known
            and not after.startswith("=")
        ):
            kept.append(f"={UNKNOWN}")
    return [word for word, _ in groupby(kept)]


def _phrases_of(words: list[str]) -> Iterator[Phrase]:
    """A relation takes the anchor after it. One with a viewpoint takes the sentence's agent, as in `on your left`."""
    agent = next((word for word in words if word in {SPEAKER, LISTENER}), "")
    for before, word, after in _around(words):
        relation = _IN_DEPTH.get(word, word)
        if word.startswith("="):
            yield Phrase(
                "on" if word == "=floor" else before if before in _BY_A_LANDMARK else "near",
                word[1:],
            )
        elif relation not in _AMONG_BALLS or (
            after.startswith("=") and relation in {*_BY_A_LANDMARK, "between"}
        ):
            continue
        elif word in {"near", "far"} and after == "<balls>":
            yield Phrase("apart" if word == "far" else "together")
        elif not (word in {"near", "far"} and after in {"left", "right"}):  # as in `the far left`
            anchor = next((x for x in (after, before) if x in {SPEAKER, LISTENER}), agent)
            yield Phrase(relation, anchor if relation in _FOR_AN_AGENT else "")
