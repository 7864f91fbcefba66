"""The command's options, as a request gives them: in its address, or beside a dialog's turns."""

import difflib
from collections.abc import Mapping
from dataclasses import fields, replace
from functools import lru_cache
from typing import Any, NamedTuple, Self

from pydantic import TypeAdapter, ValidationError

from viscoref.core.errors import InputError
from viscoref.dialogs.keys import USUAL_KEYS, Keys, plain_name
from viscoref.resolving.rewriter import RewriteOptions

_REWRITING = {one.name: one.type for one in fields(RewriteOptions)}
_KINDS: dict[str, Any] = {**_REWRITING, "pictures": bool, "no_pictures": bool, "keys": dict[str, str]}
_READERS = {name: TypeAdapter[Any](kind) for name, kind in _KINDS.items()}
_BY_PLAIN_NAME = {plain_name(name): name for name in _KINDS}
# Beside a dialog, these names may also be its pictures, or the user's own data.
_ONLY_IF = {"pictures": bool, "keys": dict}


class RequestOptions(NamedTuple):
    rewrites: bool  # whether the route does
    rewriting: RewriteOptions = RewriteOptions()
    pictures: bool = True
    keys: Keys = USUAL_KEYS
    with_view: bool = False  # what our own page draws, which is no part of the public interface

    def with_query(self, query: list[tuple[str, str]]) -> Self:
        keys = [value.partition("=") for name, value in query if name == "key"]
        if not all(sign for _, sign, _ in keys):
            raise InputError("key has no '='; write it as in key=text=comment")
        given: dict[str, Any] = {name: value for name, value in query if name != "key"}
        return self._with(given | ({"keys": {field: name for field, _, name in keys}} if keys else {}))

    def taken_from(self, record: Any) -> tuple[Self, Any]:
        """These options with the record's own, and the rest of the record."""
        if not isinstance(record, dict):
            return self, record
        given = {name: value for name, value in record.items() if _is_option(name, value)}
        rest = {name: value for name, value in record.items() if name not in given}
        # As a list, "options" has answers to rank. As an object, it may be another tool's.
        if isinstance(nested := rest.get("options"), dict) and any(map(_is_option, nested, nested.values())):
            given |= rest.pop("options")
        return self._with(given), rest

    def _with(self, given: Mapping[str, Any]) -> Self:
        values = dict(self._read(*one) for one in given.items() if one[1] is not None)
        rewriting = {name: value for name, value in values.items() if name in _REWRITING}
        return self._replace(
            rewriting=replace(self.rewriting, **rewriting),
            pictures=values.get("pictures", self.pictures) and not values.get("no_pictures"),
            keys=Keys(self.keys.named | values["keys"]) if "keys" in values else self.keys,
        )

    def _read(self, written: str, value: Any) -> tuple[str, Any]:
        known = [name for name in _KINDS if self.rewrites or name not in _REWRITING]
        if (name := _BY_PLAIN_NAME.get(plain_name(written), "")) not in known:
            raise InputError(f"{written!r:.40} is no option of this route; use {', '.join(known)}")
        try:
            return name, _READERS[name].validate_python(value)
        except ValidationError as error:
            raise InputError(f"{name} is {value!r:.40}; {error.errors()[0]['msg'].lower()}") from error


def _is_option(name: str, value: Any) -> bool:
    meant = _meant_option(plain_name(name)[:40])
    return meant is not None and isinstance(value, _ONLY_IF.get(meant, object))


@lru_cache(maxsize=1024)
def _meant_option(plain: str) -> str | None:
    """A misspelt one counts, so that it is refused and not ignored."""
    close = difflib.get_close_matches(plain, list(map(plain_name, _REWRITING)), 1, 0.9)
    return _BY_PLAIN_NAME.get(plain) or next(iter(close), None)
