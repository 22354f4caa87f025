"""Attention in blocks gives the scores of a plain pass."""

from itertools import product

import pytest

from pipeline import load_model
from pipeline.lm.hf import attention
from tests.helpers import close
from tests.lm.families import Reference, build

MESSAGES = ["Name the chair.", "Name the blue fan.", "one two three"]
ANSWERS = [
    " ".join(words) for words in product(["a", "the"], ["red", "small green"], ["chair", "fan"])
]


@pytest.mark.parametrize("name", ["Llama 3", "Mistral", "Qwen 2"])
def test_blocks_leave_out_only_what_no_node_sees(tmp_path, monkeypatch, unfused, name):
    widths, attend = [], attention.scaled_dot_product_attention
    monkeypatch.setattr(attention, "_BLOCK", 5)
    lm = load_model(build(tmp_path, name, sliding_window=None), device="cpu")  # a GPU has no blocks
    plain = Reference(tmp_path)
    lm.score([(lm.prompt("a"), "red")])  # the check at load runs first

    def watched(query, key, *more, **options):
        widths.append(key.shape[2])
        return attend(query, key, *more, **options)

    monkeypatch.setattr(attention, "scaled_dot_product_attention", watched)
    asked = list(product(MESSAGES, ANSWERS))
    requests = [(lm.prompt(message), answer) for message, answer in asked]
    assert [score.logprob for score in lm.score(requests)] == close(
        [plain.answer(*pair) for pair in asked]
    )
    longest = max(sum(map(len, lm.text.split(*request))) for request in requests)
    assert len(widths) > 10 and max(widths) <= 2 * longest
