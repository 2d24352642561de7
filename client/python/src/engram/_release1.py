"""Finds what a server of release 1 would ignore in a request.

Later servers refuse a field that they do not know. They also answer each method under a second
name, such as StrictRecall, which release 1 lacks. So a request that is sent to that name is
honoured whole or refused, whichever server it reaches.
"""

import math
from functools import cache
from typing import Any

from engram._wire import Message

STRICT_PREFIX = "Strict"

# The last field number of each message in the requests of release 1. This never changes. Any other
# request is that of a later method, which release 1 refuses as a whole.
_LAST_FIELDS = {
    "BackupRequest": 1,
    "CompleteRequest": 7,
    "CreateMemoryRequest": 1,
    "DeleteItemsRequest": 2,
    "DropMemoryRequest": 1,
    "ExportItemsRequest": 3,
    "GetItemsRequest": 4,
    "GetMemoryRequest": 3,
    "GetServerRequest": 0,
    "Item": 5,
    "ListItemsRequest": 5,
    "ListMemoriesRequest": 3,
    "MemorySpec": 7,
    "PackedItems": 5,
    "PackedPatterns": 3,
    "Pattern": 4,
    "QueryOptions": 10,
    "RecallRequest": 5,
    "StoreRequest": 4,
    "StreamWeightsRequest": 2,
    "Tags": 1,
}


def _is_new(field: Any) -> bool:
    return bool(field.number > _LAST_FIELDS.get(field.containing_type.name, math.inf))


@cache
def _may_be_new(field: Any) -> bool:
    """Whether a field is new, or holds messages that can have a new one."""
    inner = field.message_type.fields if field.message_type else ()
    return _is_new(field) or any(map(_may_be_new, inner))


def new_field(request: Message) -> str | None:
    """The name of a field that is set, at any depth, and that release 1 lacks."""
    if request.DESCRIPTOR.name not in _LAST_FIELDS:
        return None
    for field, value in request.ListFields():
        if not _may_be_new(field):
            continue
        if _is_new(field):
            return str(field.name)
        for part in [value] if hasattr(value, "ListFields") else value:
            if name := new_field(part):
                return name
    return None
