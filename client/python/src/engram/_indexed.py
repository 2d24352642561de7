"""Lets a table of columns be indexed, sliced and iterated like a list of its rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Generic, TypeVar, overload

Row = TypeVar("Row")


class Indexed(ABC, Generic[Row]):
    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def _row(self, index: int, /) -> Row:
        """`index` is in range, and not negative."""

    @overload
    def __getitem__(self, index: int) -> Row: ...

    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...

    def __getitem__(self, index: int | slice) -> Row | list[Row]:
        rows = range(len(self))[index]
        return list(map(self._row, rows)) if isinstance(rows, range) else self._row(rows)

    def __iter__(self) -> Iterator[Row]:
        return map(self._row, range(len(self)))
