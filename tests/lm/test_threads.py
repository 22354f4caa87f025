"""The number of threads follows the cores that other processes leave free."""

from functools import partial
from types import SimpleNamespace

import pytest
import torch

from pipeline import load_model
from pipeline.lm import Compute, ModelSpec, open_model, threads


@pytest.mark.parametrize(
    ("busy", "ours", "quota", "free"),
    [
        ([1, 1, 1, 1, 1], 4, 8, 4),  # the fifth core is not ours to use
        ([1, 1, 1, 1, 0], 3.2, 8, 3),  # another process gets most of a core
        ([1, 1, 1, 1, 0], 3.8, 8, 4),
        ([1, 1, 1, 1, 0], 0.1, 8, 1),
        ([0, 0, 0, 0, 0], 4, 8, 4),  # a sandbox that counts nothing
        ([1, 1, 0, 0, 0], 2, 2, 2),  # a container's limit
    ],
)
def test_free_cores_are_those_that_others_did_not_use(monkeypatch, busy, ours, quota, free):
    now = SimpleNamespace(seconds=0)
    clock = SimpleNamespace(monotonic=lambda: now.seconds, process_time=lambda: ours * now.seconds)
    system = SimpleNamespace(
        cpu_times=lambda percpu: [SimpleNamespace(user=x * now.seconds, system=0) for x in busy],
        Process=lambda: SimpleNamespace(cpu_affinity=lambda: [0, 1, 2, 3]),
    )
    for name, value in {"time": clock, "psutil": system, "cores": lambda: quota}.items():
        monkeypatch.setattr(threads, name, value)
    count = threads.FreeCores()
    now.seconds = 2
    assert count() == free


def test_a_pass_takes_only_the_free_cores_unless_threads_are_set(tiny, monkeypatch, request):
    def threads_in_a_pass(lm):
        seen, backend = [], lm._runner.engine.backend
        logits = backend.logits
        backend.logits = lambda *given: seen.append(torch.get_num_threads()) or logits(*given)
        lm.score([("a", " red")])
        return seen

    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    monkeypatch.setattr(threads, "_free_cores", lambda: 1)
    torch.set_num_threads(2)
    assert threads_in_a_pass(load_model(tiny)) == [1] and torch.get_num_threads() == 2
    assert threads_in_a_pass(open_model(ModelSpec(name=str(tiny)), Compute(threads=2), None)) == [2]
