"""How fast input past each limit is refused, under a memory cap, and how parsing grows with size.

python -m benchmarks.limits
"""

import io
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
import zipfile
from functools import partial
from pathlib import Path

import pandas as pd
import yaml
from openpyxl import Workbook

from pipeline.io.files import write
from pipeline.reference.corpora.corpus import read_corpus
from pipeline.reference.corpora.generate import generate_trials
from pipeline.reference.domain import Domain

MB = 2**20
CAP = 2 * 2**30  # bytes of memory


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in files:
            archive.writestr(name, data)
    return content.getvalue()


def workbook(rows):
    """A workbook whose sheet has these rows, given as XML."""
    empty = io.BytesIO()
    Workbook().save(empty)
    with zipfile.ZipFile(empty) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    sheet = (
        b'<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main">'
        b"<sheetData>%s</sheetData></worksheet>"
    )
    return zipped((files | {"xl/worksheets/sheet1.xml": sheet % rows}).items())


def wide(attributes):
    """CSV of one scene, whose two objects differ in this many attributes."""
    names = [f"a{n}" for n in range(attributes)]
    objects = [["1", *(prefix + name for name in names)] for prefix in "xy"]
    return "\n".join(",".join(row) for row in [["scene", *names], *objects])


def aliases():
    """A short YAML file whose aliases expand to 9 ** 12 values."""
    lines = ["a0: &a0 [x]"]
    for n in range(12):
        items = ", ".join([f"*a{n}"] * 9)
        lines.append(f"a{n + 1}: &a{n + 1} [{items}]")
    return "\n".join(lines) + "\n"


# A file's name, what makes it, and what its refusal says.
INPUTS = {
    "large.csv": (lambda: b"scene,type\n" + b"x" * 33 * MB, "(32 MB) in a file"),
    "long.csv": (lambda: b"scene,type\n" + b"1,x\n" * 8_000_000, "100,000 rows"),
    "long.jsonl": (lambda: b'{"scene": 1}\n' * 100_001, "100,000 rows"),
    "long.xlsx": (lambda: workbook(b"<row><c><v>1</v></c></row>" * 1_000_000), "100,000 rows"),
    "columns.csv": (lambda: b"scene,type\n1" + b",x" * 15_000_000, "256 columns"),
    "unpacked.xlsx": (lambda: workbook(b" " * 65 * MB), "(64 MB) in a workbook"),
    "unpacked.zip": (
        lambda: zipped((f"{n}.xml", b" " * 30 * MB) for n in range(9)),
        "(256 MB) in a corpus",
    ),
    "member.zip": (lambda: zipped([("a.xml", b" " * 33 * MB)]), "(32 MB) in a file"),
    "members.zip": (lambda: zipped((f"{n}.xml", b"") for n in range(100_001)), "100,000 files"),
    "tags.xml": (lambda: b"<a>" + b"<b/>" * 8_000_000 + b"</a>", "1,000,000 tags"),
    "nested.xml": (lambda: b"<a>" * 100_000 + b"</a>" * 100_000, "depth"),
    "nested.jsonl": (lambda: b'{"scene": ' + b"[" * MB + b"]" * MB + b"}", "nested too deeply"),
    "objects.csv": (lambda: b"scene,type\n" + b"1,x\n" * 51, "50 objects in a scene"),
    "attributes.csv": (lambda: wide(33), "32 attributes"),
    "utterances.csv": (lambda: wide(32), "5,000 utterances"),
    "rooms/large.stl": (lambda: b" " * 129 * MB, "(128 MB) in a mesh file"),
    "rooms/triangles.obj": (
        lambda: b"v 0 0 0\nv 1 0 0\nv 0 1 0\n" + b"f 1 2 3\n" * 10_000_000,
        "1,000,000 triangles",
    ),
    "rooms/triangles.stl": (
        lambda: bytes(80) + (2 * MB).to_bytes(4, "little") + bytes(100 * MB),
        "1,000,000 triangles",
    ),
    "conf/domain/large.yaml": (lambda: b"#" * MB, "(256 KB) in a YAML file"),
    "conf/domain/nested.yaml": (lambda: b"a: " + b"[" * 100 + b"]" * 100, "32 levels"),
    "conf/domain/aliases.yaml": (aliases, "10,000 values"),
}


def prepare(folder, name):
    """Write an input, and return the arguments that read it."""
    make, _ = INPUTS[name]
    write(Path(folder, name), make())
    if name.startswith("rooms/"):
        write(Path(folder, "rooms/rooms.csv"), f"room,mesh\nlab,{Path(name).name}\n")
        return ["stages=perspective_scenes", "rooms.path=rooms"]
    if name.endswith(".yaml"):
        return ["stages=parse"]
    return ["stages=parse", f"corpus.path={name}"]


def refusals():
    """Print how long the command takes to refuse each input."""
    for name, (_, message) in INPUTS.items():
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-m", "pipeline", *prepare(folder, name)]
            started = time.monotonic()
            done = subprocess.run(
                command,
                cwd=folder,
                capture_output=True,
                text=True,
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP)),
            )
            outcome = "refused" if message in done.stderr else f"FAILED: {done.stderr[-300:]}"
            print(f"{name:<26} {time.monotonic() - started:4.1f} s  {outcome}")


def growth():
    """Print how the time to read a corpus grows from 100 to 1,000 scenes, in each format."""
    domain_file = Path(__file__).parents[1] / "conf/domain/furniture.yaml"
    domain = Domain(**yaml.safe_load(domain_file.read_text()))
    seconds = {}
    for count in (100, 1000):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write(folder / "a.zip", zipped(generate_trials(domain, count, 0).items()))
            table = pd.DataFrame(
                {"scene": scene.id, **dict(thing.features)}
                for scene in read_corpus(folder / "a.zip", domain).scenes
                for thing in scene.things
            )
            table.to_csv(folder / "a.csv", index=False)
            table.to_excel(folder / "a.xlsx", index=False)
            table.to_json(folder / "a.jsonl", orient="records", lines=True)
            for path in sorted(folder.iterdir()):
                times = timeit.repeat(partial(read_corpus, path, domain), number=1, repeat=3)
                seconds.setdefault(path.suffix, []).append(statistics.median(times))
    for kind, (few, many) in seconds.items():
        print(f"{kind:<7} 100 scenes {few:.2f} s, 1,000 scenes {many:.2f} s: {many / few:.1f}-fold")


if __name__ == "__main__":
    refusals()
    growth()
