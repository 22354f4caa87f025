"""No table is misread in silence: it gives the right value, or a message.

The cases are model-written.
"""

import logging
from pathlib import Path
from types import SimpleNamespace
from unicodedata import normalize

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.errors import UserError
from pipeline.grounding.cases import read_cases
from pipeline.io import notices
from pipeline.io.files import write
from pipeline.io.tables import read_table
from pipeline.io.text import assuming, decode
from pipeline.perspective.playing.people import read_answers
from pipeline.reference.corpora.corpus import read_corpus
from pipeline.reference.corpora.overview import warn_of_unread_words
from pipeline.reference.corpora.own_utterances import read_utterances
from pipeline.reference.corpora.vocabulary import TUNA_PHRASES
from pipeline.reference.domain import Domain
from pipeline.reference.semantics.reading import Reader
from pipeline.reference.speaking.pairs import pair_domain
from tests.helpers import FURNITURE, ROOT, read_yaml, trial_xml
from tests.io.test_tables import saved, xlsx
from tests.reference.test_stimuli import described, read

ANIMALS = Domain(**read_yaml("conf/domain/animals.yaml"))
TRIALS = pd.DataFrame({"scene": ["1", "2", "dogs-1"], "item": ["1", "2", "dogs-1"]})
FRUIT = ["1,apple,red", "1,apple,green", "2,pear,red", "2,plum,red"]
FRUIT_DESCRIBED = ["a green apple", "a red apple", "a red pear", "a red plum"]


@pytest.fixture
def said(monkeypatch):
    """The readers' notices so far, a line for each, which opens with its level."""
    lines = []
    handler = logging.Handler()
    handler.emit = lambda record: lines.append(f"{record.levelname} {record.getMessage()}")
    log = logging.Logger("notices")
    log.addHandler(handler)
    monkeypatch.setattr(notices, "log", log)
    return lines


def warned(said, *parts):
    return any(line.startswith("WARNING") and all(part in line for part in parts) for line in said)


def fruit_with(name, cells):
    return "|".join(
        [f"scene,type,colour,{name}", *map(",".join, zip(FRUIT, cells.split(","), strict=True))]
    )


def utterances(folder, text, name="u.csv"):
    return read_utterances(saved(folder, name, text), TRIALS)


# Columns


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("participant", "P1,P1,P2,P2"),
        ("participant", "ann,bob,ann,cy"),
        ("item", "7,7,12,12"),
        ("n_distractors", "1,1,1,1"),
        ("NumSameDistractors", "1,1,0,0"),
        ("Subject ID", "3,3,3,3"),
        ("gameid", "2298-c,2298-c,2293-2,2293-2"),
        ("trial.no", "1,1,2,2"),
        ("list", "A,A,B,B"),
        ("RT (ms)", "512,,733,"),
        ("TargetColor", "red,red,red,red"),
        ("refExp", "red one,,the pear,"),
        ("conditon", "near,near,far,far"),
        ("Versuchsperson", "anna,anna,ben,ben"),
        ("被试", "甲,甲,乙,乙"),
        ("osallistuja", "K01,K01,K02,K02"),
        ("X", "1,2,3,4"),
        ("rivi", "0,1,2,3"),
        ("kuva", "a.png,b.png,c.png,d.png"),
        ("kind", "filler,filler,critical,critical"),
        ("isTarget", "1,0,0,1"),
    ],
)
def test_bookkeeping_is_not_spoken_and_is_named(tmp_path, said, name, cells):
    assert described(read(tmp_path, fruit_with(name, cells))) == FRUIT_DESCRIBED
    assert warned(said, f"'{name.lower()}'", "is not spoken", "corpus.attributes=[type,colour]")


@pytest.mark.parametrize(
    ("name", "cells", "first"),
    [
        ("ryhmä", "easy,easy,hard,hard", "a green, easy apple"),
        ("role", "doctor,nurse,nurse,doctor", "a green, nurse apple"),
        ("aika", "512,640,733,498", "a green apple with 640 aika"),
        ("paikka", "1,2,1,2", "a green apple with 2 paikka"),
        ("size", "2,2,2,2", "a 2, green apple"),
        ("hat", "T,F,F,T", "a green, F apple"),
        ("hat", "yes,no,maybe,no", "a green, no apple"),
        ("legs", "4.0,2.0,2.0,4.0", "a green apple with 2.0 legs"),
        ("skin", "soft,-,-,soft", "a green, - apple"),
        ("skin", "soft,??,??,soft", "a green, ?? apple"),
        ("skin", "soft,NA,NA,soft", "a green, NA apple"),
        ("skin", "soft,soft.,hard,soft", "a green, soft. apple"),
    ],
)
def test_a_doubtful_column_is_spoken_with_a_warning(tmp_path, said, name, cells, first):
    assert described(read(tmp_path, fruit_with(name, cells)))[0] == first
    assert warned(said, f"'{name}'")


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("lid", "yes,no,no,no"),
        ("n_legs", "2,4,4,2"),
        ("style", "industrial,None,old,new"),
        ("age", "old,young,old,old"),
    ],
)
def test_an_ordinary_attribute_gets_no_warning(tmp_path, said, name, cells):
    assert name in read(tmp_path, fruit_with(name, cells)).domain.attributes
    assert not warned(said)


def test_the_projects_own_data_gets_no_warning(said):
    for path, domain in [("data/scenes", FURNITURE), ("data/examples/animals.csv", ANIMALS)]:
        corpus = read_corpus(ROOT / path, domain)
    own = read_utterances(ROOT / "data/examples/utterances.csv", corpus.trials)
    warn_of_unread_words(own["dogs-1"], corpus.domain, "wide", "your utterances")
    assert [
        len(read_cases(ROOT / f"data/{name}.csv")) for name in ("cases", "pairs", "examples/cases")
    ] == [96, 432, 8]
    assert said == []


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("role", "target,distractor,distractor,target"),
        ("status", "Target,competitor,foil 2,TARGET"),
        ("Rolle", "Ziel,Distraktor,Distraktor,Ziel"),
        ("target", "1.0,,0.0,1.0"),
        ("target", "TRUE,NA,FALSE,TRUE"),
        ("target", "WAHR,FALSCH,FALSCH,WAHR"),
    ],
)
def test_marks_of_targets(tmp_path, name, cells):
    corpus = read(tmp_path, fruit_with(name, cells))
    targets = [
        thing.description for scene in corpus.scenes for thing in scene.things if thing.is_target
    ]
    assert targets == ["a red apple", "a red plum"]


def test_roles_under_type_are_not_the_noun(tmp_path):
    assert described(read(tmp_path, "scene,type,colour|1,target,red|1,distractor,blue")) == [
        "a blue thing",
        "a red thing",
    ]


def test_a_scene_repeated_for_each_participant_is_refused(tmp_path):
    with pytest.raises(
        UserError, match=r"line 2: scene '1' is written out for each participant \('P1', 'P2'\)"
    ):
        read(tmp_path, "scene,type,participant|1,cat,P1|1,dog,P1|1,cat,P2|1,dog,P2")


def test_the_chosen_attributes_and_no_others_are_spoken(tmp_path, said):
    path = saved(tmp_path, "t.csv", fruit_with("list", "long,long,short,short").replace("|", "\n"))
    assert described(read_corpus(path, FURNITURE, ["Colour", "list"]))[:2] == [
        "a green, long thing",
        "a red, long thing",
    ]
    assert list(pair_domain(ANIMALS, path, ["type", "list"]).attributes) == ["type", "list"]
    assert not warned(said, "bookkeeping")
    for chosen, corpus, message in [
        (["color"], path, "no column of .*\nDid you mean colour"),
        (["scene"], path, "a role of its own"),
        (["colour"], ROOT / "data/scenes", "holds XML"),
    ]:
        with pytest.raises(UserError, match=message):
            read_corpus(corpus, FURNITURE, chosen)


@pytest.mark.extra
def test_check_and_parse_show_each_columns_role_and_an_object(pragmeter, mock):
    write(
        Path("s.csv"),
        "participant,scene,type,colour,size\nP1,1,apple,red,small\nP1,1,apple,red,large\n",
    )
    write(Path("u.csv"), "utterance\nla manzana\n")
    server = ["model=api", "model.name=m", f"model.url={mock.url}"]
    checked = pragmeter("stages=check", "corpus.path=s.csv", "utterances.path=u.csv", *server)
    assert checked.count("Warning: s.csv: the column 'participant'") == 1
    assert "'la', 'manzana'" in checked
    assert "read the 2 warnings above" in checked
    parsed = pragmeter("stages=parse", "corpus.path=s.csv", "rsa.prior={purple:2}")
    assert "rsa.prior weighs 'purple', which no object" in parsed
    for shown in (checked, parsed):
        lines = [" ".join(line.split()) for line in shown.splitlines()]
        assert {"participant bookkeeping, not spoken", "type attribute, the noun: apple"} <= set(
            lines
        )
        assert "Object 2 of scene '1' is described as: a large, red apple" in lines
    assert "Warning" not in pragmeter(
        "stages=parse", "corpus.path=s.csv", "corpus.attributes=[size,type]"
    )
    assert list(pd.read_parquet("outputs/objects.parquet")["object"]) == [
        "a large apple",
        "a small apple",
    ]


# Cells, as pandas, R and spreadsheets write them


@pytest.mark.parametrize(
    "cells",
    [
        "1.0;0.0;",
        "1,0;0,0;",
        "TRUE;FALSE;NA",
        "1;0;NA",
        "True;False;None",
        "1.0;0.0;nan",
        "yes;0;#N/A",
        "WAHR;FALSCH;",
        "ИСТИНА;ЛОЖЬ;",
        "Oui;non;",
        "是;否;",
    ],
)
def test_yes_no_and_absent(tmp_path, cells):
    rows = [
        f"1;{noun};{cell}"
        for noun, cell in zip(["cat", "dog", "hen"], cells.split(";"), strict=True)
    ]
    assert described(read(tmp_path, "|".join(["scene;type;hat", *rows]))) == [
        "a cat with hat",
        "a dog without hat",
        "a hen",
    ]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("1.0,1.5", ["a cat with 1.0 tail", "a dog with 1.5 tail"]),
        ("007,NA", ["a cat with 007 tail", "a dog"]),
        ("faux,faux", ["a faux cat", "a faux dog"]),
        ("NA,None", ["a NA cat", "a None dog"]),
    ],
)
def test_what_only_looks_like_a_mark_of_pandas_or_r_stays(tmp_path, cells, expected):
    assert (
        described(read(tmp_path, "scene,type,tail|1,cat,{}|1,dog,{}".format(*cells.split(","))))
        == expected
    )


def r_csv(frame, sep, row_names_column):
    """As R's write.csv and write.table: text in quotes, a bare NA, and the rows' numbers."""

    def cell(value):
        return (
            "NA"
            if pd.isna(value)
            else f'"{value}"'
            if isinstance(value, str)
            else str(value).upper()
        )

    header = [""] * row_names_column + list(frame)
    rows = [[str(number), *row] for number, row in enumerate(frame.to_numpy().tolist(), start=1)]
    return "".join(sep.join(map(cell, row)) + "\n" for row in [header, *rows])


WRITERS = {
    "pandas.csv": lambda frame: frame.astype({"legs": float, "hat": float}).to_csv(),
    "pandas.jsonl": lambda frame: frame.astype({"legs": float}).to_json(
        orient="records", lines=True
    ),
    "r.csv": lambda frame: r_csv(frame, ",", True),
    "r.tsv": lambda frame: r_csv(frame, "\t", False),
}
OBJECTS = st.tuples(
    st.sampled_from(["NA", "red", None]),
    st.sampled_from([2, 4]),
    st.sampled_from([True, False, None]),
)


@settings(max_examples=30)
@given(st.lists(OBJECTS, min_size=1, max_size=3), st.sampled_from(list(WRITERS)))
def test_any_frame_with_gaps_is_described_as_it_was_meant(tmp_path_factory, objects, writer):
    objects = [*objects, ("red", None, True)]
    frame = pd.DataFrame(
        [(1, "cat", *x) for x in objects], None, ["scene", "type", "colour", "legs", "hat"], object
    )
    expected = []
    for colour, legs, hat in objects:
        after = [f"with {legs} legs"] * bool(legs) + {
            True: ["with hat"],
            False: ["without hat"],
            None: [],
        }[hat]
        expected.append(" ".join(filter(None, ["a", colour, "cat", ", ".join(after)])))
    path = saved(tmp_path_factory.mktemp("frame"), writer, WRITERS[writer](frame))
    assert described(read_corpus(path, FURNITURE)) == sorted(expected)


def test_rs_gaps_in_the_design_are_empty(tmp_path):
    text = (
        '"phenomenon","context","correct","wrong","pair"\n'
        '"repair","A: x","NA","b",NA\n"repair","A: y","a","b",NA\n'
    )
    assert [(case.correct, case.pair) for case in read_cases(saved(tmp_path, "c.csv", text))] == [
        (" NA", None),
        (" a", None),
    ]
    corpus = read(tmp_path, "scene,type,target,description|1,cat,1,the cat|1,dog,NA,NA")
    assert list(corpus.trials["description"]) == ["the cat"]


def test_merged_and_hidden_cells(tmp_path, said):
    rows = [
        ["scene", "type", "colour", "eyes", "mood"],
        [1, "cat", "brown", None, "calm"],
        [1, "dog", "red", "blue", "sad"],
    ]

    def hide(sheet):
        sheet.column_dimensions.group("D", "E", hidden=True)
        sheet.row_dimensions[3].hidden = True

    with pytest.raises(
        UserError, match="row 2: the cell under 'eyes' is merged with the one to its left"
    ):
        read_corpus(
            saved(tmp_path, "t.xlsx", xlsx(rows, lambda sheet: sheet.merge_cells("C2:D2"))),
            FURNITURE,
        )
    path = saved(tmp_path, "t.xlsx", xlsx(rows, hide))
    assert described(read_corpus(path, FURNITURE)) == ["a brown cat", "a red dog"]
    assert warned(said, "hidden columns: 'eyes', 'mood'")
    assert warned(said, "hidden or filtered rows", "'3'")
    assert described(read_corpus(path, FURNITURE, ["type", "mood"])) == ["a calm cat", "a sad dog"]


# Rows


@pytest.mark.parametrize(
    "text",
    [
        "scene_id,utterance\n1,the cat\n2,the dog\n,it\n",
        "Scene Name,utterance\n1,the cat\n2,the dog\n,it\n",
        "scene,utterance\n1.0,the cat\n2.0,the dog。\n,it\n",
        "scene,utterance\n1,the cat\n2,the dog\nNA,it\n",
    ],
)
def test_each_utterance_is_in_its_scene(tmp_path, text):
    assert utterances(tmp_path, text) == {
        "1": ["it", "the cat"],
        "2": ["it", "the dog"],
        "dogs-1": ["it"],
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("item,utterance\n1,the cat\n", "Every utterance is scored in every scene"),
        (",utterance\ndogs-1,the cat\n", "Every utterance is scored in every scene"),
        (
            "scene,utterance,notes\ndogs-1,the small, brown dog\n",
            "line 2: the cell 'the small' ends at the ','",
        ),
        ("utterance;notes\nthe dog; the brown one\n", "'the brown one' is read under 'notes'"),
        (
            'scene\tutterance\n1\t"the cat\n1\tthe dog\n2\tthe hen"\n2\tit\n',
            "line 2: a double quote opens a cell",
        ),
        ('scene,utterance\n1,"the cat\n1,the dog"\n', "runs over 2 lines"),
        ('utterance\n"the cat\nthe dog\nthe 6"\nit\n', "runs over 3 lines"),
        ("scene,utterance\n1,the cat\n1,the cat.\n", "line 3 repeats"),
        (
            "1,the cat\nscene,utterance\n2,the dog\n",
            "line 1 stands above the header, and is passed over: '1', 'the cat'",
        ),
        ("utterance\nthe <U+732B>\n", "line 2: '<U+732B>' looks like a letter that was lost"),
        ("utterance\nthe cafÃ©\n", "looks like a letter that was lost"),
    ],
)
def test_utterances_that_may_be_misread_get_a_warning(tmp_path, said, text, message):
    utterances(tmp_path, text)
    assert warned(said, "u.csv", message)


def test_text_in_a_column_of_notes_is_shown_beside_its_utterance(tmp_path, said):
    assert utterances(tmp_path, "scene,utterance,notes\ndogs-1,the small,brown dog\n") == {
        "dogs-1": ["the small"]
    }
    assert "the utterance is 'the small', and 'brown dog' under 'notes' is passed over" in said[0]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("repair,A: x,B: so,B:  so,", "line 2: the two responses are the same"),
        ("repair,A: x,a,b,\nrepair,A: x,a,b,", "line 3 repeats"),
        ("repair,A: x,a,b,\nrepair,A: x,b,a,", "with the responses swapped"),
        ("repair,A: sorry, go south,going south,going north", "'go south' is read under 'correct'"),
        ("repair,A: x,yes, please,no", "'please' is read under 'wrong'"),
        ("repair,A: x,a,b,7", "the column 'pair_id', which holds '7', is passed over"),
    ],
)
def test_cases_that_may_be_mistakes_get_a_warning(tmp_path, said, rows, message):
    read_cases(saved(tmp_path, "c.csv", f"phenomenon,context,correct,wrong,pair_id\n{rows}\n"))
    assert warned(said, "c.csv", message)


def test_equal_objects_get_a_warning(tmp_path, said):
    read(tmp_path, "scene,type,target|1,cat,x|1,cat,|1,dog,|2,owl,x|2,hen,|2,hen,")
    assert warned(said, "scene '1', the target 'a cat' is the same as another object")
    assert warned(said, "scene '2' has the same distractor 2 times: 'a hen'")
    read_corpus(
        saved(tmp_path, "t.xml", trial_xml("large red fan left", "large red fan left")), FURNITURE
    )
    assert warned(said, "t.xml", "the target 'a large, red fan facing to the left' is the same")


def test_peoples_answers_after_pandas_and_excel(tmp_path, said):
    header = "participant,task,scene,key,description,seconds\n"
    for name, content in {
        "a.csv": f"{header}1,describe,0007,k,by the door,3\n",
        "b.csv": f"{header}1.0,describe,7.0,k,by the door,3\n2.0,describe,7.0,k,left,4\n",
        "~$b.xlsx": b"\5\0lock",
        "c.ods": b"PK",
    }.items():
        write(tmp_path / name, content)
    answers = read_answers(tmp_path, [SimpleNamespace(scene="0007", key="k")])
    assert (answers.descriptions, answers.elsewhere) == ({"0007": ["by the door", "left"]}, 0)
    assert warned(said, "b.csv, line 2 repeats the answer")
    assert warned(said, "'c.ods' cannot be read")


@pytest.mark.extra
def test_rooms_with_gaps_repeats_and_an_unknown_column(tmp_path, said):
    from pipeline.perspective.building.meshes import read_rooms

    write(tmp_path / "m.obj", "v 0 0 0\nv 1 0 0\nv 0 1 1\nf 1 2 3\n")
    path = saved(
        tmp_path,
        "rooms.csv",
        "room,mesh,x,rotation\nhall,m.obj,NA,90\nhall,m.obj,NA,90\nhall.,m.obj,2,0\n",
    )
    rooms = read_rooms(read_table(path, ["room", "mesh"]), tmp_path)
    assert {name: room.bounds[1][0] for name, room in rooms.items()} == {"hall": 1, "hall.": 3}
    assert warned(said, "'rotation'")
    assert warned(said, "line 3 repeats")
    assert warned(said, "'hall.' under 'room'")


# Encodings

WORDS = {
    "windows-1251": "белая",
    "Windows-1250": "černá",
    "gbk": "白色",
    "shift_jis": "しろい",
    "windows-874": "ขาว",
}


@pytest.mark.parametrize("encoding", WORDS)
def test_a_file_that_is_not_unicode_is_read_as_named_and_else_warned_of(tmp_path, said, encoding):
    content = f"scene,colour\n1,{WORDS[encoding]}\n1,red\n".encode(
        encoding.replace("windows-874", "cp874")
    )
    path = saved(tmp_path, "t.csv", content)
    with assuming(encoding):
        assert f"a {WORDS[encoding]} thing" in described(read_corpus(path, FURNITURE))
    assert said == [
        f"INFO {path} is not Unicode, and was read as {encoding}, which gives '{WORDS[encoding]}'."
    ]
    try:
        read_corpus(path, FURNITURE)
    except UserError as error:
        assert "set `encoding`" in str(error)
    else:
        assert warned(said, "was read as windows-1252, which gives '", "set `encoding`")


@given(
    st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\r\ufeff")).map(
        "scene\n{}\n".format
    ),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
    st.sampled_from([None, *WORDS]),
)
def test_unicode_is_always_read_as_unicode(text, saved_as, setting):
    with assuming(setting):
        assert decode(text.encode(saved_as), "t") == text


def test_xml_is_read_as_it_declares(tmp_path):
    xml = trial_xml(
        "large red fan left", "small red fan left", extra="<DESCRIPTION>большой</DESCRIPTION>"
    )
    path = saved(
        tmp_path, "t.xml", f'<?xml version="1.0" encoding="koi8-r"?>{xml}'.encode("koi8-r")
    )
    with assuming("windows-1251"):
        assert list(read_corpus(path, FURNITURE).trials["description"]) == ["большой"]


def test_the_encoding_setting_reaches_tables_and_yaml(pragmeter):
    write(Path("s.csv"), "scene,colour\n1,белая\n1,чёрная\n".encode("cp1251"))
    write(Path("conf/domain/mine.yaml"), 'article: ""\ndefault_noun: вещь\n'.encode("cp1251"))
    arguments = ["stages=parse", "corpus.path=s.csv", "domain=mine"]
    assert (
        "Warning: s.csv is not Unicode, and was read as windows-1252, which gives 'áåëàÿ'"
        in pragmeter(*arguments)
    )
    assert "Setting encoding: there is no encoding named 'rusian'" in pragmeter(
        *arguments, "encoding=rusian", fails=True
    )
    pragmeter(*arguments, "encoding=cp1251", "out=given")
    write(
        Path("params.yaml"),
        "encoding: windows-1251\nout: declared\nrsa:\n  prior: {белая: 2}\n".encode("cp1251"),
    )
    pragmeter(*arguments)
    for out in ("given", "declared"):
        assert list(pd.read_parquet(f"{out}/objects.parquet")["object"]) == [
            "белая вещь",
            "чёрная вещь",
        ]


def test_names_in_any_script_on_the_command_line(pragmeter):
    write(
        Path(normalize("NFD", "conf/domain/vögel.yaml")),
        normalize("NFD", "attributes:\n  größe: {place: after}\n"),
    )
    write(Path("s.csv"), "scene,type,größe,颜色\n1,Möwe,groß,红\n1,Möwe,klein,白\n")
    arguments = ["stages=parse", "corpus.path=s.csv", "domain=vögel"]
    pragmeter(
        *arguments, "rsa.prior={groß:2,红:3}", "+domain.attributes.größe.wording.klein=winzig"
    )
    assert list(pd.read_parquet("outputs/objects.parquet")["object"]) == [
        "a 白 Möwe winzig",
        "a 红 Möwe groß",
    ]
    pragmeter(
        "-m",
        *arguments,
        "corpus.attributes=[颜色]",
        "+domain.default_noun=鸟,Käuzchen",
        "out=swept",
    )
    assert (
        pd.read_parquet("swept/+domain.default_noun=鸟/objects.parquet")["object"][0] == "a 白 鸟"
    )


# Words


def true_of(corpus, utterance, rule="wide"):
    reading = Reader(corpus.domain, rule).read(utterance)
    return [thing.id for thing in corpus.scenes[0].things if reading.true_of(thing.features)]


@pytest.mark.parametrize(
    ("table", "utterance", "ids"),
    [
        ("type,size|1,chair,big|1,chair,small", "the large one", ["1"]),
        ("type,size|1,chair,large|1,chair,little", "the smaller one", ["2"]),
        ("type,colour|1,cup,blue|1,cup,red", "the purple one", []),
        ("type,colour|1,chair,grey|1,chair,red", "the black chair", []),
        ("type,color|1,cup,gray|1,cup,red", "the grey one", ["1"]),
        ("type,colour|1,cup,navy|1,hat,red", "the blue cup", ["1"]),
        ("type,colour|1,cup,light blue|1,hat,red", "the blue cup", ["1"]),
        ("type,colour|1,couch,red|1,lamp,blue", "the red sofa", ["1"]),
        ("type,colour|1,cup,red|1,cup,blue", "the red cup on the table", ["1"]),
        ("type,colour|1,square,red|1,circle,blue", "the red square", ["1"]),
        ("type,size|1,shirt,L|1,hat,S", "the large shirt", ["1"]),
    ],
)
def test_a_table_does_not_get_furnitures_synonyms(tmp_path, table, utterance, ids):
    for domain in (FURNITURE, Domain()):
        assert true_of(read(tmp_path, f"scene,{table}", domain), utterance) == ids


def test_a_domains_own_synonyms_hold(tmp_path):
    tuna = read(
        tmp_path, "scene,type,size,colour,orientation|1,sofa,large,blue,left|1,fan,large,red,left"
    )
    assert true_of(tuna, "the purple couch") == ["1"]
    edited = read_yaml("conf/domain/furniture.yaml")
    edited["attributes"]["colour"]["synonyms"]["blue"] = ["purple"]
    edited["attributes"]["type"]["synonyms"]["cup"] = ["mug"]
    corpus = read(tmp_path, "scene,type,colour|1,cup,blue|1,cup,red|1,hat,blue", Domain(**edited))
    assert true_of(corpus, "the purple mug", "thesis") == ["1"]


def test_the_list_of_tunas_phrases_is_that_of_the_domain_file():
    def phrases(key):
        return {
            x
            for attribute in FURNITURE.attributes.values()
            for xs in getattr(attribute, key).values()
            for x in xs
        }

    assert {
        "ignore": set(FURNITURE.ignore),
        **{key: phrases(key) for key in ("synonyms", "everyday")},
    } == TUNA_PHRASES


@pytest.mark.parametrize(
    ("utterance", "rule", "words", "claims_nothing"),
    [
        ("la silla negra", "wide", "'la', 'silla', 'negra'", True),
        ("the wooden chair", "wide", "'wooden'", False),
        ("黑色的 chair 吗", "wide", "'黑色的', '吗'", False),
        ("the one on the left", "wide", "'left'", True),
        ("the chair that is not red", "thesis", "'not'", False),
    ],
)
def test_unread_words_are_listed(tmp_path, said, utterance, rule, words, claims_nothing):
    domain = read(tmp_path, "scene,type,colour|1,chair,red|1,chair,blue").domain
    warn_of_unread_words(
        [utterance, "that one", "the one with a red colour"], domain, rule, "your utterances"
    )
    [warning] = said
    assert f"passes over them: {words}." in warning
    assert (f"true of every object: '{utterance}'." in warning) == claims_nothing


def test_a_run_warns_of_unread_words_once(pragmeter):
    write(Path("s.csv"), "scene,type,colour\n1,chair,red\n1,chair,blue\n")
    write(Path("u.csv"), "utterance\nla silla negra\nthe purple one\n")
    files = ["corpus.path=s.csv", "utterances.path=u.csv", "utterances.sources=[]"]
    for stages in ("[parse,utterances,score_rsa]", "score_rsa"):
        assert pragmeter(f"stages={stages}", *files).count("'la', 'silla', 'negra'") == 1
    truth = pd.read_parquet("outputs/meanings.parquet").groupby("utterance")["truth"].sum()
    assert truth.to_dict() == {"la silla negra": 2, "the purple one": 0}


@pytest.mark.parametrize(
    ("name", "table"),
    [
        (
            "status",
            "scene,type,target,status|1,dog,yes,goal|1,cat,,other|2,dog,,other|2,pig,yes,goal",
        ),
        ("kind", fruit_with("kind", "T,D,F,D")),
        ("aoi", fruit_with("aoi", "top,left,left,top")),
    ],
)
def test_a_column_that_copies_the_target_or_holds_initials_gets_a_warning(
    tmp_path, said, name, table
):
    read(tmp_path, table)
    assert warned(said, f"'{name}'", "bookkeeping")


@pytest.mark.parametrize(
    ("table", "description"),
    [
        (
            "scene,type,object_colour|1,apple,red|1,pear,red|2,plum,green|2,pear,green",
            "a red apple",
        ),
        (
            "scene,type,picture frame|1,radio,yes|1,clock,no|2,radio,no|2,phone,yes",
            "a radio with picture frame",
        ),
        ("scene,type,colour|1,target,red|1,foil,blue|1,sword,green", "a blue foil"),
    ],
)
def test_an_attribute_that_only_resembles_bookkeeping_is_spoken(tmp_path, table, description):
    assert description in described(read(tmp_path, table))


def test_a_named_encoding_that_is_not_used_gets_a_notice(said):
    with assuming("gbk"):
        decode("1,猫\n1,鹿\n".encode("gbk"), "t.csv")
    assert any("not read as gbk" in line for line in said)
    decode("1,しま\n".encode("iso-2022-jp"), "t.csv")
    assert warned(said, "t.csv, line 1")


@pytest.mark.parametrize(
    ("utterance", "expected"),
    [
        ("a red, near dog", [True, False]),
        ("the tiny dog", [True, False]),
        ("the navy one", [False, True]),
    ],
)
def test_a_tables_own_values_and_plain_english_are_read(tmp_path, utterance, expected):
    corpus = read(
        tmp_path, "scene,type,size,colour,distance|1,dog,small,red,near|1,dog,large,blue,far"
    )
    things = sorted(corpus.scenes[0].things, key=lambda thing: "far" in thing.description)
    reading = Reader(corpus.domain, "wide").read(utterance)
    assert [reading.true_of(thing.features) for thing in things] == expected
    assert not Reader(corpus.domain, "wide").read("a near dog").true_of(things[1].features)


@pytest.mark.parametrize("cell", ["#NAME?", "NA"])
def test_an_error_or_a_gap_in_a_response_gets_a_warning(tmp_path, said, cell):
    read_cases(
        saved(tmp_path, "c.csv", f"phenomenon,context,correct,wrong\nrepair,A: hi,{cell},no\n")
    )
    utterances(tmp_path, f"utterance\n{cell}\n")
    assert warned(said, cell, "correct") and warned(said, cell, "utterance")
