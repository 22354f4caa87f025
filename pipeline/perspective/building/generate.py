"""Making scenes by rejection sampling, on every core. Each depends only on the seed and its name, and is cached."""

import base64
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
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
from pipeline.perspective.building.rooms import Room, furnish
from pipeline.perspective.building.world import World
from pipeline.perspective.geometry import BALLS, well_apart
from pipeline.perspective.scenes import Scene, seeded
from pipeline.perspective.settings import SceneSettings

Made = tuple[Scene, list[bytes]]  # with its pictures
Proposal = tuple[Sequence[int], int]  # three spots of a layout, and which ball is the target

ROOM_TRIES, BALL_TRIES = 40, 60
_WORTH_A_PROCESS = 12  # scenes


@dataclass(frozen=True)
class Studio:
    """All that scenes are made from. With no rooms of the user's own, each layout gets a new one."""

    settings: SceneSettings
    seed: int
    rooms: Mapping[str, Room]
    rooms_hash: str
    cache: CallCache
    cores: int | None = None

    def scenes(self) -> list[Made]:
        """The scenes with random placement, each in its split."""
        made = self._cached(
            "scenes", [f"{n + 1:04}" for n in range(self.settings.scenes)], self._random_scene
        )
        return [
            (x.model_copy(update={"split": self._split(n)}), pictures)
            for n, (x, pictures) in enumerate(filter(None, made))
        ]

    def new_layouts(self, names: Sequence[str]) -> list[Layout]:
        """A layout for each name."""
        return list(progress("layouts", len(names), self._map(self._first_layout, names)))

    def layouts_of(self, scenes: Sequence[Scene]) -> list[Layout]:
        """The layout of each scene."""
        return list(progress("layouts", len(scenes), self._map(self._layout_of, scenes)))

    def replaced(self, requests: Sequence[tuple[Scene, Sequence[Proposal]]]) -> list[Made | None]:
        """Each scene's room and agents, with the balls of its first proposal that is not rejected."""
        return self._cached(
            "placements", [(x.model_dump(), proposals) for x, proposals in requests], self._replaced
        )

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

    def _layouts(self, name: str) -> Iterator[tuple[World, Layout]]:
        """Layouts for one name, until one is taken. All have one relative yaw, so rejection does not skew the yaws."""
        yaw = seeded(self.seed, name, "yaw").uniform(*self.settings.yaw)
        for attempt in range(ROOM_TRIES):
            rng = seeded(self.seed, name, attempt)
            room = (
                sorted(self.rooms)[rng.integers(len(self.rooms))]
                if self.rooms
                else f"generated {name}.{attempt}"
            )
            with World(self._room(room)) as world:
                spots = find_spots(world, seeded(self.seed, name, room))
                poses = find_poses(world, spots, yaw, rng)
                if poses and (layout := lay_out(world, spots, *poses, name, room)):
                    yield world, layout
        raise UserError(
            f"No scene could be placed at a relative yaw of {yaw:.0f}° in {ROOM_TRIES} tries.",
            "A room of rooms.path needs an open floor of about 4 by 4 metres at its lowest point. Check the columns "
            "`scale` and `up` of its table.",
        )

    @contextmanager
    def _again(self, scene: Scene) -> Iterator[tuple[World, Layout]]:
        with World(self._room(scene.room)) as world:
            spots = find_spots(world, seeded(self.seed, scene.layout, scene.room))
            if not (
                layout := lay_out(
                    world, spots, scene.speaker_pose, scene.listener_pose, scene.layout, scene.room
                )
            ):
                raise UserError(
                    f"The room of scene {scene.scene} has changed.", "Run perspective_scenes again."
                )
            yield world, layout

    def _split(self, n: int) -> str:
        """Golden-ratio steps from a seeded start give nearly exact shares, and more scenes change no earlier one."""
        at = (seeded(self.seed, "split").random() + n * (1 + 5**0.5) / 2) % 1
        if at < self.settings.test:
            return "test"
        return "validation" if at < self.settings.test + self.settings.validation else "train"

    def _room(self, name: str) -> Room:
        return self.rooms[name] if self.rooms else furnish(seeded(self.seed, name))

    def _first_layout(self, name: str) -> Layout:
        return next(self._layouts(name))[1]

    def _layout_of(self, scene: Scene) -> Layout:
        with self._again(scene) as (_, layout):
            return layout

    def _random_scene(self, name: str) -> Made:
        rng = seeded(self.seed, name, "balls")
        target = int(rng.integers(BALLS))

        def proposals(layout: Layout) -> Iterator[Proposal]:
            triples = (
                rng.choice(len(layout.spots), BALLS, replace=False).tolist()
                for _ in range(20 * BALL_TRIES)
            )
            return ((x, target) for x in triples if well_apart(layout.spots.landings[x]))

        return next(
            filter(
                None,
                (self._first_valid(world, x, proposals(x)) for world, x in self._layouts(name)),
            )
        )

    def _replaced(self, request: tuple[dict[str, Any], Sequence[Proposal]]) -> Made | None:
        with self._again(Scene.model_validate(request[0])) as (world, layout):
            return self._first_valid(world, layout, request[1])

    def _first_valid(
        self, world: World, layout: Layout, proposals: Iterable[Proposal]
    ) -> Made | None:
        made = (
            realise(world, layout, *x, self.settings.pixels) for x in islice(proposals, BALL_TRIES)
        )
        return next(filter(None, made), None)

    def _cached(
        self, kind: str, requests: Sequence[Any], make: Callable[[Any], Made | None]
    ) -> list[Made | None]:
        def compute(todo: list[int]) -> Iterator[Batch]:
            for i, made in zip(todo, self._map(make, [requests[i] for i in todo]), strict=True):
                yield [
                    (
                        i,
                        made
                        and [
                            made[0].model_dump(),
                            [base64.b64encode(png).decode() for png in made[1]],
                        ],
                    )
                ]

        answers = Calls(self.cache, self.identity).answer(kind, requests, compute)
        return [
            x and (Scene.model_validate(x[0]), [base64.b64decode(png) for png in x[1]])
            for x in answers
        ]

    def _map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
        warnings.filterwarnings(
            "ignore", "A worker stopped"
        )  # PyBullet leaks a little, so joblib renews its workers
        processes = max(1, min(self.cores or joblib.cpu_count(), len(items) // _WORTH_A_PROCESS))
        return iter(
            joblib.Parallel(processes, return_as="generator")(map(joblib.delayed(function), items))
        )


def store(made: Made, root: Path, folder: str) -> Scene:
    """Write a scene's pictures to a folder under `root`, and return the scene with their paths."""
    scene, pictures = made
    paths = [
        f"{folder}/{scene.scene}-{view}.png"
        for view in [*(f"speaker-{n}" for n in range(BALLS)), "listener"]
    ]
    for path, picture in zip(paths, pictures, strict=True):
        write(root / path, picture)
    return scene.model_copy(
        update={"speaker_images": tuple(paths[:-1]), "listener_image": paths[-1]}
    )
