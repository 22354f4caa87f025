"""The workload, and timing that is fair to every contender."""

import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

import yaml

from pipeline import load_model
from pipeline.harness.settings import section_at
from pipeline.reference.corpora.corpus import read_corpus
from pipeline.reference.domain import Domain
from pipeline.reference.scenes import logic_utterances
from pipeline.reference.speaking.games import games_of

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
REPEATS = 3
LONG = 60  # seconds; work that takes longer is timed once


def option(kind, path):
    """A file under conf/, as a record of that kind."""
    return kind(**yaml.safe_load((Path(__file__).parents[1] / "conf" / path).read_text()))


def scene_requests(corpus, model=MODEL):
    """The (prompt, utterance) pairs that the pipeline would score for one scene's 7 games.

    The scene is the one with the most logic utterances.
    """
    domain = option(Domain, "domain/furniture.yaml")
    prompts = option(section_at(["prompt"]), "prompt/default.yaml")
    scenes = read_corpus(Path(corpus), domain).scenes
    scene = max(scenes, key=lambda scene: len(logic_utterances(scene.things, domain)))
    lm = load_model(model)
    return [
        (lm.prompt(game.message(prompts)), text)
        for game in games_of([scene], ["plain"], 1, seed=0)
        for text in logic_utterances(scene.things, domain)
    ]


def measure(contender, *arguments):
    """Median seconds, peak gigabytes and the last result, in a process of its own.

    A contender loads its model and returns (reset, work). `reset` is not timed. It runs a short,
    unrelated request, which warms the model up and leaves nothing of the last repeat to reuse.
    """
    return apart(_measure, contender, arguments)


def warm_up(engine):
    """The `reset` of our own contenders. A back end that holds more than one tree forgets them."""
    engine.score([((100, 101), (102, 103))])
    if hasattr(engine.backend, "forget"):
        engine.backend.forget()


def apart(function, *arguments):
    """Call a function in a new process.

    A child's peak memory starts from its parent's, so the parent must stay small.
    """
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def _measure(contender, arguments):
    reset, work = contender(*arguments)
    seconds = []
    for _ in range(REPEATS):
        reset()
        started = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - started)
        if seconds[-1] > LONG:
            break
    return median(seconds), gigabytes(resource.getrusage(resource.RUSAGE_SELF)), result


def timed_command(command, folder=None):
    """The seconds and peak gigabytes of a command, whose output is shown only if it fails."""
    with tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if status:
            log.seek(0)
            sys.exit(f"{log.read().decode()}\nThis failed: {' '.join(command)}")
    return seconds, gigabytes(usage)


def gigabytes(usage):
    """The peak memory in a record of resource usage. macOS counts bytes, and Linux kilobytes."""
    return usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
