"""The plan of a training's batches, and its optimiser."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pipeline.train import loop
from pipeline.train.muon import Muon
from pipeline.train.plan import TrainingSettings, plan
from pipeline.train.stopping import Stopping
from tests.helpers import read_yaml

TRAINING = TrainingSettings(**read_yaml("params.yaml")["training"] | {"epochs": 3})


@given(
    st.lists(st.integers(1, 30), min_size=1, max_size=40), st.integers(120, 2000), st.integers(0, 9)
)
def test_a_plan_spends_its_budget_and_repeats_nothing_within_an_epoch(lengths, budget, seed):
    whole = plan(lengths, TRAINING.model_copy(update={"max_tokens": None}), seed)
    capped = plan(lengths, TRAINING.model_copy(update={"max_tokens": budget}), seed)
    seen = [i for batch in whole.batches for i in batch]
    assert sorted(seen[: len(lengths)]) == list(range(len(lengths)))
    assert len(seen) == 3 * len(lengths)
    assert capped.batches == whole.batches[: len(capped.batches)]
    assert (
        capped.counts["tokens"]
        == sum(lengths[i] for batch in capped.batches for i in batch)
        <= budget
    )
    assert (
        capped == whole
        or capped.counts["tokens"] + sum(lengths[i] for i in whole.batches[len(capped.batches)])
        > budget
    )


def test_muon_moves_as_torchs_does():
    torch.manual_seed(0)
    ours, theirs = ([torch.zeros(shape) for shape in [(8, 24), (24, 8), (24, 8)]] for _ in range(2))
    optimisers = (
        Muon(ours, 0.1),
        torch.optim.Muon(theirs, 0.1, weight_decay=0, adjust_lr_fn="match_rms_adamw"),
    )
    for _ in range(3):
        for a, b in zip(ours, theirs, strict=True):
            a.grad = b.grad = torch.randn_like(a)
        for optimiser in optimisers:
            optimiser.step()
    for a, b in zip(ours, theirs, strict=True):
        assert (a - b).norm() < 0.05 * b.norm()  # bfloat16's error


@pytest.mark.parametrize("killed_at", [None, 3, 7])
@pytest.mark.parametrize(("best", "kept", "taken"), [(4.4, 4, 8), (-1, 0, 6), (99, 20, 20)])
def test_training_keeps_the_best_check_and_stops_two_later(
    tmp_path, monkeypatch, best, kept, taken, killed_at
):
    """Each step adds 1 to x, and the validation loss is x's distance from `best`."""
    monkeypatch.setattr(loop, "SAVE_EVERY", 0)

    def train(until):
        x = torch.zeros(1, requires_grad=True)

        def backward(step):
            if step == until:
                raise KeyboardInterrupt
            (-x).backward()
            return 0.0

        stopping = Stopping({"x": x}, lambda: abs(x.item() - best), steps=20, epochs=5)
        optimiser, file = torch.optim.SGD([x], 1), tmp_path / "checkpoint"
        history = loop.fit({"x": x}, [optimiser], backward, 20, lambda _: 1, file, stopping)
        return x.item(), stopping.best_step, len(history)

    if killed_at and killed_at < taken:
        with pytest.raises(KeyboardInterrupt):
            train(killed_at)
    assert train(None) == train(0) == (kept, kept, taken)  # the second takes no step
