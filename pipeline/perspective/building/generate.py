"""Making scenes by rejection sampling, on every core.

Each scene depends only on the seed and on the scene's name, and is cached.
"""

import base64
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import joblib

from pipeline.errors import UserError
from pipeline.io import versions
from pipeline.io.files import write
from pipeline.lm.cache import CallCache
from pipeline.lm.calls import Batch, Calls, progress
from pipeline.perspective.building.layouts import Layout, find_poses, find_spots, lay_out, realise
from pipeline.perspective.building.rests import Rests, try_spots
from pipeline.perspective.building.rooms import Room, furnish
from pipeline.perspective.building.world import World
from pipeline.perspective.geometry import BALLS, well_apart
from pipeline.perspective.scenes import Scene, seeded
from pipeline.perspective.settings import SceneSettings

Made = tuple[Scene, list[bytes]]  # a scene, and its pictures as PNG
Proposal = tuple[Sequence[int], int]  # three spots of a layout, and which ball is the target

ROOM_TRIES, BALL_TRIES = 40, 60
_WORTH_A_PROCESS = 12  # the number of scenes that makes up for starting a process


@dataclass(frozen=True)
class Studio:
    """All that scenes are made from. If `rooms` is empty, a room is furnished for each layout."""

    settings: SceneSettings
    seed: int
    rooms: Mapping[str, Room]
    rooms_hash: str
    cache: CallCache
    cores: int | None = None

    def scenes(self) -> list[Made]:
        """The scenes with random placement, each in its split."""
        names = [f"{n + 1:04}" for n in range(self.settings.scenes)]
        made = self._cached("scenes", names, self._random_scene)
        return [
            (scene.model_copy(update={"split": self._split(n)}), pictures)
            for n, (scene, pictures) in enumerate(filter(None, made))
        ]

    def new_layouts(self, names: Sequence[str]) -> list[Layout]:
        """A layout for each name."""
        return list(progress("layouts", len(names), self._map(self._first_layout, names)))

    def tried_layouts(self, names: Sequence[str]) -> list[tuple[Layout, Rests]]:
        """A layout for each name, and what becomes of a ball on each of its first spots."""
        return list(progress("layouts", len(names), self._map(self._tried_layout, names)))

    def fresh_scenes(self, count: int) -> list[Made]:
        """Scenes with random placement, in layouts that no split and no training has."""
        names = [f"fresh-{n + 1}" for n in range(count)]
        return list(filter(None, self._cached("scenes", names, self._random_scene)))

    def layouts_of(self, scenes: Sequence[Scene]) -> list[Layout]:
        """The layout of each scene."""
        return list(progress("layouts", len(scenes), self._map(self._layout_of, scenes)))

    def replaced(self, requests: Sequence[tuple[Scene, Sequence[Proposal]]]) -> list[Made | None]:
        """Each scene's room and agents, with the balls of the first proposal that is accepted."""
        as_json = [(scene.model_dump(), proposals) for scene, proposals in requests]
        return self._cached("placements", as_json, self._replaced)

    @property
    def identity(self) -> list[object]:
        """All that a scene depends on, apart from its name."""
        return [
            versions.SCENES,
            self.seed,
            self.settings.yaw,
            self.settings.pixels,
            self.rooms_hash,
        ]

    def _layouts(self, name: str) -> Generator[tuple[World, Layout], None, None]:
        """Layouts for one name, until the caller takes one.

        All of them have one relative yaw, so that rejection does not skew the yaws.
        """
        yaw = seeded(self.seed, name, "yaw").uniform(*self.settings.yaw)
        for attempt in range(ROOM_TRIES):
            rng = seeded(self.seed, name, attempt)
            if self.rooms:
                room = sorted(self.rooms)[rng.integers(len(self.rooms))]
            else:
                room = f"generated {name}.{attempt}"
            with World(self._room(room)) as world:
                spots = find_spots(world, seeded(self.seed, name, room))
                poses = find_poses(world, spots, yaw, rng)
                if poses and (layout := lay_out(world, spots, *poses, name, room)):
                    yield world, layout
        raise UserError(
            f"No scene could be placed at a relative yaw of {yaw:.0f}° in {ROOM_TRIES} tries.",
            "A room of rooms.path needs an open floor of about 4 by 4 metres at its lowest point. "
            "Check the columns `scale` and `up` of its table.",
        )

    @contextmanager
    def _again(self, scene: Scene) -> Iterator[tuple[World, Layout]]:
        """Build the world and the layout of an existing scene again."""
        with World(self._room(scene.room)) as world:
            spots = find_spots(world, seeded(self.seed, scene.layout, scene.room))
            poses = scene.speaker_pose, scene.listener_pose
            layout = lay_out(world, spots, *poses, scene.layout, scene.room)
            if layout is None:
                raise UserError(
                    f"The room of scene {scene.scene} has changed.", "Run perspective_scenes again."
                )
            yield world, layout

    def _split(self, n: int) -> str:
        """The split of the n-th scene.

        Steps of the golden ratio from a seeded start give nearly exact shares, and adding scenes
        does not change the split of an earlier one.
        """
        position = (seeded(self.seed, "split").random() + n * (1 + 5**0.5) / 2) % 1
        if position < self.settings.test:
            return "test"
        if position < self.settings.test + self.settings.validation:
            return "validation"
        return "train"

    def _room(self, name: str) -> Room:
        return self.rooms[name] if self.rooms else furnish(seeded(self.seed, name))

    def _first_layout(self, name: str) -> Layout:
        _, layout = next(self._layouts(name))
        return layout

    def _tried_layout(self, name: str) -> tuple[Layout, Rests]:
        world, layout = next(attempts := self._layouts(name))
        with closing(attempts):
            return layout, try_spots(world, layout)

    def _layout_of(self, scene: Scene) -> Layout:
        with self._again(scene) as (_, layout):
            return layout

    def _random_scene(self, name: str) -> Made:
        rng = seeded(self.seed, name, "balls")
        target = int(rng.integers(BALLS))

        def proposals(layout: Layout) -> Iterator[Proposal]:
            for _ in range(20 * BALL_TRIES):
                chosen = rng.choice(len(layout.spots), BALLS, replace=False).tolist()
                if well_apart(layout.spots.landings[chosen]):
                    yield chosen, target

        attempts = (
            self._first_valid(world, layout, proposals(layout))
            for world, layout in self._layouts(name)
        )
        return next(filter(None, attempts))

    def _replaced(self, request: tuple[dict[str, Any], Sequence[Proposal]]) -> Made | None:
        scene, proposals = request
        with self._again(Scene.model_validate(scene)) as (world, layout):
            return self._first_valid(world, layout, proposals)

    def _first_valid(
        self, world: World, layout: Layout, proposals: Iterable[Proposal]
    ) -> Made | None:
        for chosen, target in islice(proposals, BALL_TRIES):
            if made := realise(world, layout, chosen, target, self.settings.pixels):
                return made
        return None

    def _cached(
        self, kind: str, requests: Sequence[Any], make: Callable[[Any], Made | None]
    ) -> list[Made | None]:
        """What `make` gives for each request. Only requests that the cache lacks are computed."""

        def compute(todo: list[int]) -> Iterator[Batch]:
            for i, made in zip(todo, self._map(make, [requests[i] for i in todo]), strict=True):
                yield [(i, _to_json(made) if made else None)]

        answers = Calls(self.cache, self.identity).answer(kind, requests, compute)
        return [_from_json(answer) if answer else None for answer in answers]

    def _map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
        """Like `map`, in as many processes as are worth starting."""
        # PyBullet leaks a little memory, so joblib renews its workers, and would warn of that.
        warnings.filterwarnings("ignore", "A worker stopped")
        cores = self.cores or joblib.cpu_count()
        processes = max(1, min(cores, len(items) // _WORTH_A_PROCESS))
        parallel = joblib.Parallel(processes, return_as="generator")
        return iter(parallel(map(joblib.delayed(function), items)))


def store(made: Made, root: Path, folder: str) -> Scene:
    """Write a scene's pictures to a folder under `root`, and return the scene with their paths."""
    scene, pictures = made
    speaker_images = tuple(f"{folder}/{scene.scene}-speaker-{n}.png" for n in range(BALLS))
    listener_image = f"{folder}/{scene.scene}-listener.png"
    for path, picture in zip([*speaker_images, listener_image], pictures, strict=True):
        write(root / path, picture)
    return scene.model_copy(
        update={"speaker_images": speaker_images, "listener_image": listener_image}
    )


def _to_json(made: Made) -> list[Any]:
    scene, pictures = made
    return [scene.model_dump(), [base64.b64encode(png).decode() for png in pictures]]


def _from_json(stored: list[Any]) -> Made:
    scene, pictures = stored
    return Scene.model_validate(scene), [base64.b64decode(png) for png in pictures]
