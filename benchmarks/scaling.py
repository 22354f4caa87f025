"""Time and peak memory at ten times the scenes: python -m benchmarks.scaling SCENES [KEY=VALUE ...]

It runs the stages whose work grows with the corpus, on generated scenes, with an empty cache.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.common import option, timed_command
from pipeline.io.files import write
from pipeline.reference.corpora.generate import generate_trials
from pipeline.reference.domain import Domain

STAGES = "stages=[parse,utterances,score_llm,score_rsa,correlate]"


def run(scenes, overrides):
    """The seconds and peak gigabytes of a run on this many generated scenes."""
    domain = option(Domain, "domain/furniture.yaml")
    with tempfile.TemporaryDirectory() as folder:
        for name, xml in generate_trials(domain, scenes, seed=0).items():
            write(Path(folder, "scenes", name), xml)
        paths = [f"corpus.path={folder}/scenes", f"out={folder}/out", f"cache.dir={folder}/cache"]
        seconds, memory = timed_command(
            [sys.executable, "-m", "pipeline", STAGES, *paths, *overrides]
        )
    print(f"{scenes:4} scenes  {seconds:7.1f} s  {memory:.2f} GB", flush=True)
    return seconds, memory


def main(scenes, *overrides):
    seconds, memory = run(int(scenes), overrides)
    more_seconds, more_memory = run(10 * int(scenes), overrides)
    print(
        f"Time grows {more_seconds / seconds:.1f}-fold, and memory {more_memory / memory:.2f}-fold"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
