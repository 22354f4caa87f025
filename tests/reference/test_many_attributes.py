"""With many attributes, forms are found by exploring. That must find what listing them finds."""

import json
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.attributes import table_of
from pipeline.reference.domain import Domain
from pipeline.reference.scenes import thing_of
from pipeline.reference.speaking import sums
from pipeline.reference.speaking.forms import FormBook
from pipeline.reference.speaking.games import games_of
from tests.helpers import FURNITURE, PROMPTS, ROOT, close, read_yaml, scene_of
from tests.reference.ladders import CONVERSATIONS

NESTED = {  # words within words, a word for two values, and a word of the frame
    "shade": {"wording": {"dark red": "dark red", "dark": "dark", "one": "one"}},
    "colour": {"wording": {"red": "red", "tired": "tired", "orange": "orange"}},
    "type": {"place": "noun", "wording": {"man": "man", "woman": "woman", "orange": "orange"}},
    "hat": {"place": "after", "wording": {"yes": "with hat", "no": "without hat"}},
}
UNSPACED = {
    "attributes": {
        "size": {"wording": {"big": "大", "huge": "很大"}},
        "colour": {"wording": {"red": "红色", "blue": "蓝色"}},
        "type": {"place": "noun", "wording": {"chair": "椅子", "desk": "桌子"}},
    },
    "article": "",
    "separator": "的",
    "space": "",
    "default_noun": "东西",
}
DOMAINS = {
    **{x: Domain(**read_yaml(ROOT / f"conf/domain/{x}.yaml")) for x in ("german", "spanish")},
    "furniture": FURNITURE,
    "capped": FURNITURE.model_copy(update={"max_attributes": 2}),
    "nested": Domain(attributes=NESTED, forms={"words": {"colour": {"red": ["dark"]}}}),
    "unspaced": Domain(**UNSPACED),
}


def random_things(domain, rng):
    def values():
        return {name: rng.choice(list(x.wording)) for name, x in domain.attributes.items()}

    return [thing_of(number, values(), domain) for number in range(3)]


@pytest.mark.parametrize("name", DOMAINS)
@settings(max_examples=5)
@given(seed=st.integers(0, 999))
def test_a_text_is_read_as_the_list_of_all_forms_has_it(name, seed):
    domain, rng = DOMAINS[name], random.Random(seed)
    book, things = FormBook(domain), random_things(domain, rng)
    listed = book.meanings(things)
    texts = [*listed, *book.meanings(random_things(domain, rng)), *book.samples(things), "red red"]
    assert book.meanings_among(texts, things) == listed
    assert book.samples(things) == FormBook(domain).samples(things[::-1])  # they are a cache key
    if domain.space:
        words = {word for text in book.samples(things) for word in text.replace(",", " ,").split()}
        assert {word for form in listed for word in form.replace(",", " ,").split()} <= words


@pytest.mark.slow
def test_exploring_gives_the_sums_of_listing(smol, monkeypatch):
    scene = scene_of("large red chair left", "small red chair left", "large blue fan back")
    games = CONVERSATIONS.attach(games_of([scene], ["pictures"], 1, 0)[:2], FURNITURE, 0)
    listed = sums.sum_over_forms(smol, games, PROMPTS, FURNITURE)
    monkeypatch.setattr(sums, "MOST_LISTED", 0)
    explored = sums.sum_over_forms(smol, games, PROMPTS, FURNITURE)
    for ours, expected in zip(explored, listed, strict=True):
        reached = {said: x for said, x in expected.logprobs.items() if x > -np.inf}
        assert len(reached) > 3 and ours.logprobs == close(reached)
        assert ours.likeliest == expected.likeliest and expected.left_out <= ours.left_out < 0.2


def test_ten_attributes_take_few_calls_and_rows(pragmeter, tiny, no_drawing):
    table_of(10, scenes=2).to_csv("ten.csv", index=False)
    printed = pragmeter(
        "stages=[sensitivity,correlate]",
        "corpus.path=ten.csv",
        "+domain.contrast=[type,colour,size,pattern,age,mood,build]",
        "sensitivity.repeats=1",
        "conversations.wordings.pictures.examples=0",
        "model=hf",
        f"model.name={tiny}",
    )
    table = pd.read_parquet("outputs/sensitivity.parquet")
    games = table.groupby("scene")
    assert len(games) == 7 * 6 * 2 and games.size().max() < 10
    assert (games["mentions"].nunique() == 2).all() and np.isfinite(table["logprob"]).all()
    metrics = json.loads(Path("outputs/metrics.json").read_text())
    assert metrics["counts"]["sensitivity"]["not_followed"] == close(table["left_out"].mean(), 1e-3)
    assert "too unlikely to follow" in printed
