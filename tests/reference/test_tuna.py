import json
import zipfile

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.errors import UserError
from pipeline.reference.corpora.corpus import read_corpus
from pipeline.reference.corpora.generate import generate_trials
from pipeline.reference.scenes import logic_utterances
from tests.helpers import FURNITURE, PEOPLE, real, trial_xml, write_trial

OBJECTS = ("large grey desk front", "small red fan left", "large blue chair back")
SAID = "<STRING-DESCRIPTION>\n the grey café\n desk </STRING-DESCRIPTION>"
CLEAN = trial_xml(*OBJECTS, extra=SAID)


def read(folder, content, domain=FURNITURE):
    (folder / "t.xml").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_corpus(folder, domain)


def test_the_real_corpus_has_the_expected_scenes():
    corpus = read_corpus(real("tuna"), FURNITURE)
    scenes = {scene.id: scene for scene in corpus.scenes}
    by_number = corpus.trials.groupby(corpus.trials["trial"].str[-2:])["scene"].unique()
    assert (len(corpus.trials), len(scenes)) == (336, 7)
    assert [len(logic_utterances(scenes[name].things, FURNITURE)) for [name] in by_number] == [
        71,
        71,
        62,
        64,
        67,
        64,
        59,
    ]


def test_the_official_zip_with_reordered_plural_and_other_trials(tmp_path):
    nested = '<META-ATTRIBUTE><ATTRIBUTE NAME="type" VALUE="other">x</ATTRIBUTE></META-ATTRIBUTE>'
    nested = f"<DESCRIPTION><DET>the</DET> {nested}</DESCRIPTION>"
    with zipfile.ZipFile(tmp_path / "corpus.zip", "w") as archive:
        archive.writestr("dist/corpus/singular/furniture/a.xml", CLEAN)
        archive.writestr(
            "dist/corpus/singular/furniture/b.xml",
            trial_xml(*OBJECTS[::-1], root='CONDITION="+LOC"', extra=nested),
        )
        archive.writestr("dist/corpus/plural/furniture/c.xml", trial_xml(*OBJECTS, targets=(0, 1)))
        archive.writestr("dist/corpus/singular/people/d.xml", trial_xml("old", "young", root=""))
        archive.writestr("dist/.DS_Store", b"\0\0\0\1Bud1")
        archive.writestr("__MACOSX/dist/._a.xml", b"\0\5")
    corpus = read_corpus(tmp_path / "corpus.zip", FURNITURE)
    assert corpus.counts["left_out"] == {"plural": 1, "other_domain": 1, "not_a_trial": 0}
    [scene] = corpus.scenes
    targets = [
        scene.things[scene.index(target)].description for target in corpus.trials["target_id"]
    ]
    assert targets == ["a large, grey desk facing forwards", "a large, blue chair facing backwards"]
    assert list(corpus.trials["description"]) == ["the grey café desk", "the x"]
    assert json.loads(corpus.trials["annotation"][1]) == [["type", "other"]]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode("cp1252"),
        (
            '<?xml version="1.0" encoding="ISO-8859-1"?>\n'
            f'<!DOCTYPE TRIAL SYSTEM "absent.dtd">{CLEAN}'
        ).encode("latin-1"),
        f'\n<?xml version="1.0" encoding="UTF-8"?>{CLEAN}'.encode("utf-16"),
        CLEAN.replace('"grey"', '"Grey "').replace("<DOMAIN>", "<DOMAIN><!-- note -->"),
    ],
)
def test_a_file_as_people_save_it(tmp_path, saved):
    clean, corpus = read(tmp_path, CLEAN), read(tmp_path, saved)
    assert corpus.scenes == clean.scenes
    pd.testing.assert_frame_equal(corpus.trials, clean.trials)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN[:200], r"t\.xml, line \d+: broken XML"),
        ("", "broken XML"),
        (CLEAN.replace('"red"', '"mauve"'), r"t\.xml, line 11: unknown colour 'mauve'"),
        (CLEAN.replace('"colour"', '"color"'), "Did you mean colour"),
        (
            trial_xml("large red chair", "small red fan left"),
            "line 3: the entity has no orientation",
        ),
        (trial_xml(*OBJECTS, targets=()), "lacks a target"),
        (CLEAN.replace('ID="2"', 'ID="1"'), "ID is missing or repeated"),
        (
            f'<!DOCTYPE TRIAL [<!ENTITY e SYSTEM "secret.txt">]>{CLEAN.replace("café", "&e;")}',
            "not expanded",
        ),
        (trial_xml(*OBJECTS, targets=(0, 1)), "left out: 1 plural"),
    ],
)
def test_bad_files_are_named(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, content)


def test_an_archive_writes_nothing(tmp_path):
    (tmp_path / "in").mkdir()
    with zipfile.ZipFile(tmp_path / "in/corpus.zip", "w") as archive:
        archive.writestr("../outside.xml", CLEAN)
    assert len(read_corpus(tmp_path / "in/corpus.zip", FURNITURE).trials) == 1
    assert [path.name for path in sorted(tmp_path.rglob("*"))] == ["in", "corpus.zip"]


def test_a_trial_held_twice_is_refused(tmp_path):
    for folder in "ab":
        write_trial(tmp_path / folder / "t.xml", *OBJECTS)
    with pytest.raises(UserError, match="both hold trial t"):
        read_corpus(tmp_path, FURNITURE)


@given(st.integers(0, len(CLEAN)), st.integers(0, 12), st.text('<>"&/= a\n', max_size=3))
def test_no_edit_gives_a_traceback(tmp_path_factory, at, cut, inserted):
    try:
        corpus = read(tmp_path_factory.mktemp("edit"), CLEAN[:at] + inserted + CLEAN[at + cut :])
    except UserError:
        return
    assert {dict(thing.features)["type"] for thing in corpus.scenes[0].things} == {
        "desk",
        "fan",
        "chair",
    }


def test_the_people_domain_with_its_cap(tmp_path):
    [xml] = generate_trials(PEOPLE, 1, seed=0).values()
    xml = xml.replace(b'"old"', b'"old "').replace(b'VALUE="dark"', b'VALUE="unknown"')
    [scene] = read(tmp_path, xml, PEOPLE).scenes
    logic = logic_utterances(scene.things, PEOPLE)
    assert len(scene.things) == 7
    assert {len(said) for said in logic.values()} == {0, 1, 2, 3}
    assert (
        PEOPLE.describe({("age", "old"), ("hasBeard", "1"), ("hasTie", "0")})
        == "an old person with a beard, without a tie"
    )
