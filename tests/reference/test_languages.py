"""Domains with classes of nouns: candidates agree, are read back, and hold no English."""

import re
from pathlib import Path

import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from pipeline.errors import UserError
from pipeline.io.files import write
from pipeline.lm import Beams
from pipeline.reference.corpora.corpus import read_corpus
from pipeline.reference.corpora.wording import fit_domain
from pipeline.reference.domain import Domain
from pipeline.reference.ladder.settings import LadderSettings
from pipeline.reference.ladder.trials import trials_of
from pipeline.reference.scenes import Scene, logic_utterances, thing_of
from pipeline.reference.semantics.reading import Reader
from pipeline.reference.speaking.conversations import Conversations
from pipeline.reference.speaking.forms import surface_forms
from pipeline.reference.speaking.games import games_of
from pipeline.reference.speaking.utterances import UtteranceSettings, build_utterances, is_fragment
from tests.helpers import FURNITURE, ROOT, read_yaml
from tests.test_manual import code_block

LANGUAGES = ("spanish", "german")


def example(language):
    chosen = Domain(**read_yaml(f"conf/domain/{language}.yaml"))
    return read_corpus(ROOT / f"data/examples/{language}.csv", chosen).domain


FRENCH_FILE = code_block("languages.md", "default_noun: objet")
FRENCH_VALUES = {
    "taille": ["petit", "grand"],
    "type": ["bureau", "chaise", "armoire"],
    "couleur": ["blanc", "rouge"],
}
DOMAINS = {language: example(language) for language in LANGUAGES}
DOMAINS["french"] = fit_domain(Domain(**yaml.safe_load(FRENCH_FILE)), FRENCH_VALUES, ())


def spanish_phrase(definite, indefinite, pronoun, nouns, ending):
    stems = "roj|negr|blanc|pequeñ|amarill|morad|dorad|platead|alt|baj|anch|estrech|grues|larg"
    adjective = f"(({stems}){ending}|azul|grande|marrón|gris|verde)"
    adjectives = f"{adjective}(( |, | y ){adjective})?"
    with_noun = f"({definite} |{indefinite} )?({nouns})( {adjectives})?"
    return f"{with_noun}|({definite} |{pronoun} )?{adjectives}"


def german_phrase(nouns, *articles_and_endings):
    stems = "klein|groß|rot|blau|schwarz|weiß|hoh|niedrig|breit|schmal|dick|dünn|lang|flach"
    stems += "|gelb|braun|golden|silbern|grau|grün|violett"
    phrases = []
    for articles, ending in articles_and_endings:
        adjectives = f"({stems}){ending}(( |, | und )({stems}){ending})?"
        phrases.append(f"({articles})({adjectives}( ({nouns}))?|{nouns})")
    return "|".join(phrases)


def french_phrase(definite, indefinite, nouns, e, white):
    article = f"({definite} (?![aeiou])|l'(?=[aeiou])|{indefinite} )"
    return f"{article}((petit|grand){e} ?)?(({nouns}) ?)?({white}|rouge)?"


# The grammatical noun phrases of each language, written apart from the domain files.
GRAMMARS = {
    "spanish": [
        spanish_phrase(
            "el",
            "un",
            "uno",
            "sofá|armario|escritorio|objeto|vaso|sombrero|jarrón|bolso|libro|cuenco",
            "o",
        ),
        spanish_phrase(
            "la", "una", "una", "silla|mesa|lámpara|cosa|taza|caja|vela|botella|cesta|bota", "a"
        ),
    ],
    "german": [
        german_phrase(
            "Stuhl|Tisch|Gegenstand|Hut|Korb|Becher|Stiefel",
            *[("der ", "e"), ("ein |", "er"), ("den |einen ", "en")],
        ),
        german_phrase("Lampe|Kommode|Tasse|Vase|Kerze|Flasche", ("die |eine |", "e")),
        german_phrase(
            "Sofa|Bett|Ding|Objekt|Buch|Glas|Kissen|Paket", ("das ", "e"), ("ein |", "es")
        ),
    ],
    "french": [
        french_phrase("le", "un", "bureau|objet", "", "blanc"),
        french_phrase("la", "une", "chaise|armoire", "e", "blanche"),
    ],
}


def agrees(text, language):
    text = re.sub(r" (con|mit) \w+$", "", text)  # which never changes
    return any(re.fullmatch(phrase, text, re.IGNORECASE) for phrase in GRAMMARS[language])


def meaning_of(text, reader):
    reading = reader.read(text)
    assert reading.unread == (), text
    return {(claim.attribute, value) for claim in reading.claims for value in claim.values}


@pytest.mark.parametrize("language", DOMAINS)
@given(data=st.data(), rule=st.sampled_from(["wide", "thesis"]))
def test_every_candidate_agrees_and_is_read_back(language, data, rule):
    domain = DOMAINS[language]
    values = {name: st.sampled_from(list(x.wording)) for name, x in domain.attributes.items()}
    features = frozenset(data.draw(st.fixed_dictionaries({}, optional=values)).items())
    stored = Domain.model_validate_json(domain.model_dump_json())  # as later stages get it
    assert stored == domain
    reader = Reader(stored, rule)
    for text in surface_forms(features, stored):
        assert agrees(text, language), text
        assert meaning_of(text, reader) == features, text
        assert not is_fragment(text, stored), text


@pytest.mark.parametrize(
    ("language", "values", "main", "others", "wrong"),
    [
        (
            "spanish",
            {"tipo": "silla", "color": "rojo", "tamaño": "pequeño"},
            "la silla roja pequeña",
            ["una silla pequeña y roja", "Silla roja, pequeña"],
            "la silla rojo pequeña",
        ),
        ("spanish", {"color": "rojo"}, "el objeto rojo", ["la roja", "uno rojo"], "un rojo"),
        (
            "german",
            {"typ": "Stuhl", "farbe": "rot", "größe": "klein"},
            "der kleine rote Stuhl",
            ["ein kleiner, roter Stuhl", "den kleinen roten Stuhl"],
            "ein kleine rote Stuhl",
        ),
        ("german", {"größe": "klein"}, "das kleine Ding", ["der kleine", "den kleinen"], "kleinen"),
        (
            "french",
            {"type": "armoire", "couleur": "blanc"},
            "l'armoire blanche",
            ["une armoire blanche"],
            "la armoire blanche",
        ),
        (
            "french",
            {"type": "armoire", "taille": "petit"},
            "la petite armoire",
            ["Une petite armoire"],
            "l'petite armoire",
        ),
    ],
)
def test_the_forms_of_an_utterance(language, values, main, others, wrong):
    forms = surface_forms(frozenset(values.items()), DOMAINS[language])
    assert forms[0] == main
    assert set(others) <= set(forms)
    assert wrong not in forms and not agrees(wrong, language)


@pytest.mark.parametrize(
    ("language", "typed", "meant"),
    [
        ("spanish", "la lampara que es pequena", "la lámpara pequeña"),
        ("german", "DER GROSSE WEISSE STUHL", "der große weiße Stuhl"),
    ],
)
def test_a_word_is_read_without_its_accents(language, typed, meant):
    read = Reader(DOMAINS[language], "wide").read
    assert read(typed) == read(meant) and not read(typed).unread


def test_the_spoken_noun_decides_among_levels_and_other_words():
    chosen = Domain(
        default_noun="Ding",
        classes={
            "m": {"article": "ein", "nouns": ["Pudel"]},
            "f": {"article": "eine", "nouns": ["Katze", "Kreatur"]},
            "n": {"article": "ein", "nouns": ["Tier", "Ding"]},
        },
        attributes={"size": {"template": {"m": "{value}er", "f": "{value}e", "n": "{value}es"}}},
        forms={"words": {"super": {"Tier": ["Kreatur"]}}},
    )
    values = {"size": "klein", "sub": "Pudel", "super": "Tier"}
    domain = fit_domain(chosen, {name: [value] for name, value in values.items()}, ())
    thing = thing_of(1, values, domain)
    assert thing.description == "ein kleiner Pudel"
    logic = logic_utterances([thing], domain)
    assert {text for text in logic if "klein" in text} == {
        "ein kleiner Pudel",
        "ein kleines Tier",
        "ein kleines Ding",
    }
    assert "eine kleine Kreatur" in surface_forms(logic["ein kleines Tier"], domain)


def test_the_longest_beginning_chooses_the_article():
    article_before = {"l'": ["a", "i"], "lo": ["sp", "iu"]}
    nouns = ["armadio", "specchio", "iuventino", "tavolo"]
    domain = Domain(
        default_noun="tavolo",
        classes={"m": {"article": "il", "article_before": article_before, "nouns": nouns}},
        attributes={"tipo": {"place": "noun", "wording": {noun: noun for noun in nouns}}},
    )
    described = [domain.describe([("tipo", noun)]) for noun in nouns]
    assert described == ["l'armadio", "lo specchio", "lo iuventino", "il tavolo"]


@pytest.mark.parametrize("language", LANGUAGES)
def test_generated_scenes_and_examples_agree_and_share_no_word(language):
    domain = DOMAINS[language]
    conversations = Conversations(**read_yaml(f"conf/conversations/{language}.yaml"))
    rungs = {"rungs": ["three", "degen", "six"], "pairs": 3}
    settings = LadderSettings(**read_yaml("params.yaml")["ladder"] | rungs)
    trials = trials_of(domain, conversations, ["partner"], settings, seed=0)
    assert {trial.contrast.rung for trial in trials} == set(rungs["rungs"])
    examples = set()
    for trial in trials:
        assert all(agrees(thing.description, language) for thing in trial.game.listing)
        for asked, answer in trial.game.conversation.examples:
            examples |= {answer, *re.findall(r"(?m)^- (.*)", asked)}
    reader = Reader(domain, "thesis")
    assert len(examples) > 50
    assert [x for x in examples if not agrees(x, language) or reader.read(x).claims] == []


def test_examples_avoid_every_form_of_the_scenes_words():
    conversations = Conversations(**read_yaml("conf/conversations/spanish.yaml"))
    domain = Domain(attributes={"color": {"wording": {"yellow": "amarilla"}}})
    colours = conversations.vocabulary_for(domain).attributes["color"].wording
    assert "morado" in colours and "amarillo" not in colours


def test_beams_keep_whole_phrases_and_english_settings_get_a_warning(caplog):
    domain = DOMAINS["french"]
    scene = Scene("1", (thing_of(1, {"type": "armoire"}, domain),))
    games = games_of([scene], ["pictures"], orders=1, seed=0)
    changes = {"sources": ["topk"], "beams": {"l'": 1, "la": 1, "the": 1}}
    settings = UtteranceSettings(**read_yaml("params.yaml")["utterances"] | changes)
    beams = Beams(["l'armoire", "la blanche", "la", "lampe", "la petite une"], 0)
    table, _ = build_utterances(games, domain, settings, [beams], {})
    assert list(table["utterance"]) == ["l'armoire", "la blanche"]
    assert "starts from 'the'" in caplog.text
    Conversations(**read_yaml("conf/conversations/default.yaml")).attach(games, domain, 0)
    assert "conversations=spanish" in caplog.text


def test_a_domain_without_classes_keeps_its_stamp_and_its_english():
    stamped = yaml.safe_load(FURNITURE.model_dump_json(exclude_defaults=True))
    assert stamped == read_yaml("conf/domain/furniture.yaml")
    assert "the red one" in surface_forms(frozenset([("colour", "red")]), FURNITURE)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[bureau, objet]", "[bureau]", "'objet' (default_noun) has no class.\nAdd it to classes"),
        ("[chaise, armoire]", "[chaise]", "'armoire' (attributes.type.wording.armoire) has no"),
        ("[chaise, armoire]", "[chaise, armoire, Bureau]", "in both classes.m and classes.f"),
        (", f: blanche", "", "attributes.couleur.wording.blanc lacks the form 'f'"),
        ("f: blanche", "fe: blanche", "blanc has the form 'fe', which no class uses"),
        (', f: "{value}e"', "", "attributes.taille.template lacks the form 'f'"),
        ('f: "{value}e"', "f: petite", "the template must have just these fields"),
        ("{article: une}", "{article: une, form: g}", "lacks the form 'g'"),
        ("rouge: rouge", "", "no words for 'rouge', under 'couleur'.\nAdd each to attributes"),
        ("place: noun", "place: noun\n    wording: {bureau: {m: a, f: b}}", "is a noun, and so"),
        ("classes:", "article: le\nclasses:", "`article` cannot be used together"),
        ("classes:", "forms: {articles: [un]}\nclasses:", "`forms.articles` cannot be used"),
        ("attributes:", "classes: {}\nattributes:", "there are no classes of nouns"),
    ],
)
def test_a_fault_in_the_domain_names_its_key(old, new, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        fit_domain(Domain(**yaml.safe_load(FRENCH_FILE.replace(old, new))), FRENCH_VALUES, ())


def test_a_column_that_the_domain_lacks_is_not_worded_in_english():
    with pytest.raises(UserError, match=r"attributes\.sombrero\.wording"):
        fit_domain(DOMAINS["spanish"], {"tipo": ["silla"], "sombrero": ["yes", "no"]}, ())


def test_the_command_explains_a_mistyped_class(pragmeter):
    spanish = (ROOT / "conf/domain/spanish.yaml").read_text(encoding="utf-8")
    write(Path("conf/domain/mine.yaml"), spanish.replace("feminine: roja", "femenine: roja"))
    printed = pragmeter("+experiment=spanish", "domain=mine", fails=True)
    assert "Setting domain: attributes.color.wording.rojo has the form 'femenine'" in printed
    assert "Did you mean feminine?" in printed


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_experiment_runs_from_an_empty_folder(pragmeter, tiny, language):
    printed = pragmeter(
        f"+experiment={language}",
        *(
            "model=hf",
            f"model.name={tiny}",
            "utterances.max_tokens=2",
            "utterances.wordings=[plain]",
        ),
        "stages=[parse,utterances,score_llm,score_rsa]",
    )
    assert "Warning" not in printed
    logic = pd.read_parquet("outputs/llm_scores.parquet").query("source != 'topk'")["utterance"]
    assert {"la silla roja pequeña", "der kleine rote Stuhl"} & set(logic)
    assert all(agrees(text, language) for text in logic)


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_prompt_of_the_reference_game_is_translated(language):
    english, translated = (read_yaml(f"conf/prompt/{name}.yaml") for name in ("default", language))
    assert translated["speaker"].keys() == english["speaker"].keys()
    assert translated.keys() == {"speaker", "listener", "judge", "judge_item", "judge_shots"}
    reader = Reader(DOMAINS[language], "wide")
    for shot in translated["judge_shots"]:
        assert agrees(shot["object"], language) and agrees(shot["description"], language)
        is_true = meaning_of(shot["description"], reader) <= meaning_of(shot["object"], reader)
        assert is_true == (shot["answer"] == "Yes")
