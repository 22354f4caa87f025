"""The wide rule on descriptions of people. The sentences are model-written."""

import pytest

from pipeline.reference.corpora.corpus import read_corpus
from pipeline.reference.corpora.wording import fit_domain
from pipeline.reference.measures.people import descriptions_of
from pipeline.reference.semantics.meaning import by_rule
from pipeline.reference.semantics.meaning_eval import evaluate, labelled_questions
from pipeline.reference.semantics.reading import Reader
from pipeline.reference.semantics.spelling import is_slip
from tests.helpers import FURNITURE, PEOPLE, real


def claims(text, domain=PEOPLE, rule="wide"):
    """Each claim but the noun's, in a form such as `hasBeard=1` or `age!=old`."""
    return {
        f"{claim.attribute}{'!=' if claim.denied else '='}{'/'.join(sorted(claim.values))}"
        for claim in Reader(domain, rule).read(text).claims
        if claim.attribute != "type"
    }


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        # A colour belongs to the thing that follows it.
        ("a chap with a silver goatee", "hasBeard=1 hairColour=light"),
        ("brown-bearded fellow in specs", "hasBeard=1 hairColour=dark hasGlasses=1"),
        ("he has black, curly hair", "hairColour=dark hasHair=1"),
        ("the one whose beard is grey", "hasBeard=1 hairColour=light"),
        ("a white moustache", "hairColour=light"),
        ("a black and grey beard", "hasBeard=1"),
        ("blond, in a dark blue jacket", "hairColour=light hasSuit=1"),
        ("dark-rimmed spectacles and a light shirt", "hasGlasses=1 hasShirt=1"),
        ("a black and white photo of a white man", ""),
        # What is said outright wins over what is implied.
        ("bald, with some white hair", "hasHair=0 hairColour=light"),
        ("brown hair but a greying beard", "hairColour=dark hasHair=1 hasBeard=1"),
        # A negation reaches the thing, and not what the thing implies.
        ("no tie or white beard", "hasTie!=1 hasBeard!=1"),
        ("he hasn't got grey hair", "hairColour!=light"),
        ("he doesn't wear glasses", "hasGlasses!=1"),
        ("without any facial hair, in a tie", "hasBeard!=1 hasTie=1"),
        ("without any hair", "hasHair!=1"),
        # A compound has a meaning of its own.
        ("middle-aged, in a bow tie", "hasTie=1"),
        ("in his seventies, with a shaved head", "age=old hasHair=0"),
        ("seen in profile", "orientation=left/right"),
        # Slips of the hand are mended, and ordinary words are left alone.
        ("galsses and a baerd", "hasGlasses=1 hasBeard=1"),
        ("vlack hair", "hairColour=dark hasHair=1"),
        ("grey hiar", "hairColour=light hasHair=1"),
        ("whitehaired, withglasses", "hairColour=light hasGlasses=1"),
        ("a short beard and a pair of glasses", "hasBeard=1 hasGlasses=1"),
        ("I heard that he stands by a board while he talks", ""),
    ],
)
def test_the_wide_rule_on_people(text, expected):
    assert claims(text) == set(expected.split())


def test_the_thesis_rule_knows_none_of_it():
    assert claims("a silver goatee, galsses and a dark suit", rule="thesis") == {"hairColour=dark"}


def test_other_domains_know_none_of_it():
    assert claims("a silver, bushy goatee", FURNITURE) == {"colour=grey"}
    assert claims("the bigred one", FURNITURE) == set()
    assert len(Reader(FURNITURE, "wide", of_participants=True).read("the bigred one").claims) == 2


def test_a_word_that_is_passed_over_is_still_reported():
    assert Reader(PEOPLE, "wide").read("a man with a white bushy beard").unread == ("bushy",)


def test_the_words_of_a_table_keep_their_meaning():
    values = {"hairColour": ["dark", "light", "blond"], "goatee": ["yes", "no"], "hasBeard": ["1"]}
    domain = fit_domain(PEOPLE, values, lacked=[])
    assert claims("blond hair", domain) == {"hairColour=blond"}
    assert claims("a white goatee", domain) == {"hairColour=light", "goatee=yes"}


def test_a_slip_is_one_mistake():
    assert all(is_slip(typed, "beard") for typed in ("beerd", "berd", "beardd", "ebard", "eard"))
    assert not any(is_slip(typed, "beard") for typed in ("beard", "bird", "bored", "beardies"))


@pytest.mark.parametrize(
    ("domain", "least"), [(PEOPLE, 0.90), (FURNITURE, 0.954)], ids=["people", "furniture"]
)
def test_the_wide_rule_on_the_real_descriptions(domain, least):
    corpus = read_corpus(real("tuna-original"), domain)
    descriptions, _ = descriptions_of(corpus.trials, domain)
    table, questions = labelled_questions({s.id: s for s in corpus.scenes}, descriptions, domain)
    truth, label = by_rule(Reader(domain, "wide"), questions), table["label"].to_numpy()
    people = (table["set"] == "people").to_numpy()
    assert evaluate(truth[people], label[people], 0.5)["f1"] >= least
    assert evaluate(truth[~people], label[~people], 0.5)["f1"] == 1
