"""The models over HTTP, for programs on this machine."""

import json
import threading
import warnings
from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any, NamedTuple

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from viscoref.core.errors import DIALOG_WARNINGS, InputError, ViscorefError
from viscoref.core.version import __version__
from viscoref.dialogs.dialog import Dialog
from viscoref.dialogs.formats import MAX_RECORD_BYTES
from viscoref.dialogs.reading import dialog_of
from viscoref.dialogs.records import dialog_id
from viscoref.resolving.results import Ranking, Resolution

ROUTES = ("resolve", "answer")
Model = Callable[[Dialog], Resolution | Ranking]


class _Result(NamedTuple):
    fields: dict[str, Any]
    status: int  # of a request for this dialog alone


def application(models: Mapping[str, Model]) -> Starlette:
    """`models` has the call behind each route that is served."""
    # A model uses every core, and Python has one list of warnings for all threads.
    one_at_a_time = threading.Lock()

    def results(model: Model, records: list[Any], with_pictures: bool) -> list[_Result]:
        with one_at_a_time:
            return [_result(model, one, number, with_pictures) for number, one in enumerate(records, 1)]

    async def predict(request: Request) -> Response:
        route = request.url.path.lstrip("/")
        if route not in models:
            raise HTTPException(404, f"this server has no model for /{route}; start it with one")
        with_pictures, body = _wants_pictures(request), await _json_body(request)
        records = body if isinstance(body, list) else [body]
        found = await run_in_threadpool(results, models[route], records, with_pictures)
        return _response([one.fields for one in found]) if isinstance(body, list) else _response(*found[0])

    async def health(request: Request) -> Response:
        return _response({"version": __version__, "routes": [f"/{route}" for route in models]})

    return Starlette(
        routes=[Route("/health", health), *(Route(f"/{one}", predict, methods=["POST"]) for one in ROUTES)],
        # Otherwise a web page could reach the server under a name of its own.
        middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])],
        exception_handlers={HTTPException: _refusal},
    )


def _result(model: Model, record: Any, number: int, with_pictures: bool) -> _Result:
    result: dict[str, Any] = {"id": dialog_id(record, number)}
    status = 200
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("ignore")
        warnings.filterwarnings("always", DIALOG_WARNINGS)
        try:
            result |= asdict(model(dialog_of(record, None, with_pictures)))
        except ViscorefError as error:
            # The other kinds are not the request's fault, as when the detector can't be fetched.
            result["error"], status = str(error), 400 if isinstance(error, InputError) else 503
    return _Result(result | ({"warnings": [str(one.message) for one in caught]} if caught else {}), status)


def _wants_pictures(request: Request) -> bool:
    for name, value in request.query_params.multi_items():
        if name != "pictures" or value not in ("true", "false"):
            raise HTTPException(400, f"{name}={value} is unknown; the only option is pictures=false")
    return request.query_params.get("pictures") != "false"


async def _json_body(request: Request) -> Any:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_RECORD_BYTES:
            raise HTTPException(413, f"the request is over {MAX_RECORD_BYTES >> 20} MiB; send fewer dialogs")
    try:
        return json.loads(body)
    except (ValueError, RecursionError) as error:
        raise HTTPException(400, f"not valid JSON ({error}); send a dialog, or a list of them") from error


def _refusal(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return _response({"error": error.detail}, error.status_code)


def _response(value: Any, status: int = 200) -> Response:
    # Starlette's JSONResponse fails on half a character, which an id may hold. These escapes don't.
    return Response(json.dumps(value), status, media_type="application/json")
