"""Running the server: its folders, its socket, and the work that goes on between requests."""

import asyncio
import ipaddress
import logging
import socket
from collections.abc import Awaitable, Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import filelock
import uvicorn

from pipeline.collect.app import HEADERS, app_of
from pipeline.collect.collection import Collection
from pipeline.collect.participants import FINISHED
from pipeline.collect.settings import ServeSettings
from pipeline.collect.store import Store
from pipeline.collect.tables import tables_of, write_tables
from pipeline.collect.tasks import Task
from pipeline.errors import UserError
from pipeline.io.answers import ANSWERS
from pipeline.io.files import user_path

log = logging.getLogger(__name__)

TICK_SECONDS = 0.1
EXPORT_SECONDS = 2


def serve(task: Task, settings: ServeSettings, seed: int, report_command: str) -> None:
    """Serve a task until the process is told to stop. The same call goes on where it stopped.

    Args:
        task: What participants do.
        settings: The `serve` section.
        seed: Decides the order of each participant's trials.
        report_command: The command that reports on the answers, for the user to see.
    """
    top = user_path(settings.dir)
    named = top if top.name not in {"", ".."} else top.resolve()
    public, private = top / task.folder, named.with_name(f"{named.name}_private") / task.folder
    with _locked(private), closing(Store(private)) as store, _listening(settings) as listener:
        collection = Collection(task, settings, seed, store, private)
        write_tables(tables_of(collection), public, private)
        _announce(collection, listener, public, report_command)
        with suppress(KeyboardInterrupt):
            asyncio.run(_run(collection, listener, public, private))
        people = [x for x in collection.participants.by_name.values() if not x.is_test]
        finished = list(map(collection.status, people)).count(FINISHED)
    print(f"\nStopped. People who have finished: {finished}. The same command goes on.")
    print(f"For the report, run:\n  {report_command}")


async def _run(
    collection: Collection, listener: socket.socket, public: Path, private: Path
) -> None:
    exporting = asyncio.Lock()

    async def export() -> None:
        async with exporting:
            await asyncio.to_thread(write_tables, tables_of(collection), public, private)

    async def tick() -> None:
        if collection.rooms:
            collection.rooms.tick()

    class Server(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            ticking.cancel()
            await super().shutdown(sockets)
            await export()  # here, since uvicorn raises its signal again when this returns
            exports.cancel()
            if collection.rooms:
                collection.rooms.close()

    ticking = asyncio.create_task(_every(TICK_SECONDS, tick))
    exports = asyncio.create_task(_every(EXPORT_SECONDS, export))
    config = uvicorn.Config(
        app_of(collection),
        access_log=False,  # which would hold addresses and ids
        log_level="warning",
        lifespan="off",
        ws="none",
        server_header=False,
        headers=list(HEADERS.items()),
        timeout_graceful_shutdown=5,
    )
    await Server(config).serve([listener])


async def _every(seconds: float, work: Callable[[], Awaitable[None]]) -> None:
    """Repeat some work. A full disk, or a table that is open in Excel, does not end the repeats."""
    last_problem = ""
    while True:
        await asyncio.sleep(seconds)
        try:
            await work()
            last_problem = ""
        except Exception as error:
            if repr(error) != last_problem:
                log.warning("%s: %s The server keeps trying.", type(error).__name__, error)
            last_problem = repr(error)


@contextmanager
def _locked(private: Path) -> Iterator[None]:
    private.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(private / "lock")
    try:
        lock.acquire(timeout=0)
    except filelock.Timeout:
        problem = f"Another server is collecting answers in {private}."
        raise UserError(problem, "Stop it, or set serve.dir to another folder.") from None
    try:
        yield
    finally:
        lock.release()


def _listening(settings: ServeSettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family, backlog=1024)
    except OSError as error:
        raise UserError(
            f"Cannot listen on {settings.host}, port {settings.port}: {error.strerror}.",
            "Set serve.port to a free port, and serve.host to an address of this machine.",
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits 40 ms
    return listener


def _announce(
    collection: Collection, listener: socket.socket, public: Path, report_command: str
) -> None:
    host, port = listener.getsockname()[:2]
    address, settings, lists = ipaddress.ip_address(host), collection.settings, collection.lists
    if not address.is_loopback:
        log.warning("Other machines can reach this server, and it does not encrypt. Use HTTPS.")
    if not settings.consent:
        log.warning("Participants get a general consent form. Give your own as serve.consent.")
    if 0 < len(lists.checks) <= settings.may_fail:
        log.warning("No one can fail more than serve.may_fail checks, so no one is left out.")
    host = socket.gethostname() if address.is_unspecified else f"[{host}]" if ":" in host else host
    link = f"http://{host}:{port}/"
    lines = [collection.task.summary]
    if lists.longest:
        count = lists.count if lists.count < 1000 else "one for each participant"
        lines.append(
            f"Lists: {count}, each of up to {lists.longest} trials. "
            f"Practice trials: {len(lists.practice)}. Attention checks: {len(lists.checks)}."
        )
    with_id = "" if settings.anonymous else f"?{settings.id_parameter}=<ID>"
    lines += [
        "",
        f"For participants:  {link}{with_id}",
        f"To try it out:     {link}?preview={collection.preview_key}",
        f"For you alone:     {link}researcher?token={collection.token}",
        f"Completion code:   {collection.code}",
        f"Answers:           {public / ANSWERS}",
        "",
        f"For the report, run:\n  {report_command}",
        "Press Ctrl-C to stop.",
    ]
    print("\n".join(lines).strip(), flush=True)
