"""Serving an experiment: its public folder, the page's scripts, and the `Api`."""

import logging
import mimetypes
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import uvicorn
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from forehear.core.errors import InputError, check_integer, concerning
from forehear.io.files import PathLike, read_text

from .api import Api
from .description import DATABASE, PAGE, PUBLIC, TEXTS, Description
from .limits import MOST_BODY_BYTES, MOST_CONNECTIONS, Limiter
from .opening import translated
from .selector import Selector
from .store import OutOfStep, Store, Unfitting, UnknownRun
from .texts import PLACEHOLDER, read_texts

logger = logging.getLogger("forehear")

_HEADERS = [
    # The browser itself then refuses to ask any other host for anything.
    (b"content-security-policy", b"default-src 'self'; img-src 'self' data:; base-uri 'none'"),
    (b"referrer-policy", b"no-referrer"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"private, no-cache"),
]
_REFUSALS = {
    ClientDisconnect: 400,
    UnknownRun: 403,
    OutOfStep: 409,
    Unfitting: 422,
    ValidationError: 422,
}


def serve(
    folder: PathLike,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    ready: Callable[[str], object] = print,
) -> None:
    """Run the experiment in a folder until interrupted, storing each trial as it ends.

    Parameters
    ----------
    folder
        A folder that `experiment` wrote. The responses go into a database there.
    host
        The address to listen on. By default, only this computer can connect.
    port
        The port to listen on. With 0, a free one is chosen.
    ready
        A function that is given the page's address as soon as the port is open.

    Examples
    --------
    >>> import forehear
    >>> _ = forehear.experiment("contraction", "study", seed=1, repeats=4, rate_hz=8000)
    >>> def stop_at_once(address):  # as Ctrl-C does
    ...     print(address.rpartition(":")[0])
    ...     raise KeyboardInterrupt
    >>> serve("study", port=0, ready=stop_at_once)
    http://127.0.0.1
    """
    port, is_v6 = check_integer("port", port, 0, 65535), ":" in host
    app = application(folder)
    try:
        family = socket.AF_INET6 if is_v6 else socket.AF_INET
        listening = socket.create_server((host, port), family=family, backlog=MOST_CONNECTIONS)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise InputError(
            f"cannot listen on {host}, port {port} ({reason}); choose another --port or --host"
        ) from None
    # With no log of requests, no client's address is written anywhere.
    config = uvicorn.Config(
        app,
        access_log=False,
        log_level="warning",
        limit_concurrency=MOST_CONNECTIONS,
        timeout_graceful_shutdown=5,
        server_header=False,
        lifespan="off",
        ws="none",
    )
    with listening, suppress(KeyboardInterrupt):
        listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        ready(f"http://{f'[{host}]' if is_v6 else host}:{listening.getsockname()[1]}/")
        uvicorn.Server(config).run([listening])


def application(folder: PathLike) -> Starlette:
    folder = Path(folder)
    description = Description.read(folder)
    texts = read_texts(folder, description)
    needed = ["index.html", "jspsych.js", *sorted(description.sounds)]
    if absent := next((name for name in needed if not (folder / PUBLIC / name).is_file()), None):
        raise InputError(
            f"{folder / PUBLIC / absent} is missing; run the same `forehear experiment` again"
        )
    if PLACEHOLDER in texts["consent"]["text"]:
        logger.warning("the consent text in %s still has gaps to fill in", folder / TEXTS)
    mimetypes.add_type("text/javascript", ".js")  # which Windows may have as plain text
    limiter, chosen = Limiter(), description.phase("test").chosen
    selector = Selector.read(folder, chosen) if chosen else None
    api = Api(description, texts, Store(folder / DATABASE, description, selector), limiter)
    public = StaticFiles(directory=folder / PUBLIC, html=True)
    with concerning(index := folder / PUBLIC / "index.html"):
        page = translated(read_text(index), texts)
    opening = [Route(path, lambda _: HTMLResponse(page)) for path in ("/", "/index.html")]
    return Starlette(
        routes=[*api.routes(), *opening, *_scripts(), Mount("/", public)],
        middleware=[Middleware(_guarded, limiter)],
        exception_handlers={**dict.fromkeys(_REFUSALS, _refuse), InputError: _unavailable},
        max_body_size=MOST_BODY_BYTES,
    )


def _scripts() -> list[Route]:
    """Read the page's scripts from the package, so that they match the API in any folder."""

    def route(name: str, script: bytes) -> Route:
        return Route(f"/{name}", lambda _: Response(script, media_type="text/javascript"))

    scripts = [file for file in PAGE.iterdir() if file.name.endswith(".js")]
    return [route(file.name, file.read_bytes()) for file in scripts]


def _guarded(app: ASGIApp, limiter: Limiter) -> ASGIApp:
    """Count each request before any work is done for it, and add the headers to each reply."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        answering = app
        try:
            if scope["type"] == "http":
                limiter.count_request(Request(scope))
        except HTTPException as refusal:
            answering = PlainTextResponse(refusal.detail, refusal.status_code, refusal.headers)
        await answering(scope, receive, with_headers)

    return guarded


def _refuse(request: Request, error: Exception) -> Response:
    return Response(status_code=_REFUSALS[type(error)])


def _unavailable(request: Request, error: Exception) -> Response:
    """Report a fault such as a full disk. The page resends its answer until it is stored."""
    logger.warning("%s", error)
    return Response(status_code=503)
