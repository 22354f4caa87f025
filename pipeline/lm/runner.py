"""Where batches run: in this process, or on Ray actors that each hold a replica of the model."""

import atexit
import logging
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline.errors import UserError, first_line, require_extra
from pipeline.lm.cache import CallCache
from pipeline.lm.source import Source
from pipeline.lm.spec import Compute

if TYPE_CHECKING:
    from pipeline.lm.engine import Engine
    from pipeline.lm.hf.sight import Sight

log = logging.getLogger(__name__)

RESTARTS = 3


class Local:
    """Runs batches here, loading the weights for the first. `cache` remembers that they passed their check."""

    def __init__(self, source: Source, compute: Compute, cache: CallCache | None = None) -> None:
        self.source, self.compute, self.cache = source, compute, cache

    @cached_property
    def engine(self) -> "Engine":
        """The loaded model."""
        from pipeline.lm.engine import Engine

        log.info("Loading the weights of %s", self.source.spec.label)
        return Engine(self.source.backend(self.compute, self.cache), self.compute.pass_tokens)

    @cached_property
    def sight(self) -> "Sight":
        """The loaded model, with its vision tower."""
        from pipeline.lm.hf.chat import Chat
        from pipeline.lm.hf.load import load_for_inference
        from pipeline.lm.hf.sight import Sight

        chat = Chat(self.source)
        log.info("Loading the weights of %s", self.source.spec.label)
        return Sight(load_for_inference(self.source, self.compute, sees=True), chat)

    def call(self, method: str, arguments: tuple[Any, ...]) -> Any:
        """Run one batch through a method such as `engine.score`."""
        return attrgetter(method)(self)(*arguments)

    def map(self, method: str, batches: Sequence[tuple[Any, ...]]) -> Iterator[tuple[int, Any]]:
        """Each batch's index and result, as it finishes."""
        return ((index, self.call(method, arguments)) for index, arguments in enumerate(batches))

    def close(self) -> None:
        """Free the weights."""
        self.__dict__.pop("engine", None)
        self.__dict__.pop("sight", None)


class Replica(Local):
    """What a Ray actor runs. `home` is where its downloaded models are, if not where Ray started it."""

    def __init__(self, source: Source, compute: Compute, home: str | None) -> None:
        super().__init__(source, compute)
        if home:
            os.environ["HOME"] = home


class Cluster:
    """Runs batches on Ray actors. Ray restarts an actor that dies, and repeats its unfinished batches."""

    def __init__(self, source: Source, compute: Compute) -> None:
        require_extra("ray", "ray")
        self.source, self.compute = source, compute

    @cached_property
    def actors(self) -> list[Any]:
        """The replicas, on the cluster at `ray_address` or else on this machine."""
        _connect(self.compute.ray_address)
        import ray

        have, workers = ray.cluster_resources(), self.compute.workers
        gpus = 0 if self.compute.device == "cpu" else have.get("GPU", 0)
        threads = self.compute.threads or max(1, int(have.get("CPU", 1)) // workers)
        # A token share of a CPU lets a replica restart beside another. With none, Ray would place it at random.
        replica: Any = ray.remote(Replica).options(
            num_cpus=0.01,
            num_gpus=gpus and 1 / -(-workers // gpus),
            scheduling_strategy="SPREAD",
            max_restarts=RESTARTS,
            max_task_retries=-1,  # for as long as the actor has restarts left
        )
        compute = self.compute.model_copy(update={"threads": threads})
        home = None if compute.ray_address else str(Path.home())
        return [replica.remote(self.source, compute, home) for _ in range(workers)]

    def map(self, method: str, batches: Sequence[tuple[Any, ...]]) -> Iterator[tuple[int, Any]]:
        """As `Local.map`. Batches come sorted, so a run of them for each actor keeps shared prefixes together."""
        actors = self.actors
        import ray

        pending = {
            actors[index * len(actors) // len(batches)].call.remote(method, arguments): index
            for index, arguments in enumerate(batches)
        }
        while pending:
            [done], _ = ray.wait(list(pending))
            try:
                yield pending.pop(done), ray.get(done)
            except ray.exceptions.RayError as error:
                cause = getattr(error, "cause", error)
                raise UserError(
                    f"A Ray worker failed: {cause}", "Finished work is cached; run again."
                ) from error

    def close(self) -> None:
        """End the replicas, which Ray does once their handles are dropped."""
        self.__dict__.pop("actors", None)


def _connect(address: str | None) -> None:
    """Join the cluster at `address`, or start one that stays on this machine."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if address is None:
        os.environ.setdefault(
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0"
        )  # on any system: listen on loopback
    import ray

    if ray.is_initialized():
        return
    if address:
        try:
            ray.init(address, logging_level=logging.ERROR)
        except (ConnectionError, ValueError) as error:
            raise UserError(
                f"Cannot reach Ray: {first_line(error)}", "Check compute.ray_address."
            ) from error
        return
    # Even with usage statistics off, a new cluster asks the cloud metadata addresses where it runs,
    # unless this file is in its home folder. So it gets a home of its own, and the replicas get ours.
    home, scratch = str(Path.home()), Path(tempfile.mkdtemp(prefix="pragmeter-ray-"))
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    (scratch / "ray_bootstrap_config.yaml").write_text("{}")
    os.environ["HOME"] = str(scratch)
    try:
        ray.init("local", include_dashboard=False, logging_level=logging.ERROR)
    finally:
        os.environ["HOME"] = home
