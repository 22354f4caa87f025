import csv
import io
import math
import re
from itertools import product

import pandas as pd
import pytest

from pipeline import load_model
from pipeline.errors import UserError
from pipeline.grounding import perplexity
from pipeline.grounding.cases import PHENOMENA, Case, read_cases
from pipeline.grounding.generate import HEADER
from pipeline.grounding.meetup import CASES, DIALOGUES, ROOMS, cases_at
from pipeline.io.files import write
from tests.helpers import GPT2, ROOT, SMOL, close, plain_logprobs, real

CLEAN = 'phenomenon,context,correct,wrong\nrepair,"A: the café, no\nB:",NA,007\n'


def as_csv(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()


@pytest.mark.slow
def test_perplexity_is_over_the_responses_tokens(smol):
    case = Case("c", "repair", "A: go north\nA: sorry, south\nB:", " going south", " café")
    [row] = perplexity.score_cases(smol, [case], chat=False, truncate=False).to_dict("records")
    correct, wrong = (
        plain_logprobs(SMOL, case.context, response) for response in (case.correct, case.wrong)
    )
    assert row["ppl_correct"] == pytest.approx(math.exp(-sum(correct) / 2), rel=1e-3)
    assert (row["logprob_wrong"], row["bits_per_byte_wrong"]) == close(
        (sum(wrong), -sum(wrong) / math.log(2) / 6)
    )
    [context] = perplexity.score_cases(smol, [case], chat=True, truncate=False)["context"]
    assert context.endswith("sorry, south<|im_end|>\n<|im_start|>assistant\nB:")


@pytest.mark.slow
def test_a_response_with_no_tag_is_scored_whole(tmp_path, smol):
    write(
        tmp_path / "cases.csv",
        "phenomenon,context,correct,wrong\nx,Is it blue?,Yes: it is,No: it is not",
    )
    cases = read_cases(tmp_path / "cases.csv")
    assert cases == [Case("case-1", "x", "Is it blue?", " Yes: it is", " No: it is not")]
    [row] = perplexity.score_cases(smol, cases, chat=True, truncate=False).to_dict("records")
    assert (row["context"], row["correct"]) == (smol.prompt("Is it blue?"), "Yes: it is")


@pytest.mark.slow
def test_a_long_case_is_refused_or_truncated_and_counted():
    lm = load_model(GPT2)
    cases = [
        Case("long", "repair", "a " * 1198 + "B:", " no", " yes it is"),
        Case("b", "x", "B:", " a", " b"),
    ]
    with pytest.raises(UserError, match=r"Case long is 120\d tokens long.*1024"):
        perplexity.score_cases(lm, cases, chat=False, truncate=False)
    table = perplexity.score_cases(lm, cases, chat=False, truncate=True)
    assert list(table["truncated"]) == [True, False]
    assert table["context"][0] == "a " * 1019 + "B:"


def summary(cases, surprise):
    sides = list(product(("correct", "wrong"), ("", "_no_context")))
    rows = [
        vars(c)
        | {
            f"ppl_{r}{how}": surprise(HEADER + "\n\n" + c.tag if how else c.context, getattr(c, r))
            for r, how in sides
        }
        for c in cases
    ]
    table = (
        pd.DataFrame(rows)
        .rename(columns={"id": "case"})
        .assign(logprob_correct=0, logprob_wrong=0, bits_per_byte_correct=0)
    )
    return perplexity.summarise(perplexity.outcomes(table))


def test_on_the_default_twins_neither_wording_nor_recency_wins():
    def recency(context, response):  # the later a response's words were last said, the better
        words = re.findall(r"\w+", context.split("\n\n")[1])
        said = [word.removesuffix("s") for word in reversed(words)]
        key = re.findall(r"\w+", re.sub(r" (one|do you mean\?)$", "", response))[-1]
        return 1 + (said.index(key) if key in said else 99)

    cases = read_cases(ROOT / "data/cases.csv")
    for a, b in zip(cases[::2], cases[1::2], strict=True):
        assert (a.pair, a.correct, a.wrong) == (
            b.pair,
            b.wrong,
            b.correct,
        )
        assert a.context != b.context
    by_wording = summary(cases, lambda _, response: 1 + sum(response.encode()))
    assert list(by_wording.index) == [*PHENOMENA, "all"]
    assert (
        {e.value for e in by_wording["won"]}
        == {e.value for e in summary(cases, recency)["won"]}
        == {0.5}
    )
    assert (by_wording["twins_both_won"]["all"].value, by_wording["won"]["all"].n) == (
        0,
        len(cases) / 2,
    )


def test_a_tie_is_half():
    cases = [
        Case(str(n), "repair", "", "a", wrong) for n, wrong in enumerate(["a", "aa", "aa", ""])
    ]
    assert summary(cases, lambda _, response: 1 + len(response))["won"]["all"].value == 2.5 / 4


def test_the_real_release():
    def rooms_in(case):
        return sorted(re.findall("<Image .> .*", case.context))

    cases, authors, paper = (
        cases_at(real("meetup"), "Rules.", x) for x in ("last", "authors", "paper")
    )
    differ = [
        rooms_in(x) != rooms_in(y)
        for x, y in zip(cases, authors, strict=True)
        if x.phenomenon != "anaphora"
    ]
    assert (sum(differ), len(differ)) == (52, 92)
    for case, fuller in zip(cases, paper, strict=True):
        assert set(case.context.split("\n")) <= set(fuller.context.split("\n"))
    counts = pd.Series([case.phenomenon for case in cases]).value_counts()
    assert counts[list(PHENOMENA)].tolist() == [20, 20, 20, 12, 50, 20]
    for case in cases:
        assert re.search(r"\n(\[\d\d:\d\d:\d\d\] )?[AB]:\Z", case.context)
        assert case.context.count("\n<Image A>") == case.context.count("\n<Image B>") == 1
        assert not re.search(r"cmd:|url:|:\s*\n", case.context)
        assert not re.match(r" ?[AB] ?:", case.correct) and not re.match(r" ?[AB] ?:", case.wrong)


def test_a_context_is_built_as_documented(tmp_path):
    def at(second):
        return f"0 days 00:00:{second:02}"

    events = [
        ("GM: ", "", ""),
        ("", "GM: url: / k/ one.jpg", ""),
        ("", "", "GM: url: / k/ two.jpg"),
        ("A: hello ", "", ""),
        ("B: n", "", ""),
        ("A: the original", "", ""),
        ("", "GM: url: / k/ three .jpg", ""),
        ("B: the original too", "", ""),
        ("", "", "GM: url: / k/ one.jpg"),
    ]
    write(
        tmp_path / DIALOGUES / "dial_4.csv",
        as_csv(
            [
                ("", "time", "public", "A-private", "B-private"),
                *((n, at(n), *e) for n, e in enumerate(events)),
            ]
        ),
    )
    write(
        tmp_path / ROOMS,
        "image_path,summaries_shortened\none.jpg,One.\ntwo.jpg,Two.\nthree.jpg,Three.\n",
    )
    excerpt = [[5, at(5), "A: go north", "A"], [7, at(7), "where?", "B"]]
    row = [4, excerpt, [8, at(9), "A: north"], [8, at(10), "B: south"]]
    for prefix in ("repair", "cancel", "req_ack", "req_repair", "uncertainty"):
        cells = [*row[:2], "A: north", "A:south"] if prefix == "uncertainty" else row
        write(
            tmp_path / CASES / f"{prefix}_x.csv",
            as_csv([("File_name", "paraphrased", "choice_correct", "choice_wrong"), cells]),
        )
    header = ("file_name", "time", "before_context", "question", "public_d2", "public_d4")
    write(
        tmp_path / CASES / "noun_change_x.csv",
        as_csv([header, (4, at(9), excerpt[:1], [7, "B: where?", at(7)], "A: north", "A: south")]),
    )

    dialogue = "Rules.\n\n<Image B> Two.\n[00:00:03] A: hello\n[00:00:05] A: go north\n"
    dialogue += "<Image A> Three.\n[00:00:07] B: where?\n"
    every_room = dialogue.replace("<Image B>", "<Image A> One.\n<Image B>")
    before_the_excerpt = every_room.replace("<Image A> Three.\n", "")
    for rooms, text in {
        "last": dialogue,
        "paper": every_room,
        "authors": before_the_excerpt,
    }.items():
        for case in cases_at(tmp_path, "Rules.", rooms):
            tag = "A:" if case.phenomenon == "reference_ambiguity" else "[00:00:09] A:"
            assert (case.context, case.correct, case.wrong) == (text + tag, " north", " south")

    write(
        tmp_path / CASES / "repair_x.csv",
        "File_name,paraphrased,choice_correct,choice_wrong\n4,[print(1)],A: a,A: b",
    )
    with pytest.raises(UserError, match=r"repair_x\.csv, line 2: the cell under 'paraphrased'"):
        cases_at(tmp_path, "Rules.")


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("repair", "Repair.").replace("the ", "the\xa0"),
        CLEAN.replace("\n", "\r\n").encode("cp1252"),
        as_csv(csv.reader(io.StringIO(CLEAN)), "\t").encode("utf-16"),
        as_csv(csv.reader(io.StringIO(CLEAN)), ";"),
        "My cases,,,\n\n" + CLEAN.replace("context", " Context ") + ",,,\n",
        'phenomenon,context,correct,wrong\nrepair,"A: the café, no",B: NA,B: 007\n',
    ],
)
def test_a_table_as_people_save_it(tmp_path, saved):
    write(tmp_path / "cases.csv", saved)
    assert read_cases(tmp_path / "cases.csv") == [
        Case("case-1", "repair", "A: the café, no\nB:", " NA", " 007")
    ]


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (CLEAN.replace("wrong", "bad"), "no column named 'wrong'"),
        (CLEAN + "repair,A: hi,yes, sure,no\n", "line 4: cell 5 stands under no column"),
        (CLEAN + "repair,A: hi,yes\n", "line 4: the cell under 'wrong' is empty"),
        (CLEAN + 'repair,"A: hi,yes,no\n', "line 4: cannot read the row"),
        (CLEAN.splitlines()[0], "no rows"),
    ],
)
def test_bad_tables_are_named(tmp_path, saved, message):
    write(tmp_path / "cases.csv", saved)
    with pytest.raises(UserError, match=message):
        read_cases(tmp_path / "cases.csv")
