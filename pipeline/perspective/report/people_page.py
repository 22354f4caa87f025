"""The pages on which people play the perspective game.

Each page is one file, and holds only what its player may see.
"""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pipeline.io.files import digest, read_bytes
from pipeline.perspective.scenes import Scene
from pipeline.report.layout import fill


def describe(scenes: Sequence[Scene], root: Path) -> str:
    """The speaker's page."""
    items = [_item(scene, root / scene.speaker_image, [{}]) for scene in scenes]
    return _page("describe", scenes, items)


def click(said: Sequence[tuple[str, Scene, str]], root: Path) -> str:
    """The listener's page, on which a person gets one of each scene's descriptions.

    Each item of `said` is a speaker's name, a scene, and that speaker's description.
    """
    scenes: dict[str, Scene] = {}
    versions: dict[str, list[dict[str, str]]] = {}
    for speaker, scene, text in said:
        scenes[scene.scene] = scene
        versions.setdefault(scene.scene, []).append({"speaker": speaker, "description": text})
    items = [
        _item(scene, root / scene.listener_image, versions[name]) for name, scene in scenes.items()
    ]
    return _page("click", list(scenes.values()), items)


def _item(scene: Scene, image: Path, versions: list[dict[str, str]]) -> dict[str, Any]:
    url = f"data:image/png;base64,{base64.b64encode(read_bytes(image)).decode()}"
    return {"scene": scene.scene, "key": scene.key, "image": url, "versions": versions}


def _page(task: str, scenes: Sequence[Scene], items: list[dict[str, Any]]) -> str:
    # A layout's random and adversarial scenes are versions of one trial, so that no one sees a
    # room twice.
    trials: dict[str, list[dict[str, Any]]] = {}
    for scene, item in zip(scenes, items, strict=True):
        trials.setdefault(scene.layout, []).append(item)
    edition = digest(items)[:12]
    page = fill(
        "people.html", __package__, task=task, trials=list(trials.values()), edition=edition
    )
    return str(page)
