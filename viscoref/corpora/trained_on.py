"""The dialogs that a resolver and its ancestors trained on, which no score of it may count.

Only short hashes of their identities are kept, so the file holds no text and no picture's name.
"""

from base64 import b64decode, b64encode
from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path
from typing import Literal, Protocol, Self, TypeVar

from pydantic import BaseModel

from viscoref.core.errors import InputError
from viscoref.core.files import write_json

TRAINED_ON_FILE = "trained_on.json"
# Against a million hashes, one new dialog in a hundred million is mistaken for an old one.
_HASH_BYTES = 6


class Identified(Protocol):
    @property
    def identities(self) -> set[str]: ...


SomeDialog = TypeVar("SomeDialog", bound=Identified)


class _Stored(BaseModel):
    format: Literal[1]
    hashes: str  # sorted and joined, in Base64


@dataclass(frozen=True)
class TrainedOn:
    hashes: frozenset[bytes] = frozenset()

    @classmethod
    def of(cls, dialogs: Iterable[Identified]) -> Self:
        return cls(frozenset(_hash(name) for one in dialogs for name in one.identities))

    @classmethod
    def saved(cls, folder: Path | None) -> Self:
        """Empty without a model, and for a model of an earlier release."""
        if folder is None or not (path := folder / TRAINED_ON_FILE).exists():
            return cls()
        try:
            joined = b64decode(_Stored.model_validate_json(path.read_bytes()).hashes, validate=True)
        except ValueError as error:
            raise InputError(f"{path} is damaged or from a later viscoref; restore it") from error
        return cls(frozenset(joined[at : at + _HASH_BYTES] for at in range(0, len(joined), _HASH_BYTES)))

    def save(self, folder: Path) -> None:
        """An empty record is not written, because it would say that the model trained on nothing."""
        if self.hashes:
            stored = _Stored(format=1, hashes=b64encode(b"".join(sorted(self.hashes))).decode())
            write_json(folder / TRAINED_ON_FILE, stored.model_dump())

    def __or__(self, other: Self) -> Self:
        return type(self)(self.hashes | other.hashes)

    def __contains__(self, dialog: Identified) -> bool:
        return any(_hash(name) in self.hashes for name in dialog.identities)

    def others(self, dialogs: Iterable[SomeDialog]) -> list[SomeDialog]:
        return [one for one in dialogs if one not in self]


def _hash(identity: str) -> bytes:
    return blake2b(identity.encode(), digest_size=_HASH_BYTES).digest()
