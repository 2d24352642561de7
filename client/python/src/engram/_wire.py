"""The messages of engram.proto, made from the descriptors that setup.py compiles."""

from functools import cache
from importlib import resources
from typing import Any, TypeAlias

import numpy as np
from google.protobuf import descriptor_pb2, message_factory
from numpy.typing import NDArray

from engram._errors import invalid_field

Message: TypeAlias = Any

# As in proto/common/engram/limits.h.
MAX_BATCH = 65536
MAX_ID_BYTES = 255
MAX_PAYLOAD_BYTES = 1 << 20
MAX_TAGS = 64
MAX_TAG_BYTES = 255
MAX_VARIANTS = 1024
MAX_REPLY_BYTES = (4 << 20) - 4096
HASH_ID_BYTES = 32

# They get a pool of their own, so a program may also import stubs that it has generated.
_CLASSES = message_factory.GetMessages(
    descriptor_pb2.FileDescriptorSet.FromString(
        resources.files("engram").joinpath("api.binpb").read_bytes()
    ).file
)
_POOL = _CLASSES["engram.v1.Item"].DESCRIPTOR.file.pool
SERVICE = _POOL.FindServiceByName("engram.v1.EngramService")


def make(kind: str, /, **fields: object) -> Message:
    """A message. Fields that are None are left out."""
    try:
        return _CLASSES[f"engram.v1.{kind}"](**fields)
    except (TypeError, ValueError, OverflowError) as error:
        if len(fields) > 1:  # Protocol Buffers does not say which
            for field, value in fields.items():
                make(kind, **{field: value})
        raise _refusal(kind, *next(iter(fields.items())), error) from None


def _refusal(kind: str, name: str, value: object, error: Exception) -> Exception:
    """Says why Protocol Buffers would not put a value in a field."""
    field = _CLASSES[f"engram.v1.{kind}"].DESCRIPTOR.fields_by_name[name]
    whole = field.type in (field.TYPE_UINT32, field.TYPE_UINT64)
    if whole or field.type == field.TYPE_DOUBLE:
        if isinstance(value, int | np.integer) and not isinstance(value, bool):
            fault = "but may not be negative" if value < 0 else "which is too large"
            return invalid_field(name, f"is {value}, {fault}")
        wanted = "an integer" if whole else "a number"
        return TypeError(f"{name}: expected {wanted}, not {type(value).__name__}")
    if isinstance(error, TypeError):
        return TypeError(f"{name}: {error}")
    return invalid_field(name, str(error))


@cache
def parser(method: str) -> Any:
    return _CLASSES[SERVICE.methods_by_name[method].output_type.full_name].FromString


def _choices(enum: str) -> list[str]:
    values = _POOL.FindEnumTypeByName(f"engram.v1.{enum}").values
    return [value.name[len(enum) + 1 :].lower() for value in list(values)[1:]]


@cache
def words(enum: str) -> NDArray[Any]:
    """The word for each number of an enum that fits a byte, such as "no_match".

    Zero has an empty one, and a number that only a newer server knows has "unspecified".
    """
    known = ["", *_choices(enum)]
    return np.array(known + ["unspecified"] * (256 - len(known)))


def word(enum: str, number: int) -> Any:
    return str(words(enum)[min(number, 255)]) or None


def enum_of(message: str, field: str) -> str | None:
    """The name of the enum that a field holds, if it holds one."""
    enum = _CLASSES[f"engram.v1.{message}"].DESCRIPTOR.fields_by_name[field].enum_type
    return None if enum is None else str(enum.name)


def number(enum: str, text: object) -> int:
    if text is None:
        return 0
    known = {choice: at for at, choice in enumerate(_choices(enum), 1)}
    if enum == "Measure":
        known["tanimoto"] = known["jaccard"]
    if not isinstance(text, str) or text not in known:
        raise invalid_field(enum.lower(), f"{text!r} is not one of {', '.join(known)}")
    return known[text]


def numbers(column: Any, dtype: Any) -> NDArray[Any]:
    """A repeated field as an array. A slice is much the quickest way out of one."""
    return np.array(column[:], dtype)


PACKED = number("Form", "packed")
