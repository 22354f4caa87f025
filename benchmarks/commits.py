"""Two commits side by side: python -m benchmarks.commits OLD NEW [WORK ...] [KEY=VALUE ...]

Each commit is cloned, and runs under this Python with an empty cache. The two take turns, so that
a slow spell of the machine falls on both. The settings are given to both, in all but `dvc repro`.

    scene   one scene's search and scoring in the thesis's wording, and then the same from the cache
    repro   `dvc repro`, which is all that `make repro` does once installed
    thesis  `+experiment=thesis`
    busy    NEW's `dvc repro`, alone and beside a process that keeps one core busy
"""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import pandas as pd

from benchmarks.common import REPEATS, timed_command

ROOT = Path(__file__).parents[1]
PRAGMETER = [sys.executable, "-m", "pipeline"]
REPRO = [sys.executable, "-m", "dvc", "repro"]
ONE_SCENE = [
    "stages=[parse,utterances,score_llm]",
    "corpus.path=one",
    "utterances.wordings=[plain]",
]


def cloned(commit, folder):
    """A checkout whose code is compiled already, as an installed package's is."""
    subprocess.run(["git", "clone", "--quiet", ROOT, folder], check=True)
    subprocess.run(["git", "checkout", "--quiet", "--detach", commit], cwd=folder, check=True)
    subprocess.run([sys.executable, "-m", "compileall", "-q", "pipeline"], cwd=folder, check=True)
    return folder


def cold(command, checkout):
    """The seconds and gigabytes of a command, with nothing left of any earlier run."""
    for folder in (".cache", ".dvc/cache", "outputs"):
        shutil.rmtree(checkout / folder, ignore_errors=True)
    return timed_command(command, checkout)


def show(name, first, second):
    """Print the medians of two lists of (seconds, gigabytes), and how they compare."""
    (then, then_memory), (now, memory) = (
        map(median, zip(*x, strict=True)) for x in (first, second)
    )
    print(
        f"{name:<14} {then:6.1f} s, {then_memory:.2f} GB  ->  {now:6.1f} s, {memory:.2f} GB  "
        f"{now / then:.2f} of the time, or {then / now:.2f} times as fast",
        flush=True,
    )


def scene(checkouts, settings):
    colds, warms, command = ([], []), ([], []), [*PRAGMETER, *ONE_SCENE, *settings]
    first_scene = min(Path(ROOT, "data/scenes").glob("*.xml"))
    for checkout in checkouts:
        (checkout / "one").mkdir()
        shutil.copy(first_scene, checkout / "one")
    for _ in range(REPEATS):
        for number, checkout in enumerate(checkouts):
            colds[number].append(cold(command, checkout))
            warms[number].append(timed_command(command, checkout))
    show("scene, cold", *colds)
    show("scene, cached", *warms)
    compare_scores(checkouts)


def compare_scores(checkouts):
    key = ["scene", "target_id", "variant", "utterance"]
    old, new = (pd.read_parquet(x / "outputs/llm_scores.parquet").set_index(key) for x in checkouts)
    gaps = (old.filter(like="logprob") - new.filter(like="logprob")).abs()
    counts = f"{len(old)} and {len(new)} utterances, {len(gaps.dropna(how='all'))} shared"
    print(f"  {counts}; gaps up to {gaps.max().max():.1g} nats", flush=True)


def repro(checkouts, _):
    show("repro", *([cold(REPRO, checkout)] for checkout in checkouts))


def thesis(checkouts, settings):
    command = [*PRAGMETER, "+experiment=thesis", *settings]
    show("thesis", *([cold(command, checkout)] for checkout in checkouts))
    compare_scores(checkouts)


def busy(checkouts, _):
    alone = cold(REPRO, checkouts[1])
    with a_busy_core():
        show("busy", [alone], [cold(REPRO, checkouts[1])])


@contextmanager
def a_busy_core():
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


WORKS = {work.__name__: work for work in (scene, repro, thesis, busy)}


def main(old, new, *arguments):
    settings = [argument for argument in arguments if "=" in argument]
    works = [WORKS[argument] for argument in arguments if "=" not in argument] or WORKS.values()
    # DVC's stages call `python`, which must be this one.
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    os.environ["DVC_NO_ANALYTICS"] = "1"
    commits = subprocess.check_output(["git", "rev-parse", old, new], cwd=ROOT, text=True).split()
    with tempfile.TemporaryDirectory() as folder:
        checkouts = [cloned(commit, Path(folder, str(n))) for n, commit in enumerate(commits)]
        for work in works:
            work(checkouts, settings)


if __name__ == "__main__":
    main(*sys.argv[1:])
