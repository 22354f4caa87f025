"""The server's routes, and the limits on requests.

Every handler is a coroutine that does not wait between reading and changing a collection. So two
requests never change it at once.
"""

import re
import time
from collections import Counter
from pathlib import Path

from pydantic import Field, ValidationError
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from pipeline.collect import researcher
from pipeline.collect.collection import Arrival, Collection, matches
from pipeline.collect.participants import Participant, Reply
from pipeline.collect.tables import tables_of
from pipeline.collect.tasks import Json, Refusal
from pipeline.io.answers import as_csv
from pipeline.record import Record

STATIC = Path(__file__).with_name("static")
MOST_BYTES = 8192  # in a request's body
# So many requests in so many seconds. A whole classroom may share one address.
OF_A_PARTICIPANT, OF_AN_ADDRESS, JOINS_OF_AN_ADDRESS = (200, 10), (2000, 10), (300, 60)
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, no-cache",
}


class Move(Record):
    """What a page sends in a game. The page makes up the id, so that it can send a move again."""

    id: str = Field(min_length=1, max_length=64)
    move: Json


class Allowance:
    """Counts requests in memory, and forgets who made them at the end of each period."""

    def __init__(self, most: int, seconds: int) -> None:
        self._most, self._seconds = most, seconds
        self._began, self._counts = time.monotonic(), Counter[str]()

    def spend(self, who: str) -> None:
        """Count a request, and refuse it if it is one too many."""
        if time.monotonic() - self._began > self._seconds:
            self._began, self._counts = time.monotonic(), Counter()
        self._counts[who] += 1
        if self._counts[who] > self._most:
            raise Refusal("There have been too many requests. Please wait a moment.", 429)


class _Limited:
    """Refuses requests that are too frequent, whatever they ask for."""

    def __init__(self, app: ASGIApp, collection: Collection) -> None:
        self._app, self._collection = app, collection
        self._participants = Allowance(*OF_A_PARTICIPANT)
        self._addresses = Allowance(*OF_AN_ADDRESS)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, app = Request(scope), self._app
        try:
            if participant := self._collection.participants.holder_of(_key(request)):
                self._participants.spend(participant.name)
            else:
                self._addresses.spend(_address(request))
        except Refusal as refusal:
            app = await _refused(request, refusal)
        await app(scope, receive, send)


class _Pages:
    """The handlers. A participant is known only by the secret key of their browser."""

    def __init__(self, collection: Collection) -> None:
        self._collection = collection
        self._joins = Allowance(*JOINS_OF_AN_ADDRESS)

    async def index(self, _: Request) -> Response:
        return FileResponse(STATIC / "index.html")

    async def welcome(self, _: Request) -> Response:
        return JSONResponse(self._collection.welcome())

    async def picture(self, request: Request) -> Response:
        if not (picture := self._collection.pictures.get(request.path_params["name"])):
            raise Refusal("There is no such picture.", 404)
        return FileResponse(picture.path, media_type=picture.media_type)

    async def state(self, request: Request) -> Response:
        collection, version = self._collection, request.query_params.get("after", "")
        participant = collection.participants.holder_of(_key(request))
        if participant and collection.rooms and re.fullmatch(r"[0-9]{1,9}", version):
            await collection.rooms.news(participant, int(version))
        return JSONResponse(collection.state(participant))

    async def join(self, request: Request) -> Response:
        self._joins.spend(_address(request))
        arrival = Arrival.model_validate_json(await request.body())
        if not (key := _key(request)):
            raise Refusal("The request has no key.", 401)
        return JSONResponse(self._collection.state(self._collection.join(key, arrival)))

    async def answer(self, request: Request) -> Response:
        reply = Reply.model_validate_json(await request.body())
        return JSONResponse(self._collection.answer(self._participant(request), reply))

    async def move(self, request: Request) -> Response:
        sent = Move.model_validate_json(await request.body())
        participant = self._participant(request)
        if not self._collection.rooms:
            raise Refusal("This task has no game.", 404)
        self._collection.rooms.move(participant, sent.id, sent.move)
        return JSONResponse(self._collection.state(participant))

    async def overview(self, request: Request) -> Response:
        self._require_token(request)
        return HTMLResponse(researcher.page(self._collection))

    async def table(self, request: Request) -> Response:
        self._require_token(request)
        if not (table := tables_of(self._collection).get(request.path_params["name"])):
            raise Refusal("There is no such table.", 404)
        return Response(as_csv(*table), media_type="text/csv")

    async def unlock(self, request: Request) -> Response:
        self._require_token(request)
        participants, name = self._collection.participants, request.path_params["name"]
        if name not in participants.by_name or name not in participants.names_by_id.values():
            raise Refusal("No participant of that name came with an id.", 404)
        participants.unlock(participants.by_name[name])
        return RedirectResponse(f"../../researcher?token={self._collection.token}", 303)

    def _participant(self, request: Request) -> Participant:
        if not (participant := self._collection.participants.holder_of(_key(request))):
            raise Refusal("This browser is not taking part in the study.", 401)
        return participant

    def _require_token(self, request: Request) -> None:
        if not matches(request.query_params.get("token"), self._collection.token):
            raise Refusal("This page needs the token in the link that the server printed.", 403)


def app_of(collection: Collection) -> Starlette:
    """The web application of a collection."""
    pages = _Pages(collection)
    routes: list[BaseRoute] = [
        Route("/", pages.index),
        Route("/api/welcome", pages.welcome),
        Route("/api/state", pages.state),
        Route("/api/join", pages.join, methods=["POST"]),
        Route("/api/answer", pages.answer, methods=["POST"]),
        Route("/api/move", pages.move, methods=["POST"]),
        Route("/pictures/{name}", pages.picture),
        Route("/researcher", pages.overview),
        Route("/researcher/{name}", pages.table),
        Route("/researcher/unlock/{name}", pages.unlock, methods=["POST"]),
        Mount("/static", StaticFiles(directory=STATIC)),
    ]
    if live := collection.task.live:
        routes.append(Mount("/game", StaticFiles(directory=live.page)))
    return Starlette(
        routes=routes,
        middleware=[Middleware(_Limited, collection=collection)],
        exception_handlers=dict.fromkeys((Refusal, ValidationError, ClientDisconnect), _refused),
        max_body_size=MOST_BYTES,
    )


async def _refused(_: Request, error: Exception) -> Response:
    if not isinstance(error, Refusal):
        error = Refusal("The server cannot read what was sent. It may be blank or too long.", 422)
    return JSONResponse({"error": str(error)}, error.status)


def _key(request: Request) -> str:
    """The secret that a browser made up for itself, or an empty string."""
    key = request.headers.get("participant-key", "")
    return key if re.fullmatch(r"[0-9a-f]{32,128}", key) else ""


def _address(request: Request) -> str:
    return request.client.host if request.client else ""
