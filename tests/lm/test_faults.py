"""Kills, full disks, damaged caches and memory."""

import os
import re
import resource
import signal
import sqlite3
import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import chain
from multiprocessing import get_context
from pathlib import Path

import pandas as pd
import pytest
import torch

from pipeline import load_model
from pipeline.__main__ import main
from pipeline.errors import UserError
from pipeline.io.files import write
from pipeline.lm.cache import FILE, OWNER, CallCache
from pipeline.lm.runner import Local
from tests.helpers import close, plain_logprobs


def watched(folder, arguments, fault):
    """Run the command, log each batch's requests, and send a signal during the chosen batch."""
    os.chdir(folder)
    torch.set_num_threads(1)  # the parent's threads are not forked
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs ignore it
    call, (method, fatal, number), started = Local.call, fault.split(), []

    def logged(self, path, arguments):
        name = path.removeprefix("engine.")
        if name in ("search_all", "score"):
            print("BATCH", *(hash(repr(request)) for request in arguments[0]), flush=True)
            started.append(name)
            if name == method and started.count(name) == int(fatal):
                os.kill(os.getpid(), int(number))
        return call(self, path, arguments)

    Local.call, sys.argv = logged, ["pragmeter", *arguments]
    sys.stdout = sys.stderr = Path("log").open("w", buffering=1)  # noqa: SIM115
    main()


@pytest.mark.slow
def test_a_killed_run_resumes_and_repeats_one_batch(tmp_path, tiny, small):
    def run(name, fault):
        arguments = [
            *small,
            "model=hf",
            f"model.name={tiny}",
            f"out={name}",
            f"cache.dir={name}/cache",
        ]
        arguments += ["stages=[parse,utterances,score_llm]", "compute.pass_tokens=60"]
        process = get_context("fork").Process(target=watched, args=(tmp_path, arguments, fault))
        process.start()
        process.join()
        printed = (tmp_path / "log").read_text()
        assert "Traceback" not in printed
        return process.exitcode, [line.split() for line in re.findall("BATCH (.*)", printed)]

    status, unbroken = run("unbroken", "none 0 0")
    faults = [
        f"search_all 2 {signal.SIGKILL:d}",
        f"score 2 {signal.SIGKILL:d}",
        f"score 2 {signal.SIGINT:d}",
        "none 0 0",
    ]
    statuses, batches = zip(*(run("broken", fault) for fault in faults), strict=True)
    assert (status, *statuses) == (0, -9, -9, 130, 0)
    *stopped_runs, last_run = batches
    all_but_those_in_flight = [batch for log in stopped_runs for batch in log[:-1]] + last_run
    assert list(chain(*all_but_those_in_flight)) == list(chain(*unbroken))
    tables = [
        pd.read_parquet(tmp_path / name / "llm_scores.parquet") for name in ("unbroken", "broken")
    ]
    pd.testing.assert_frame_equal(*tables, atol=1e-4)


def hammer(folder, worker):
    cache = CallCache(folder)
    for n in range(60):
        cache.put({f"{worker}/{n}": [worker, n], f"shared/{n}": n})
        assert len(cache.get([f"{worker}/{n}", f"shared/{n}"])) == 2


def test_four_processes_share_a_cache(tmp_path):
    with ProcessPoolExecutor(4, get_context("fork")) as pool:
        list(pool.map(hammer, [tmp_path] * 4, range(4)))
    expected = {f"{worker}/{n}": [worker, n] for worker in range(4) for n in range(60)}
    assert CallCache(tmp_path).get(list(expected)) == expected


@pytest.mark.parametrize("damage", ["overwritten", "cut short", "one value"])
def test_a_damaged_cache_is_set_aside(tmp_path, damage):
    cache, file = CallCache(tmp_path), tmp_path / FILE
    cache.put({str(n): list(range(n)) for n in range(300)})
    if damage == "one value":
        with sqlite3.connect(file) as db:
            db.execute("UPDATE calls SET value = x'789c0102' WHERE key = '7'")
    else:
        file.write_bytes(b"junk" * 999 if damage == "overwritten" else file.read_bytes()[:9000])
    damaged = file.read_bytes()
    assert cache.get([str(n) for n in range(300)]) == {}
    cache.put({"new": 1})
    assert cache.get(["new"]) == {"new": 1}
    assert [path.read_bytes() for path in tmp_path.glob("damaged-*/*")] == [damaged]


def test_a_full_disk_loses_only_the_write_in_flight(tmp_path):
    cache = CallCache(tmp_path)
    cache.put({"kept": 1})
    write(tmp_path / "metrics.json", "old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
    try:
        with pytest.raises(UserError, match="disk space"):
            cache.put({"lost": os.urandom(200_000).hex()})
        with pytest.raises(UserError, match=r"Cannot write .*metrics\.json"):
            write(tmp_path / "metrics.json", "new" * 100_000)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert cache.get(["kept", "lost"]) == {"kept": 1}
    assert {path.name for path in tmp_path.iterdir()} == {FILE, OWNER, "metrics.json"}
    assert (tmp_path / "metrics.json").read_text() == "old"


def test_out_of_memory_halves_the_pass(tiny, unfused):
    def allocate(_, inputs):  # in the second layer, once the first has written its keys and values
        if inputs[0].shape[1] > fits:
            torch.empty(2**60, dtype=torch.uint8)

    lm, fits = load_model(tiny), 12
    lm._runner.engine.backend.model.model.layers[1].mlp.register_forward_pre_hook(allocate)
    pairs = [(" a" * 40, " red chair"), (" a" * 40, " blue fan")]
    assert [s.logprob for s in lm.score(pairs)] == close(
        [sum(plain_logprobs(tiny, *pair)) for pair in pairs]
    )
    assert lm._runner.engine.pass_tokens == 12
    fits = 0
    with pytest.raises(UserError, match="Out of memory"):
        lm.score([("b", " c")])
