"""The containers that the Python client takes a batch in: each is read rightly, or refused."""

import sys
from types import MappingProxyType

import numpy as np
import pandas as pd
import pytest
from harness import ENV
from packaged import WHEEL, engram, run
from test_python import random_bits, text


@pytest.fixture
def create(server):
    with engram.Client(server.address) as client:
        yield lambda bits, **spec: client.create_memory(f"m{bits}", key_bits=bits, **spec)


def stored(memory):
    return [
        (item.id, str(item.key), str(item.value), item.payload, item.tags)
        for items in memory.export()
        for item in items
    ]


@pytest.mark.parametrize("width", [1, 6, 8, 16, 64, 70])
def test_a_data_frame_is_its_rows_and_a_series_its_values(create, width):
    memory = create(width, value_bits=width)
    bits = random_bits(5, width, seed=width)
    texts = [text(row) for row in bits]
    numbers = [int(row, 2) for row in texts]
    packed = np.packbits(bits, axis=1)
    frame = pd.DataFrame(bits, index=[4, 2, 0, 3, 1])
    frames = [frame, frame.add_prefix("bit"), frame * 2.0 - 1, pd.DataFrame(packed)]
    frames += [frame.astype(kind) for kind in (int, np.uint8, "boolean", "Int8", {0: int})]
    series = [pd.Series(texts, dtype=kind) for kind in (object, "string", "category")]
    series += [pd.Series(numbers), pd.Series([row.tobytes() for row in packed])]
    if width <= 64:
        series += [pd.Series(numbers, dtype="uint64").astype(kind) for kind in ("uint64", "UInt64")]
    frames += [column.to_frame("hash") for column in series]
    ids = memory.store_many(texts, texts).ids.tolist()
    for form in [*frames, *series, pd.Series(list(bits)), pd.Index(texts)]:
        assert memory.store_many(form, form).ids.tolist() == ids
        assert list(map(str, memory.recall_many(form).outputs)) == texts
        assert list(map(str, memory.complete_many(values=form).keys)) == texts
    for form in frames[:9]:
        for one in form.iloc[3], form.iloc[3:4]:
            assert str(memory.recall(one).output) == texts[3]
    assert len(memory.recall_many(frame[:0])) == len(memory.recall_many(series[0][:0])) == 0


def test_a_missing_bit_is_unknown_and_a_missing_pattern_is_refused(create):
    memory = create(4, unknown="wildcard")
    rows = [[1, 0, None, 1], [None, 1, 1, 0]]
    frames = [pd.DataFrame(rows).astype(kind) for kind in (float, "Int64", "boolean", object)]
    for form in [rows, *frames]:
        memory.store_many(form, ids=["a", "b"])
        assert [item[1] for item in stored(memory)] == ["10?1", "?110"]
    assert memory.store(frames[2].iloc[0], id="a").fate == "unchanged"
    for column in pd.Series(["1010", None], dtype="string"), pd.Series(["1010", np.nan]):
        with pytest.raises(TypeError, match=r"keys\[1\]: .* not NoneType"):
            memory.store_many(column)
    # One gap turns a column of integers into floats, which cannot hold a hash.
    with pytest.raises(engram.InvalidArgumentError, match="float64"):
        memory.store_many(pd.Series([5, None, 6]))
    assert memory.info().items == 2


def test_ids_payloads_and_tags_come_from_columns_and_never_from_labels(create):
    memory = create(4)
    frame = pd.DataFrame(
        {"key": ["0011", "1100"], "id": ["a", "b"], "payload": [b"x\0", b""], "tag": ["p", "q"]},
        index=[1, 0],
    )
    memory.store("1111", id="id")
    expected = [("a", "0011", "None", b"x\0", ("p",)), ("b", "1100", "None", b"", ("q",))]
    for pick, tags in [(str, frame["tag"].str.split()), (lambda name: [name], frame[["tag"]])]:
        keys, ids, payloads = (frame[pick(name)] for name in ("key", "id", "payload"))
        memory.store_many(keys, ids=ids, payloads=payloads, tags=tags)
        assert stored(memory)[1:] == expected
        assert memory.recall("0011", tags=frame["tag"][1:]).matches[0].item.id == "b"
        assert [item.id for item in memory.get_many(ids)] == ["a", "b"]
        assert memory.delete_many(ids).tolist() == [True, True]
    for call in memory.get_many, memory.delete_many:
        for ids in frame, np.array("id"):
            with pytest.raises(TypeError, match="ids"):
                call(ids)
    with pytest.raises(TypeError, match="tags"):
        memory.recall("0011", tags=frame)
    assert [item[0] for item in stored(memory)] == ["id"]


def test_a_mapping_is_ids_to_patterns_and_others_are_read_by_id(create):
    memory = create(4, value_bits=2)
    # These ids would do as keys too.
    keys, values = {"0001": "1100", "0010": 3}, {"0010": "01", "unused": "11", "0001": "10"}
    details = {"payloads": {"0010": b"2", "0001": b"1"}, "tags": {"0010": ["t"], "0001": []}}
    expected = [("0001", "1100", "10", b"1", ()), ("0010", "0011", "01", b"2", ("t",))]
    for given, ids in (keys, None), (MappingProxyType(keys), None), (keys.values(), keys.keys()):
        memory.store_many(given, values, ids=ids, **details)
        assert stored(memory) == expected
        assert memory.recall_many(keys).best_ids.tolist() == list(keys)
        assert memory.complete_many(keys, values).best_distances.tolist() == [0, 0]
        assert memory.delete_many(keys).all()

    for call, reason in [
        (lambda: memory.store_many(keys, values, ids=["a", "b"]), "ids already"),
        (lambda: memory.store_many([1, 2], values), "has no ids"),
        (lambda: memory.complete_many([1, 2], values), "has no ids"),
        (lambda: memory.store_many({1: 1, 2: 2}, [1, 2]), "ids: each must be a str"),
        (lambda: memory.store(1, 1, tags={"colour": "red"}), "not a mapping"),
        (lambda: memory.recall(1, tags={"spam": False}), "not a mapping"),
        (lambda: memory.store(keys, 1), "not dict"),
    ]:
        with pytest.raises(TypeError, match=reason):
            call()
    with pytest.raises(engram.InvalidArgumentError, match=r"values\[1\].*lacks the id '0010'"):
        memory.store_many(keys, {"0001": "10"})
    with pytest.raises(engram.InvalidArgumentError, match="value"):
        memory.store_many({"1100": "0011"})
    assert stored(memory) == []


def test_a_set_is_refused_only_where_its_order_would_matter(create):
    memory, pairs = create(8), create(4, value_bits=4)
    for call in [
        lambda: memory.store_many({3, 5}, ids=["a", "b"]),
        lambda: memory.store_many([3, 5], ids=frozenset("ab")),
        lambda: memory.store_many([3, 5], payloads={b"a", b"b"}),
        lambda: memory.store_many([3, 5], tags={("a",), ("b",)}),
        lambda: pairs.store_many([3, 5], {3, 5}),
        lambda: pairs.complete_many({3, 5}, [3, 5]),
    ]:
        with pytest.raises(TypeError, match="a set has no order"):
            call()
    assert stored(memory) == stored(pairs) == []
    ids = set(memory.store_many({3, 5}).ids)
    assert set(memory.recall_many({3, 5}).best_ids) == ids
    assert memory.delete_many(ids).tolist() == [True, True]


def test_a_batch_that_would_do_as_one_pattern_is_refused(create):
    memory = create(64, value_bits=64)
    bits = random_bits(64).astype(np.int64)
    picture, packed = bits.astype(np.uint8).reshape(8, 8), np.packbits(bits)
    forms = [bits, bits.tolist(), tuple(bits), bits * 2 - 1, bits.astype(bool).tolist()]
    forms += [pd.Series(bits), pd.DataFrame(bits), picture, list(picture), pd.Series(packed)]
    for form in forms:
        for call in [
            lambda batch: memory.store_many(batch, batch),
            memory.recall_many,
            memory.complete_many,
            lambda batch: memory.complete_many(values=batch),
        ]:
            with pytest.raises(engram.InvalidArgumentError, match="could be one pattern"):
                call(form)
    with pytest.raises(engram.InvalidArgumentError, match="could be one pattern"):
        memory.recall_many(iter(bits.tolist()))
    with pytest.raises(engram.InvalidArgumentError, match=r"cues\[0\]: got bool"):
        memory.recall_many([True, False, True])
    with pytest.raises(TypeError, match="not one memoryview"):
        memory.recall_many(memoryview(packed.tobytes() * 2))
    assert stored(memory) == []

    # Each way of saying which it is.
    for form in forms:
        assert memory.store_many([form], [0], ids=["one"]).ids.tolist() == ["one"]
        assert str(memory.get("one").key) == text(bits)
    assert len(memory.recall_many(map(hex, bits))) == 64
    assert len(memory.recall_many(engram.Patterns(64, picture))) == 8
    assert len(memory.store_many(bits, bits, ids=map(str, range(64)))) == 64
    assert len(memory.store_many(range(64), bits)) == 64
    assert [int(item.value) for item in memory.get_many(map(str, range(64)))] == bits.tolist()


def test_the_client_works_without_pandas(server):
    script = f"""
import sys
sys.modules["pandas"] = None
import engram
memory = engram.Client("{server.address}").create_memory("m", key_bits=2)
print(memory.store_many({{"a": [1, 0]}}).ids, memory.recall([1, None]).found)
"""
    assert run(sys.executable, "-c", script, env=ENV | {"PYTHONPATH": str(WHEEL)}) == "['a'] True\n"


def test_what_could_be_paired_or_split_in_two_ways_is_refused(create):
    memory = create(64)
    keys = {"a": "0" * 16, "b": "f" * 16}
    with pytest.raises(TypeError, match="by position or by index"):
        memory.store_many(keys, tags=pd.Series({"b": ["spam"], "a": []}))
    with pytest.raises(TypeError, match="ids: expected a list"):
        memory.store_many(list(keys.values()), ids={key: id for id, key in keys.items()})
    for bits in np.array([0, 1] * 64), [0, 1] * 64, pd.DataFrame({"bit": [0, 1] * 64}):
        with pytest.raises(engram.InvalidArgumentError, match="several in a row"):
            memory.store_many(bits)
    assert not stored(memory)
