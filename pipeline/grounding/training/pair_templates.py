"""The model-written templates of the training pairs.

A | separates turns, and one of the alternatives in each [a/b] is drawn. X is the speaker of the
first turn, and Y the other. No turn has the wording of a generated test case, and no word that
fills a template fills one of theirs.
"""

from dataclasses import dataclass

MATERIALS = ("oak", "steel", "glass", "stone", "wicker", "plastic", "copper", "leather")
PLACES = ("attic", "cellar", "studio", "pantry", "porch", "office", "gym", "chapel")
OBJECTS = ("bench", "shelf", "basket", "stool", "crate", "desk", "bowl", "ladder")
LOOKS = (*MATERIALS, "purple", "orange", "grey", "gold", "striped", "round", "square", "tiny")

# What may open a context. The last has the form of Meetup's contexts.
OPENINGS = (
    "",
    "A and B are trying to meet inside a big building.||",
    "This is a chat between two people. Each sees one room, and they win by "
    "reaching the same one.||",
    "A and B type messages to meet up.||<Image X> A bright space with a window and some boxes.|",
)
SMALL_TALK = ("", "", "Y: [hi/hello there/any luck?/still searching]|")


@dataclass(frozen=True)
class Forms:
    """How one phenomenon is put. The last two contexts, and the last responses, are held out.

    In each two contexts, the first mentions the right word last, and the second the wrong word.
    """

    words: tuple[str, ...]
    responses: tuple[str, str]  # to train on, and to validate on; a | parts yes from no
    contexts: tuple[str, ...]


FORMS = {
    "repair": Forms(
        LOOKS,
        (
            "[right/alright/thanks/got you], [searching for/I need/let me find] "
            "[the {} kind/the {} one/something {}]",
            "so {} is what I am after",
        ),
        (
            "X: [the {thing} here is {wrong}/I found a {wrong} {thing}]|Y: [noted/ok/sure]|"
            "X: [my mistake, make that/oops, I mean/no wait, it's/correction:] {right}|Y:",
            "X: [the {thing} here is {wrong}/I found a {wrong} {thing}]|Y: [noted/ok/sure]|"
            "X: [oops/actually/my bad], {right} [rather than/instead of/and not] {wrong}|Y:",
            "X: you want a {wrong} {thing}|"
            "X: [not {wrong}, sorry,/typo, that should be] {right}|Y:",
            "X: you want a {wrong} {thing}|"
            "X: [I mean/make it] {right}[, not/. it isn't] {wrong}|Y:",
            "X: mine has a {thing}, {wrong}|Y: hmm|X: I misspoke, it looks {right}|Y:",
            "X: mine has a {thing}, {wrong}|Y: hmm|X: {right}! I was wrong to say {wrong}|Y:",
        ),
    ),
    "cancel": Forms(
        PLACES,
        (
            "[fine/sure/alright], [the {} it is/heading for the {}/see you in the {}]",
            "then I shall walk over to the {}",
        ),
        (
            "X: [meet me in/head for] the {wrong}|Y: [heading there/coming/sure]|"
            "X: [scratch that/never mind/no, ignore that], [we need/use/find] the {right}|Y:",
            "X: [wait in/head for] the {right}|Y: [sure/ok]|"
            "X: [maybe the {wrong} is better/or perhaps the {wrong}/let's switch to the {wrong}]|"
            "X: [never mind my last message/no, scratch that/ignore that/wait, forget it]|Y:",
            "X: we could use the {wrong}|X: [forget it/cancel that/bad idea]|"
            "X: [stay in/make for] the {right}|Y:",
            "X: [stay in/make for] the {right}|X: or [else/how about] the {wrong}|"
            "X: [no, disregard that/actually no/forget I said that]|Y:",
            "X: shall we say the {wrong}|Y: yep|X: I withdraw that. the {right} please|Y:",
            "X: shall we say the {right}|Y: yep|X: alternatively the {wrong}|X: I withdraw that|Y:",
        ),
    ),
    "request_repair": Forms(
        LOOKS,
        ("[that would be/it's/I said/that one is] {}", "{}, like I wrote"),
        (
            "X: here the {other} is {wrong}, the {thing} {right}|"
            "Y: [I missed how the {thing} looks/the {thing} is what?/what kind of {thing}?]|X:",
            "X: here the {thing} is {right}, the {other} {wrong}|"
            "Y: [I missed how the {thing} looks/the {thing} is what?/what kind of {thing}?]|X:",
            "X: [I have/there's/mine has] a {wrong} {other} [plus/next to/and] a {right} {thing}|"
            "Y: [what was the {thing} like?/how does the {thing} look?/what sort of {thing}?]|X:",
            "X: [I have/there's/mine has] a {right} {thing} [plus/next to/and] a {wrong} {other}|"
            "Y: [what was the {thing} like?/how does the {thing} look?/what sort of {thing}?]|X:",
            "X: one {wrong} {other}, one {right} {thing}|Y: describe that {thing} again|X:",
            "X: one {right} {thing}, one {wrong} {other}|Y: describe that {thing} again|X:",
        ),
    ),
    "anaphora": Forms(
        PLACES,
        ("[I mean the/the/it's in the/here in the] {}", "that was about the {}"),
        (
            "Y: [just reached/I'm at] the {wrong}|X: [still in/I'm at] the {right}|"
            "X: [this place has/I can see] a {thing}|Y: [which place?/where?]|X:",
            "X: [still in/I'm at] the {right}|Y: [just reached/I'm at] the {wrong}|"
            "X: [this place has/I can see] a {thing}|Y: [which place?/where?]|X:",
            "Y: my room is the {wrong}|X: my room is the {right}|"
            "X: [a {thing} stands here/we have a {thing} in here]|"
            "Y: [where's here?/in what room?]|X:",
            "X: my room is the {right}|Y: my room is the {wrong}|"
            "X: [a {thing} stands here/we have a {thing} in here]|"
            "Y: [where's here?/in what room?]|X:",
            "Y: I stand in the {wrong}|X: I entered the {right}|X: it holds a {thing}|"
            "Y: what does?|X:",
            "X: I entered the {right}|Y: I stand in the {wrong}|X: it holds a {thing}|"
            "Y: what does?|X:",
        ),
    ),
    "reference_ambiguity": Forms(
        OBJECTS,
        (
            "[hold on, the left {} or the right?/which {}?/but what {} exactly?/which {} is that?]",
            "not sure which {} you have in mind",
        ),
        (
            "X: a single {wrong} here, plus [a {right} on each side/a pair of {right}s]|"
            "Y: [check under/look behind] the {wrong} and the {right}|X:",
            "X: [a {right} on each side/a pair of {right}s] here, plus a single {wrong}|"
            "Y: [check under/look behind] the {right} and the {wrong}|X:",
            "X: [I have/mine has] [one/a] {wrong} and [three/several/two] {right}s|"
            "Y: [go by/touch] the {wrong}, then the {right}|X:",
            "X: [I have/mine has] [three/several/two] {right}s and [one/a] {wrong}|"
            "Y: [go by/touch] the {right}, then the {wrong}|X:",
            "X: there is just one {wrong}, but many {right}s|"
            "Y: lift the {wrong} onto the {right}|X:",
            "X: there are many {right}s, but just one {wrong}|"
            "Y: lift the {right} onto the {wrong}|X:",
        ),
    ),
    "request_repair_yes_no": Forms(
        LOOKS,
        (
            "[correct/yep/yes/right], [all/it's/quite] {}|"
            "[nope/no/not really], [all/it's/quite] {}",
            "indeed, a {} one|no no, a {} one",
        ),
        (
            "X: here the {other} is {wrong}, the {thing} {right}|"
            "Y: [so your {thing} is {asked}?/a {asked} {thing}?]|X:",
            "X: here the {thing} is {right}, the {other} {wrong}|"
            "Y: [so your {thing} is {asked}?/a {asked} {thing}?]|X:",
            "X: [I have/there's/mine has] a {wrong} {other} [plus/next to/and] a {right} {thing}|"
            "Y: [was that {thing}/is your {thing}/did you say the {thing} was] {asked}?|X:",
            "X: [I have/there's/mine has] a {right} {thing} [plus/next to/and] a {wrong} {other}|"
            "Y: [was that {thing}/is your {thing}/did you say the {thing} was] {asked}?|X:",
            "X: one {wrong} {other}, one {right} {thing}|Y: the {thing} being {asked}, right?|X:",
            "X: one {right} {thing}, one {wrong} {other}|Y: the {thing} being {asked}, right?|X:",
        ),
    ),
}
