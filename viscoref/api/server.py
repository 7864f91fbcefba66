"""The models over HTTP."""

import asyncio
import hmac
import json
import re
import warnings
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import asdict
from typing import Any, NamedTuple

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from viscoref.api.request_options import RequestOptions
from viscoref.api.traffic import ImpatientProtocol, Lanes, Places
from viscoref.core.errors import DIALOG_WARNINGS, InputError, ViscorefError
from viscoref.core.version import __version__
from viscoref.dialogs.dialog import Dialog
from viscoref.dialogs.reading import dialog_of
from viscoref.dialogs.records import dialog_id
from viscoref.report.dialog_views import dialog_view
from viscoref.report.serving_page import VIEW_TYPE, serving_page
from viscoref.resolving.results import Ranking, Resolution
from viscoref.resolving.rewriter import RewriteOptions

ROUTES = ("resolve", "answer")
Model = Callable[[Dialog, RewriteOptions], Resolution | Ranking]
_dialogs_warnings: ContextVar[list[str]] = ContextVar("warnings")


class _Result(NamedTuple):
    fields: dict[str, Any]
    status: int  # of a request for this dialog alone


def http_server(models: Mapping[str, Model], host: str, token: str | None) -> uvicorn.Server:
    """`models` has the call behind each route that is served. `host` is as an address has it."""
    places, lanes = Places(), Lanes()

    async def predict(request: Request) -> Response:
        _check_token(request, token)
        route = request.url.path.lstrip("/")
        if route not in models:
            raise HTTPException(404, f"this server has no model for /{route}; start it with one")
        with_view = route == "resolve" and request.headers.get("accept") == VIEW_TYPE
        options = RequestOptions(route == "resolve", with_view=with_view)
        options = options.with_query(request.query_params.multi_items())
        async with places.body_of(request) as content:
            body = _parsed(content)
            if not isinstance(body, list):
                return _response(*await _result(lanes, models[route], options, 1, body))
            found: list[_Result] = []
            # A few at a time, so that other callers' dialogs get in between.
            while len(found) < len(body) and not await request.is_disconnected():
                some = enumerate(body[len(found) : len(found) + lanes.width], len(found) + 1)
                found += await asyncio.gather(*(_result(lanes, models[route], options, *one) for one in some))
            return _response([one.fields for one in found])

    async def health(request: Request) -> Response:
        return _response({"version": __version__, "routes": [f"/{route}" for route in models]})

    # Without a token, a web page could otherwise reach the server under a name of its own.
    names = ["*"] if token else ["127.0.0.1", "localhost", host]
    application = Starlette(
        routes=[
            Route("/", lambda _: HTMLResponse(serving_page())),
            Route("/health", health),
            *(Route(f"/{one}", predict, methods=["POST"]) for one in ROUTES),
        ],
        middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=names)],
        exception_handlers=dict.fromkeys((HTTPException, InputError, ClientDisconnect), _refusal),
        lifespan=_collecting_warnings,
    )
    return uvicorn.Server(uvicorn.Config(application, http=ImpatientProtocol, log_level="warning"))


async def _result(lanes: Lanes, model: Model, options: RequestOptions, number: int, record: Any) -> _Result:
    caught: list[str] = []
    _dialogs_warnings.set(caught)
    try:
        options, record = options.taken_from(record)
        dialog = await run_in_threadpool(dialog_of, record, None, options.pictures, options.keys)
        found = await lanes.run(lambda: _fields(model, dialog, options), dialog, not options.rewrites)
        status = 200
    except ViscorefError as error:
        # The other kinds are not the request's fault, as when the detector can't be fetched.
        found, status = {"error": str(error)}, 400 if isinstance(error, InputError) else 503
    found = {"id": dialog_id(record, number, options.keys)} | found
    return _Result(found | ({"warnings": caught} if caught else {}), status)


def _fields(model: Model, dialog: Dialog, options: RequestOptions) -> dict[str, Any]:
    fields = asdict(model(dialog, options.rewriting))
    return fields | {"view": dialog_view(dialog, fields)} if options.with_view else fields


@asynccontextmanager
async def _collecting_warnings(_: Starlette) -> AsyncIterator[None]:
    """Python has one handler for all threads, so it asks the context whose dialog is being worked on."""

    def collect(message: Warning | str, *_: Any, **__: Any) -> None:
        if re.match(DIALOG_WARNINGS, str(message)):
            _dialogs_warnings.get([]).append(str(message))

    with warnings.catch_warnings():
        warnings.filterwarnings("always", DIALOG_WARNINGS)
        warnings.showwarning = collect
        yield


def _check_token(request: Request, token: str | None) -> None:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    if token and not (scheme.lower() == "bearer" and hmac.compare_digest(given.encode(), token.encode())):
        message = "the token is missing or wrong; send the header 'Authorization: Bearer TOKEN'"
        raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})


def _parsed(body: bytearray) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid JSON ({error}); send a dialog, or a list of them") from error


async def _refusal(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _response({"error": error.detail}, error.status_code, error.headers)
    return _response({"error": str(error)}, 400)


def _response(value: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    # Starlette's JSONResponse fails on half a character, which an id may hold. These escapes don't.
    return Response(json.dumps(value), status, headers, "application/json")
