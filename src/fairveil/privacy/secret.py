"""Randomness that no reader of a release can repeat."""

from __future__ import annotations

import hashlib
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from fairveil.arrays import Floats, Indexes

LETTERS, DIGITS = "BCDFGHJKLMNPQRSTVWXZ", 10

_CODE_LETTERS = 12


@dataclass(frozen=True)
class Secret:
    """Each purpose has draws of its own, which tell nothing of the key or of another's.

    A `shared` one serves several tables or releases, so what it draws for a person must follow
    from who they are, and not from their place in one table.
    """

    key: bytes = field(repr=False)
    shared: bool = False

    @classmethod
    def of(cls, *numbers: int) -> Secret:
        return cls(hashlib.sha256(repr(list(map(int, numbers))).encode()).digest())

    @classmethod
    def fresh(cls) -> Secret:
        return cls(secrets.token_bytes(32))

    @property
    def fingerprint(self) -> str:
        return self._key_for(("fingerprint",)).hex()[:16]

    def rng(self, *purpose: object) -> np.random.Generator:
        return np.random.default_rng(int.from_bytes(self._key_for(purpose)))

    def numbers(self, texts: Iterable[str], *purpose: object) -> NDArray[np.uint64]:
        """A keyed hash of each text, so that it has the same number in any table."""
        key = self._key_for(purpose)
        hashes = (hashlib.blake2b(text.encode(), key=key, digest_size=8) for text in texts)
        return np.frombuffer(b"".join(one.digest() for one in hashes), dtype="<u8")

    def codes(self, ids: Sequence[str], of: str = "person") -> list[str]:
        """85 bits each, so that two of a billion people share one less than once in 10⁷."""
        letters = self.numbers(ids, of, "letters") % len(LETTERS) ** _CODE_LETTERS
        return spelled(letters, _CODE_LETTERS, self.numbers(ids, of, "digits") % 10**DIGITS)

    def _key_for(self, purpose: tuple[object, ...]) -> bytes:
        return hashlib.blake2b(repr(purpose).encode(), key=self.key, digest_size=32).digest()


class KeyedDraws:
    """Stands in for a random generator, with one draw for each text, which that text decides."""

    def __init__(self, secret: Secret, texts: Sequence[str], *purpose: object) -> None:
        self._secret, self._texts, self._purpose = secret, texts, purpose

    def random(self, size: int, use: str = "chance") -> Floats:
        assert size == len(self._texts)
        bits = self._secret.numbers(self._texts, use, *self._purpose) >> np.uint64(12)
        return (bits + 0.5) / 2**52

    def normal(self, mean: float, deviation: float, size: int) -> Floats:
        from scipy.special import ndtri

        return mean + deviation * ndtri(self.random(size, "noise"))

    def integers(self, low: int, high: int, size: int) -> Indexes:
        return low + (self.random(size, "step") * (high - low)).astype(np.intp)


def spelled(letters: NDArray[np.uint64], length: int, digits: NDArray[np.uint64]) -> list[str]:
    """Such as `BKT-0012345678`, which no spreadsheet takes for a number, a date or a word."""
    base = len(LETTERS)
    places = letters.astype(np.int64)[:, None] // base ** np.arange(length) % base
    words = np.array(list(LETTERS))[places].view(f"U{length}").ravel()
    parts = zip(words.tolist(), digits.tolist(), strict=True)
    return [f"{word}-{number:0{DIGITS}}" for word, number in parts]
