"""One pattern, and many of one width."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from engram._errors import InvalidArgumentError
from engram._indexed import Indexed
from engram._wire import Message

Bytes: TypeAlias = NDArray[np.uint8]


def bytes_for(width: int) -> int:
    return (width + 7) // 8


def all_known(width: int) -> Bytes:
    return np.packbits(np.ones(width, bool))


@dataclass(frozen=True, repr=False)
class Pattern:
    """A fixed number of bits, each 0, 1 or unknown.

    `str` writes it as "01?1". `bytes`, `int` and `hex` refuse one with unknown bits.
    """

    width: int
    bits: bytes
    """In `numpy.packbits` order."""
    known: bytes = b""
    """Packed alike: 1 where the bit is known. Empty if all are."""

    def to_array(self) -> NDArray[np.bool_]:
        """One element a bit. It is a masked array if any is unknown."""
        row: NDArray[np.bool_] = read_patterns(self, self.width).to_array()[0]
        return row

    def hex(self) -> str:
        """The number, with as many digits as the width needs."""
        return f"{int(self):0{(self.width + 3) // 4}x}"

    def __bytes__(self) -> bytes:
        if self.known:
            raise InvalidArgumentError("the pattern has unknown bits; use str() or to_array()")
        return self.bits

    def __int__(self) -> int:
        return int.from_bytes(bytes(self)) >> -self.width % 8

    def __str__(self) -> str:
        digits, known = (
            f"{int.from_bytes(data):0{8 * len(data)}b}"[: self.width]
            for data in (self.bits, self.known)
        )
        if not self.known:
            return digits
        return "".join(bit if flag == "1" else "?" for bit, flag in zip(digits, known, strict=True))

    def __repr__(self) -> str:
        return f"<Pattern {self}>"


@dataclass(frozen=True, eq=False)
class Patterns(Indexed[Pattern]):
    """Many patterns of one width, a row each."""

    width: int
    bits: Bytes
    """As from `numpy.packbits(a, axis=1)`."""
    known: Bytes | None = None
    """Packed alike: 1 where the bit is known. None if all are."""

    def to_array(self) -> NDArray[np.bool_]:
        """One element a bit. It is a masked array unless `known` is None."""
        bits = np.unpackbits(self.bits, axis=1, count=self.width).view(bool)
        if self.known is None:
            return bits
        unknown = np.unpackbits(~self.known, axis=1, count=self.width).view(bool)
        return np.ma.MaskedArray(bits, unknown)  # type: ignore[no-untyped-call]

    def __len__(self) -> int:
        return len(self.bits)

    def _row(self, index: int) -> Pattern:
        if self.known is None or np.array_equal(self.known[index], all_known(self.width)):
            return Pattern(self.width, self.bits[index].tobytes())
        known = self.known[index]
        return Pattern(self.width, (self.bits[index] & known).tobytes(), known.tobytes())


class ArrayLike(Protocol):
    """A NumPy array, or what converts to one, such as pandas' DataFrame and Series."""

    def __array__(self) -> NDArray[Any]: ...


PatternLike: TypeAlias = (
    str | bytes | bytearray | int | np.integer[Any] | Pattern | ArrayLike | Sequence[float | None]
)
PatternsLike: TypeAlias = Patterns | ArrayLike | Iterable[PatternLike] | Mapping[str, PatternLike]


def read_patterns(message: Message, width: int) -> Patterns:
    """From a PackedPatterns, or a Pattern in bytes."""
    shape, known = (-1, bytes_for(width)), message.known
    bits = np.frombuffer(message.bits, np.uint8).reshape(shape)
    return Patterns(width, bits, np.frombuffer(known, np.uint8).reshape(shape) if known else None)


def join(parts: Sequence[Patterns], width: int) -> Patterns:
    if not parts:
        return Patterns(width, np.empty((0, bytes_for(width)), np.uint8))
    if len(parts) == 1 and parts[0].known is None:
        return Patterns(width, parts[0].bits.copy())
    bits = np.concatenate([part.bits for part in parts])
    if all(part.known is None for part in parts):
        return Patterns(width, bits)
    return Patterns(width, bits, np.concatenate([mask_of(part) for part in parts]))


def mask_of(patterns: Patterns) -> Bytes:
    if patterns.known is None:
        return np.broadcast_to(all_known(patterns.width), patterns.bits.shape)
    return patterns.known
