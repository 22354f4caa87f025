"""How time grows with a table's attributes: python -m benchmarks.attributes [KEY=VALUE ...]

For 4 attributes and for 10, it runs the stages that read a table of scenes, each in a process of
its own and from an empty cache.
"""

import random
import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.common import timed_command

SCENES, OBJECTS = 12, 4  # the first object of each scene is its target
VALUES = {
    "type": ["dog", "cat", "horse"],
    "colour": ["brown", "black", "white"],
    "size": ["small", "large"],
    "pattern": ["spotted", "striped"],
    "age": ["young", "old"],
    "mood": ["calm", "angry"],
    "build": ["thin", "fat"],
    "coat": ["furry", "bald"],
    "state": ["wet", "dry"],
    "pace": ["fast", "slow"],
}
STAGES = ("parse", "utterances", "score_llm", "score_rsa", "sensitivity", "correlate")


def table_of(attributes, scenes=SCENES):
    """Seeded scenes, each of distinct objects."""
    rng, names, rows = random.Random(0), list(VALUES)[:attributes], []
    for scene in range(scenes):
        things = {}
        while len(things) < OBJECTS:
            things[tuple(rng.choice(VALUES[name]) for name in names)] = None
        rows += [(f"scene-{scene}", *x, "" if n else "yes") for n, x in enumerate(things)]
    return pd.DataFrame(rows, columns=["scene", *names, "target"])


def main(*overrides):
    for attributes in (4, 10):
        with tempfile.TemporaryDirectory() as folder:
            table_of(attributes).to_csv(Path(folder, "scenes.csv"), index=False)
            paths = [f"corpus.path={folder}/scenes.csv", f"out={folder}", f"cache.dir={folder}/c"]
            for stage in STAGES:
                settings = [f"stages={stage}", "utterances.sources=[logic]", *paths, *overrides]
                seconds, memory = timed_command([sys.executable, "-m", "pipeline", *settings])
                print(f"{attributes:2} attributes  {stage:<12} {seconds:7.1f} s  {memory:.2f} GB")


if __name__ == "__main__":
    main(*sys.argv[1:])
