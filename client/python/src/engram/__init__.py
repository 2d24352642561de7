"""The client for Engram, a networked content-addressable memory.

with engram.Client("127.0.0.1:7411") as client:
    memory = client.create_memory("m", key_bits=8)
    memory.store("10110010", id="a")
    memory.recall("1011?011").matches[0].item.id
"""

from engram._client import Client
from engram._errors import (
    AlreadyExistsError,
    DataLossError,
    DeadlineExceededError,
    EngramError,
    InternalError,
    InvalidArgumentError,
    NotFoundError,
    PermissionDeniedError,
    ResourceExhaustedError,
    UnauthenticatedError,
    UnavailableError,
    UnimplementedError,
)
from engram._items import Item, Items, Receipt, Receipts
from engram._memory import Memory
from engram._pairs import Groups, Pair, Pairs
from engram._patterns import Pattern, PatternLike, Patterns, PatternsLike
from engram._results import Match, Result, Results, Step
from engram._types import (
    CompleteOptions,
    Fate,
    Load,
    Measure,
    MemoryInfo,
    MemorySpec,
    Model,
    PairOptions,
    RecallOptions,
    ServerInfo,
    Verdict,
)
from engram._version import VERSION

__version__ = VERSION
__all__ = [
    "AlreadyExistsError",
    "Client",
    "CompleteOptions",
    "DataLossError",
    "DeadlineExceededError",
    "EngramError",
    "Fate",
    "Groups",
    "InternalError",
    "InvalidArgumentError",
    "Item",
    "Items",
    "Load",
    "Match",
    "Measure",
    "Memory",
    "MemoryInfo",
    "MemorySpec",
    "Model",
    "NotFoundError",
    "Pair",
    "PairOptions",
    "Pairs",
    "Pattern",
    "PatternLike",
    "Patterns",
    "PatternsLike",
    "PermissionDeniedError",
    "RecallOptions",
    "Receipt",
    "Receipts",
    "ResourceExhaustedError",
    "Result",
    "Results",
    "ServerInfo",
    "Step",
    "UnauthenticatedError",
    "UnavailableError",
    "UnimplementedError",
    "Verdict",
]
