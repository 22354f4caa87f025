"""The control, the prompt and embedding tests, grounding acts, and the study as a whole."""

import json
import math
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoModel, AutoTokenizer

from pipeline import load_model
from pipeline.errors import UserError
from pipeline.grounding import choice, embedding, generate, meetup, perplexity, quadruples
from pipeline.grounding.cases import Case, read_cases
from pipeline.grounding.settings import EmbeddingSettings
from pipeline.grounding.training import acts, generate_training
from pipeline.grounding.training.dialogues import split, split_at
from pipeline.grounding.training.finetune import examples_of
from pipeline.grounding.turns import turns_in
from pipeline.lm import Compute
from pipeline.lm.options import read_number
from pipeline.train.plan import Job, TrainingSettings
from tests.helpers import (
    PROMPTS,
    ROOT,
    close,
    commands,
    plain_logprobs,
    read_yaml,
    real,
    save_tiny,
    visit,
)

CASE = Case(
    "c", "repair", "A: go north\nA: sorry, south\n[00:01:02] B:", " going south", " going north"
)


def test_the_control_scores_the_same_responses_after_the_tag_alone(tiny):
    twins = read_cases(ROOT / "data/cases.csv")[:4]
    table = perplexity.score_cases(load_model(tiny), [CASE, *twins], chat=False, truncate=False)
    expected = math.exp(-np.mean(plain_logprobs(tiny, "[00:01:02] B:", " going north")))
    assert table["ppl_wrong_no_context"][0] == pytest.approx(expected, rel=1e-3)
    total = perplexity.summarise(perplexity.outcomes(table[1:])).loc["all"]
    assert total["won_no_context"].value == 0.5
    assert total["context_adds"].value == total["won"].value - 0.5


def test_v_is_the_value_worked_out_on_paper():
    # From D2 at the origin, D1 is 5 away, D3 is 3 and D4 is 13. So V = |5 − 13| / |5 − 3|.
    found = embedding.measure([[3, 4], [0, 0], [3, 0], [5, 12]], "euclidean")
    assert (found["v"], found["d13"], found["d14"]) == close((4, 4, math.sqrt(68)), 1e-9)
    assert math.isnan(embedding.measure([[1, 0], [0, 0], [0, 1], [5, 5]], "euclidean")["v"])


def test_one_tiny_denominator_moves_the_mean_of_v_and_not_its_median():
    table = pd.DataFrame(
        {"phenomenon": "repair", "v": [1, 2, 3, 4, 5, 6, 6979, np.nan], "d13": 1, "d14": [2, 0] * 4}
    )
    table = table.assign(d12=5, d23=4, d24=[9, 9, 9, 1, 9, 6, 5, 5])  # five above 1, and one tie
    total = embedding.summarise(table.assign(d1="a", d2="b", d3="c", d4="d")).loc["all"]
    assert (total["v_above_1"].value, total["rewording_nearer"].value) == (5.5 / 8, 7 / 8)
    assert (total["v_mean"].value, total["v_median"].value, total["undefined"]) == (1000, 4, 1)
    assert (total["v_median"].low, total["v_median"].high, total["nearer_d3"].value) == (
        1,
        6979,
        0.5,
    )


@pytest.mark.parametrize("kind", ["llama", "bloom", "t5"])
def test_embeddings_are_mean_final_states(kind, tiny, tiny_t5, tmp_path):
    folder = {"llama": tiny, "t5": tiny_t5}.get(kind) or save_tiny(tmp_path, kind)
    texts = [
        "A: go north and then east",
        "A: go north",
        "A: go south",
        "a b " * 200 if kind != "t5" else "ok",
    ]
    plain = AutoModel.from_pretrained(folder).eval()
    tokenizer = AutoTokenizer.from_pretrained(folder)
    for text, vector in zip(texts, load_model(folder).embed(texts), strict=True):
        ids = torch.tensor([tokenizer.encode(text.strip())])
        states = (plain.encoder if kind == "t5" else plain)(input_ids=ids).last_hidden_state
        assert vector == close(states[0].mean(0).tolist())


@pytest.mark.parametrize("kind", ["llama", "bloom", "t5"])
def test_the_authors_embedding_reads_the_dialogue_and_averages_the_excerpt(
    kind, tiny, tiny_t5, tmp_path
):
    folder = {"llama": tiny, "t5": tiny_t5}.get(kind) or save_tiny(tmp_path, kind)
    opening, excerpts = "They are in a house.", ("A: go north", "A: north", "A: go up", "A: south")
    whole = tuple(f"{opening} {excerpt}" for excerpt in excerpts)
    plain, tokenizer = (
        AutoModel.from_pretrained(folder).eval(),
        AutoTokenizer.from_pretrained(folder),
    )
    vectors = []
    for text in whole:
        encoded = tokenizer(text, return_offsets_mapping=True)
        ids = torch.tensor([encoded["input_ids"]])
        states = (plain.encoder if kind == "t5" else plain)(input_ids=ids).last_hidden_state[0]
        in_excerpt = [end > len(opening) for _, end in encoded["offset_mapping"]]
        vectors.append(states[in_excerpt].mean(0).tolist())
    lm, items = (
        load_model(folder, cache=tmp_path),
        [quadruples.Quadruple("q", "repair", excerpts, whole)],
    )
    distances = {
        context: embedding.embed_quadruples(
            lm, items, EmbeddingSettings(context=context, distance="euclidean"), False
        )["d14"][0]
        for context in ("full", "in_dialogue")
    }
    assert distances["in_dialogue"] == close(math.dist(vectors[0], vectors[3]))
    assert distances["full"] != close(distances["in_dialogue"])


def test_perplexity_over_the_whole_text_counts_the_context(tiny, tiny_t5):
    lm = load_model(tiny)
    [row] = perplexity.score_cases(lm, [CASE], chat=False, truncate=False, whole=True).to_dict(
        "records"
    )
    start, _ = lm.text.split("", "a")
    whole = plain_logprobs(tiny, list(start), CASE.context + CASE.wrong)
    assert row["ppl_wrong"] == pytest.approx(math.exp(-np.mean(whole)), rel=1e-3)
    assert row["logprob_wrong"] == close(sum(plain_logprobs(tiny, CASE.context, CASE.wrong)))
    with pytest.raises(UserError, match="gives its context no probability"):
        perplexity.score_cases(load_model(tiny_t5), [CASE], chat=False, truncate=False, whole=True)


@given(st.integers(0, 999))
@settings(max_examples=5)
def test_training_pairs_are_twins_and_validation_has_its_own_wording(seed):
    pairs = generate_training.generate_pairs(seed)
    first, second = pairs[::2].reset_index(), pairs[1::2].reset_index()
    assert first["correct"].equals(second["wrong"]) and first["wrong"].equals(second["correct"])
    assert (first["context"] != second["context"]).all()
    assert not pairs[["context", "correct"]].stack().str.contains(r"[{}|/]|\b[XY]\b").any()
    responses = pairs.groupby("split")["correct"].agg(set)
    assert not responses["train"] & responses["validation"]


@pytest.mark.extra
def test_the_tagger_finds_acts_that_only_the_written_exchanges_have(tmp_path):
    from pipeline.grounding.training.tagger import Tagger

    plain = {
        name: [turn for turn in turns if turn.acts <= {"initiate", "explicit-ack"}]
        for name, turns in list(generate_training.generate_dialogues(0).items())[:12]
    }
    quick = read_yaml("params.yaml")["tagger_training"] | {"epochs": 1, "max_tokens": None}
    lm, job = load_model("flan-t5-small"), Job(0, Compute(), tmp_path)
    tagger = Tagger(lm, plain, plain, TrainingSettings(**quick), job, rare_acts=True)
    assert tagger.notes["labels"]["cancel"] == 0  # the count is of the dialogues' own labels
    tags = tagger.tag([Case("c", "cancel", "A: go to the hall\nA: oh, never mind\nB:", " a", " b")])
    assert "cancel" in tags["acts"][1]


def test_the_prompt_test_asks_in_both_orders(tiny):
    lm = load_model(tiny)
    [row] = choice.ask_cases(lm, [CASE], PROMPTS, truncate=False).to_dict("records")
    assert "sorry, south\n\nIt is now the turn of B." in row["question_correct_first"]
    for order, number in {"correct_first": "1", "correct_second": "2"}.items():
        assert f"{number}. going south" in row[f"question_{order}"]
        odds = {
            n: math.exp(sum(plain_logprobs(tiny, lm.prompt(row[f"question_{order}"]), n)))
            for n in "12"
        }
        assert row[f"prob_{order}"] == close(odds[number] / sum(odds.values()))
    assert row["next_turn"]


def test_position_bias_and_unreadable_answers_are_counted_apart():
    answers = [("1", "1"), ("Option 1.", "1"), ("1", "2"), ("1 or 2", "2"), ("", "3")]
    table = pd.DataFrame({"case": list("abcde"), "pair": None, "phenomenon": "repair"})
    for place, order in enumerate(choice.ORDERS):
        table[f"prob_{order}"] = [read_number(pair[place], 2).probs[place] for pair in answers]
    total = choice.summarise(table).loc["all"]
    assert (total["answers"], total["wrong"], total["unreadable"]) == (10, 2, 3)
    assert [total[name].value for name in ("chosen", "both_orders", "picks_first")] == close(
        [3 / 4, 1 / 3, 5 / 6]
    )


def test_training_text_shares_no_filler_and_no_turn_with_the_test_cases():
    pairs, cases = read_cases(ROOT / "data/pairs.csv"), read_cases(ROOT / "data/cases.csv")
    assert (ROOT / "data/pairs.csv").read_text() == generate_training.generate_pairs(0).to_csv(
        index=False
    )
    said = [turn.text for x in pairs for turn in turns_in(x.context + x.correct)]
    said += [
        turn.text for turns in generate_training.generate_dialogues(0).values() for turn in turns
    ]
    fillers = {*generate.COLOURS, *generate.ROOMS, *generate.THINGS}
    assert not fillers & set(re.findall(r"\w+", " ".join(said)))

    def forms(texts):
        slots = fillers | {
            *generate_training.MATERIALS,
            *generate_training.PLACES,
            *generate_training.OBJECTS,
        }
        return {re.sub("|".join(slots), "_", text) for text in texts}

    assert not forms(said) & forms(
        turn.text for x in cases for turn in turns_in(x.context + x.correct)
    )


@given(st.sets(st.integers(1, 20), max_size=10), st.integers(1, 20), st.integers(0, 99))
@pytest.mark.slow
def test_dialogues_that_a_test_names_or_quotes_are_left_out(named, quoted, seed):
    dialogues = {
        f"d{n}": turns_in("\n".join(f"A: turn {t} of dialogue {n}" for t in range(5)))
        for n in range(1, 21)
    }
    quote = "\n".join(turn.line.upper() for turn in dialogues[f"d{quoted}"][1:4])
    found = split(
        dialogues,
        [Case("c", "repair", f"{quote}\nB:", " a", " b")],
        frozenset(f"d{n}" for n in named),
        seed,
        False,
    )
    assert set(found.left_out) == {f"d{n}" for n in named | {quoted}}
    assert sorted([*found.train, *found.validation, *found.left_out]) == sorted(dialogues)
    assert len(found.validation) == round(0.2 * (20 - len(found.left_out)))
    found.proof()
    found.train.update(found.left_out)
    with pytest.raises(RuntimeError, match="not clean"):
        found.proof()


def test_examples_cover_every_turn_once(tiny, tiny_t5):
    turns = turns_in("\n".join(f"A: this is turn number {n} of many" for n in range(60)))
    runs, each = (examples_of(load_model(model), {"d": turns}) for model in (tiny, tiny_t5))
    assert len(runs) > 1
    assert "".join(text for _, text in runs).splitlines() == [turn.line for turn in turns]
    assert [text.strip() for _, text in each] == [turn.text for turn in turns]
    assert each[-1][0].endswith("58 of many\nA:") and "number 0 " not in each[-1][0]


@pytest.mark.slow
def test_the_real_quadruples_dialogues_and_acts():
    items = quadruples.of_release(meetup.Release(real("meetup"), "Rules."))
    assert Counter(item.phenomenon for item in items) == {
        **{"repair": 20, "request_repair_yes_no": 20, "request_repair": 7, "cancel": 3},
        **{"other_acts": 63, "anaphora": 50},
    }
    assert items[113].excerpts[1].endswith("A: describe the playroom please")
    found = split_at(real("meetup"), "Rules.", 0, acts=True)
    used = {*found.train, *found.validation}
    assert len(used) + len(found.left_out) == 430
    assert not used & {x.dialogue for x in [*items, *found.cases]}
    labels = [
        t.acts
        for part in (found.train, found.validation, found.left_out)
        for d in part.values()
        for t in d
        if t.acts
    ]
    assert len(labels) == 5628 and sum(len(x) > 1 for x in labels) > len(labels) / 2
    assert set().union(*labels) == set().union(*acts.DEGREES.values())


def test_macro_f1_and_its_baselines_are_those_worked_out_on_paper():
    labels = {"use": [1, 1, 1, 0], "move": [1, 0, 0, 0]}
    guesses = {"use": [1, 1, 0, 1], "move": [1, 0, 0, 0]}
    rows = [
        (f"d{n % 2}", n, act, bool(labels[act][n]), bool(guesses[act][n]), frequency)
        for act, frequency in {"use": 0.75, "move": 0.25}.items()
        for n in range(4)
    ]
    table = acts.f1_by_act(
        pd.DataFrame(rows, columns=["dialogue", "row", "act", "label", "tagger", "frequency"])
    )
    expected = [(2 / 3 + 1) / 2, (0.75 + 0.25) / 2, (6 / 7 + 0) / 2]
    assert [table.loc["macro", name].value for name in acts.GUESSERS] == close(expected, 1e-9)
    shown = acts.annotated(
        "Rules.\nA: north\nB: what?\nA:", {1: ["initiate"], 2: ["use", "req-repair"]}
    )
    assert (
        shown == "Rules.\nA: north (initiate; unacknowledged)\n"
        "B: what? (req-repair, use; misunderstood)\nA:"
    )


def test_a_back_end_without_weights_is_refused_before_any_work(pragmeter):
    server = ["model=api", "model.url=http://127.0.0.1:9/v1", "model.name=x"]
    assert "works inside the model" in pragmeter(
        *server, "stages=[parse,grounding_embedding]", fails=True
    )
    assert not Path("outputs").exists()


@pytest.mark.usefixtures("no_pdfs")
@pytest.mark.extra
def test_every_command_of_the_study_runs_and_its_report_works(pragmeter, tiny, tiny_t5):
    cases = pd.read_csv(ROOT / "data/cases.csv")[:6].assign(phenomenon="<script>x</script>")
    cases.to_csv("cases.csv", index=False)
    settings = ["cases.path=cases.csv", "model=hf", f"model.name={tiny}", f"tagger.name={tiny_t5}"]
    settings += [
        "training.max_tokens=1200",
        "tagger_training.max_tokens=20000",
        "tagger_training.learning_rate=0.02",
    ]
    for command in commands("studies/grounding/dvc.yaml"):
        pragmeter(*settings, *command)

    out = Path("outputs/grounding")
    metrics = json.loads((out / "grounding_metrics.json").read_text())
    assert list(metrics["perplexity"]) == [
        "base",
        "acts",
        "bounded",
        "dialogue",
        "dialogue_reward",
        "dpo",
        "reward",
    ]
    tables = [pd.read_parquet(out / name / "grounding.parquet") for name in metrics["perplexity"]]
    assert len({table["ppl_correct"].mean() for table in tables}) == 7
    assert (
        metrics["acts_macro_f1"]["acts"]["tagger"]["low"]
        > metrics["acts_macro_f1"]["acts"]["frequency"]["high"]
    )
    assert list(pd.read_parquet(out / "base/grounding_prompt.parquet")["case"]) == list(
        cases["case"]
    )
    assert len(pd.read_parquet(out / "base/grounding_embedding.parquet")) == 60
    assert re.search(
        r"got it \([a-z, -]+; [a-z]+\)\n",
        pd.read_parquet(out / "acts/grounding.parquet")["context"][0],
    )
    with visit(out / "grounding_report/report.html") as page:
        assert "<script>x</script>" in page.inner_text("#table-won")
        assert "model-written templates: perplexity, prompt, embedding" in page.inner_text(
            ".cautions"
        )

    cases[:4].to_csv("cases.csv", index=False)
    assert "is stale" in pragmeter(*settings, "stages=grounding_report", f"out={out}", fails=True)


@pytest.mark.parametrize(
    ("context", "tag"),
    [
        ("Player 1: go south\nPlayer 2:", "Player 2:"),
        ("A: go south [00:01:02] B:", "[00:01:02] B:"),
        ("Ann left. Bob then said:", ""),
        ("A: go south", ""),
    ],
)
def test_the_tag_that_ends_a_context(context, tag):
    assert Case("c", "repair", context, " a", " b").tag == tag


@pytest.mark.usefixtures("no_drawing")
@pytest.mark.slow
def test_a_report_refuses_mixed_models_and_names_other_differences(pragmeter, tiny, tiny_t5, small):
    pragmeter(*small, "model=hf", f"model.name={tiny}", "stages=grounding", "out=s/base")
    pragmeter(
        *small,
        "model=hf",
        f"model.name={tiny}",
        "stages=grounding",
        "out=s/s",
        "grounding.chat=true",
    )
    assert "s also differs in grounding.chat" in pragmeter(
        *small, "stages=grounding_report", "out=s"
    )
    pragmeter(
        *small, "model=hf", f"model.name={tiny_t5}", "stages=grounding_embedding", "out=s/base"
    )
    assert "different models" in pragmeter(*small, "stages=grounding_report", "out=s", fails=True)
