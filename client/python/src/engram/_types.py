"""The plain values that calls take and return. resources.proto says what their fields mean."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any, Literal, TypedDict

from engram._wire import Message, word

Model = Literal["exact", "hebb", "delta", "willshaw"]
Coding = Literal["bipolar", "binary"]
Unknown = Literal["wildcard", "missing"]
Measure = Literal["hamming", "jaccard", "tanimoto", "dice", "containment"]
"""Tanimoto is another name for Jaccard, which is what a server gives back."""
Prefer = Literal["specific", "oldest"]
Fate = Literal["created", "replaced", "unchanged", "skipped"]
Verdict = Literal["spurious", "no_match", "ambiguous", "match", "nearest"]
Stop = Literal["stable", "cycle", "step_limit"]


class PairOptions(TypedDict, total=False):
    """Which items match each other. An option that the memory lacks is refused."""

    radius: int | None
    measure: Measure | None
    threshold: float | None
    shifts: int | None
    tags: Iterable[str]
    allow_stale: bool


class RecallOptions(PairOptions, total=False):
    top: int | None
    variants: int | None
    tie: Literal["low", "high", "unknown", "keep"] | None
    diagonal: float | None
    explain: bool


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
    measure: Measure | None = None
    threshold: float | None = None
    prefer: Prefer | None = None
    shifts: int | None = None
    ring: int | None = None
    step: int | None = None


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


def _read_spec(spec: Message) -> MemorySpec:
    settings: dict[str, Any] = {field.name: None for field in fields(MemorySpec)}
    settings |= {"name": spec.name, "key_bits": spec.key_bits, "value_bits": spec.value_bits}
    for field, value in spec.ListFields():
        settings[field.name] = word(field.enum_type.name, value) if field.enum_type else value
    return MemorySpec(**settings)


def read_info(memory: Message) -> MemoryInfo:
    return MemoryInfo(
        _read_spec(memory.spec),
        memory.items,
        memory.revision,
        memory.ram_bytes,
        read_load(memory),
        memory.unloaded,
    )
