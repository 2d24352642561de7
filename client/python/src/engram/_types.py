"""The plain values that calls take and return. resources.proto says what their fields mean."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, TypedDict

from engram._wire import Message, word

Model = Literal["exact", "hebb", "delta", "willshaw"]
Coding = Literal["bipolar", "binary"]
Unknown = Literal["wildcard", "missing"]
Fate = Literal["created", "replaced", "unchanged", "skipped"]
Verdict = Literal["spurious", "no_match", "ambiguous", "match", "nearest"]
Stop = Literal["stable", "cycle", "step_limit"]


class RecallOptions(TypedDict, total=False):
    """An option that the memory's model lacks is refused."""

    top: int | None
    radius: int | None
    tags: Iterable[str]
    tie: Literal["low", "high", "unknown", "keep"] | None
    diagonal: float | None
    explain: bool
    allow_stale: bool


class CompleteOptions(RecallOptions, total=False):
    clamp: bool
    update: Literal["async", "sync"] | None
    max_steps: int | None


@dataclass(frozen=True)
class MemorySpec:
    name: str
    model: Model
    key_bits: int
    value_bits: int
    radius: int | None
    coding: Coding | None
    unknown: Unknown | None


@dataclass(frozen=True)
class Load:
    """How full a network is."""

    load: float
    capacity: float
    sampled: int
    recalled: int
    mended: int | None = None


@dataclass(frozen=True)
class MemoryInfo:
    spec: MemorySpec
    items: int
    revision: int
    ram_bytes: int
    load: Load | None
    unloaded: bool = False


@dataclass(frozen=True)
class ServerInfo:
    version: str
    instruction_set: str
    threads: int


def read_load(holder: Message) -> Load | None:
    if not holder.HasField("load"):
        return None
    load = holder.load
    mended = load.mended if load.HasField("mended") else None
    return Load(load.load, load.capacity, load.sampled, load.recalled, mended)


def read_info(memory: Message) -> MemoryInfo:
    spec = memory.spec
    return MemoryInfo(
        MemorySpec(
            spec.name,
            word("Model", spec.model),
            spec.key_bits,
            spec.value_bits,
            spec.radius if spec.HasField("radius") else None,
            word("Coding", spec.coding),
            word("Unknown", spec.unknown),
        ),
        memory.items,
        memory.revision,
        memory.ram_bytes,
        read_load(memory),
        memory.unloaded,
    )
