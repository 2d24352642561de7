"""Turns the keyword arguments of a query into its options."""

from collections.abc import Mapping
from typing import Any

from engram import _containers, _wire


def message(given: Mapping[str, Any], allowed: Any) -> _wire.Message:
    """`allowed` is the TypedDict that lists the options of the call."""
    for name in given.keys() - allowed.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {name!r}")
    fields = dict(given)
    if "tags" in given:
        fields["tags"] = _containers.tags_of(given["tags"], "tags")
    for name, value in given.items():
        if enum := _wire.enum_of("QueryOptions", name):
            fields[name] = _wire.number(enum, value)
    return _wire.make("QueryOptions", **fields)
