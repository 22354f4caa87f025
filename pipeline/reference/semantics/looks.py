"""English for how a person looks, which the wide rule adds to a domain of people.

A domain of people is one that knows the phrases `dark-haired` and `light-haired`. A phrase that
the domain already has keeps the meaning that the domain gives it.

The word lists are model-written. They are here and not in conf/domain/people.yaml because they are
true of English, whatever the pictures are. An edit to that file would also make every stored run
of the domain stale, and would not reach the projects that hold their own copy of it.
"""

import re
from collections.abc import Iterable

from pipeline.reference.semantics.claims import Claim, Lexicon
from pipeline.reference.semantics.spelling import is_slip

# Phrases that a domain may know, each with others that say the same.
_SAME = {
    "man": "men, guy, gentleman, gent, bloke, chap, fellow, male",
    "old": "elder, eldest, senior, pensioner, oldish, sixties, seventies, eighties",
    "young": "youngish, youngster, youth, twenties, thirties",
    "beard": "bearded, goatee, facial hair, whiskers, stubble, unshaven",
    "without a beard": "shaven, clean shaved",
    "glasses": "glass, eyeglasses, sunglasses, specs, spectacled, goggles",
    "with hair": "hair, head of hair",
    "bald": """hairless, baldish, shaved head, shaven head, thinning hair, receding hair,
        receding hairline, losing his hair, little hair, not much hair, bold head, bold man""",
    "suit": "suited, blazer",
    "tie": "bowtie",
    "dark haired": "brunette, brunet",
    "light haired": "blond, blonde, greying, graying, grey man, gray man",
    "facing forwards": """straight ahead, straight on, face on, head on, looking straight,
        facing straight, facing us, facing you, at me, at us, at you""",
}
_SIDEWAYS = "sideways, to the side, to one side, from the side, side on, side view, profile"
_NEITHER_YOUNG_NOR_OLD = ("middle", "aged")

_SHADES = {
    "dark": "dark darker darkish black brown brunette",
    "light": """light lighter lightish white whitish grey greyish greying gray grayish graying
        silver silvery fair blond blonde""",
}
# Each kind of hair, with the one word that stands for it after a shade.
_HAIR = {
    "hair": "hair",
    "haired": "haired",
    "headed": "haired",
    **dict.fromkeys(("beard", "bearded", "goatee", "facial hair", "whiskers", "stubble"), "beard"),
    **dict.fromkeys(("moustache", "mustache", "sideburns"), "moustache"),
}
# Words that may stand between a colour and the thing that has it.
_MODIFIERS = """short long curly wavy straight thick thin bushy messy full neat trimmed big small
    coloured colored rimmed framed round square striped blue green red""".split()
# A dark one of these says nothing of the hair.
_NOT_HAIR = """glasses spectacles specs frames rims suit jacket blazer coat shirt t tie top sweater
    jumper clothes clothing collar eyes eyed eyebrows skin skinned complexion background backdrop
    photo picture image""".split()
# One slip of the hand in these words is mended wherever they stand, unless it makes a common word.
_DISTINCTIVE = ("beard", "bearded", "glasses", "spectacles", "young", "younger", "elderly", "bald")
_NOT_SLIPS = "heard board boarded classes ball band bad bold".split()


def is_about_people(lexicon: Lexicon) -> bool:
    """Whether a domain's phrases are those of a domain of people."""
    return all((shade, "haired") in lexicon for shade in _SHADES)


class Looks:
    """What English adds to the phrases of one domain of people.

    Attributes:
        lexicon: The domain's phrases, and the added ones.
        implied: What a phrase suggests besides its claim. A grey beard suggests grey hair.
        words: The words that `reword` looks for, which are therefore no misspellings.
    """

    def __init__(self, lexicon: Lexicon) -> None:
        self._own = lexicon
        self.lexicon = _synonyms(lexicon) | lexicon
        self.implied: Lexicon = {}
        for shade in _SHADES:
            colour = lexicon[shade, "haired"]
            self._add((shade, "hair"), colour, implied=lexicon.get(("with", "hair"), []))
            self._add((shade, "beard"), lexicon.get(("beard",), []), implied=colour)
            self._add((shade, "moustache"), [], implied=colour)
        self._shades = {
            word: shade
            for shade, words in _SHADES.items()
            for word in words.split()
            if not _has_another_meaning(word, lexicon, lexicon[shade, "haired"])
        }
        self.words = {*self._shades, *" ".join(_HAIR).split(), *_MODIFIERS, *_NOT_HAIR, *_NOT_SLIPS}

        shade, hair = _any_of(self._shades), _any_of(_HAIR)
        colours = rf"(?P<colours>{shade}(?: (?:and |or )?{shade})*)"
        modifiers = rf"(?P<modifiers>(?:(?: ,| and)? {_any_of(_MODIFIERS)})*)"
        self._colour_last = re.compile(
            rf"\b(?P<hair>{hair})(?: colou?r)?(?: that| which)? (?:is|are) (?:all )?{colours}\b"
        )
        self._of_hair = re.compile(rf"\b{colours}{modifiers} (?P<hair>{hair})\b")
        self._not_of_hair = re.compile(rf"\b{colours}{modifiers} (?P<thing>{_any_of(_NOT_HAIR)})\b")

    def reword(self, words: list[str], known: set[str]) -> list[str]:
        """The words with slips mended, and with each colour tied to the thing that has it.

        So `silver, bushy goatee` becomes `bushy light beard`, and `dark suit` becomes `suit`.
        """
        before, after = ["", *words], [*words[1:], ""]
        text = " ".join(
            word if word in known else self._mended(previous, word, following)
            for previous, word, following in zip(before, words, after, strict=False)
        )
        text = self._colour_last.sub(r"\g<colours> \g<hair>", text)
        text = self._not_of_hair.sub(self._without_colour, text)
        return self._of_hair.sub(self._with_one_shade, text).split()

    def _add(self, phrase: tuple[str, ...], claims: list[Claim], implied: list[Claim]) -> None:
        self.lexicon.setdefault(phrase, claims)
        self.implied[phrase] = implied

    def _mended(self, previous: str, word: str, following: str) -> str:
        """A short word is one slip from many others, so its neighbour must show what was meant."""
        likely = [*_DISTINCTIVE]
        if following in _HAIR:
            likely += self._shades
        if previous in self._shades or previous == "facial":
            likely += _HAIR
        if following == "aged":
            likely.append("middle")
        return next((meant for meant in likely if is_slip(word, meant)), word)

    def _without_colour(self, match: re.Match[str]) -> str:
        is_the_domains = tuple(match[0].split()) in self._own
        return match[0] if is_the_domains else f"{match['modifiers']} {match['thing']}"

    def _with_one_shade(self, match: re.Match[str]) -> str:
        """Mixed colours, as in `black and grey hair`, are neither dark nor light."""
        shades = {self._shades[word] for word in match["colours"].split() if word in self._shades}
        if len(shades) > 1:
            return f"{match['modifiers']} {match['hair']}"
        if (match["hair"],) in self._own and match["hair"] not in {"beard", "bearded"}:
            # The domain has its own meaning for this kind of hair, so the word must stay.
            return f"{match['modifiers']} {shades.pop()} haired {match['hair']}"
        return f"{match['modifiers']} {shades.pop()} {_HAIR[match['hair']]}"


def _synonyms(lexicon: Lexicon) -> Lexicon:
    """The phrases that say the same as one of the domain's."""
    added: Lexicon = {_NEITHER_YOUNG_NOR_OLD: []}
    for phrase, others in _SAME.items():
        if claims := lexicon.get(tuple(phrase.split())):
            added |= dict.fromkeys(_phrases(others), claims)
    sides = [*lexicon.get(("left",), []), *lexicon.get(("right",), [])]
    if len(sides) == 2 and sides[0].attribute == sides[1].attribute:
        either = Claim(sides[0].attribute, sides[0].values | sides[1].values)
        added |= {phrase: [either] for phrase in _phrases(_SIDEWAYS)}
    return added


def _has_another_meaning(colour: str, lexicon: Lexicon, shade: list[Claim]) -> bool:
    """Whether the domain uses a colour for something other than this shade of hair."""
    phrases = [(colour,), (colour, "hair"), (colour, "haired")]
    return any(lexicon.get(phrase, shade) != shade for phrase in phrases)


def _phrases(listed: str) -> list[tuple[str, ...]]:
    return [tuple(phrase.split()) for phrase in listed.split(",")]


def _any_of(phrases: Iterable[str]) -> str:
    return f"(?:{'|'.join(phrases)})"
