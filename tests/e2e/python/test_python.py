"""The Python client's calls and conversions, against a real server and plain NumPy."""

import pickle

import numpy as np
import pytest
from packaged import engram


@pytest.fixture
def client(server):
    with engram.Client(server.address) as connected:
        yield connected


def random_bits(*shape, seed=0):
    return np.random.default_rng(seed).random(shape) < 0.5


def text(bits):
    return "".join("01"[int(bit)] for bit in bits)


def test_memories(client):
    memory = client.create_memory("m", key_bits=9, value_bits=3, model="hebb", radius=0)
    assert memory.spec == client.memory("m").spec
    assert (memory.spec.model, memory.spec.radius, memory.spec.unknown) == ("hebb", 0, None)
    memory.store(5, 1)
    info = memory.info(measure=True)
    assert (info.items, info.revision, info.load.recalled) == (1, 1, 1)
    assert [info.spec for info in client.list_memories(allow_stale=True)] == [memory.spec]
    with pytest.raises(engram.AlreadyExistsError):
        client.create_memory("m", key_bits=1)
    client.drop_memory("m")
    with pytest.raises(engram.NotFoundError):
        memory.recall(5)
    assert client.is_serving()
    assert client.server_info().version == engram.__version__


def test_every_form_of_a_pattern_is_the_same_item(client):
    for width in (1, 6, 8, 16, 64, 70):
        memory = client.create_memory(f"m{width}", key_bits=width)
        bits = random_bits(5, width, seed=width)
        bits[0], bits[1] = True, False
        texts = [text(row) for row in bits]
        numbers = [int(row, 2) for row in texts]
        packed = np.packbits(bits, axis=1)
        forms = [bits, bits.astype(np.uint8), np.asfortranarray(bits * 2.0 - 1), bits.tolist()]
        forms += [bits[:, None, :], packed, [row.tobytes() for row in packed], np.array(texts)]
        forms += [numbers, [n - (n >> width - 1 << width) for n in numbers], map(hex, numbers)]
        forms += [engram.Patterns(width, packed), [texts[0], numbers[1], *bits[2:]]]
        if width % 8 == 0:
            integers = np.array(numbers, f"u{width // 8}")
            forms += [integers, integers.view(f"i{width // 8}"), integers.astype(f">u{width // 8}")]
        ids = memory.store_many(texts).ids.tolist()
        for form in forms:
            receipts = memory.store_many(form)
            assert (receipts.ids.tolist(), set(receipts.fates)) == (ids, {"unchanged"})
        key = memory.recall(bits[2]).output
        assert (str(key), int(key), bytes(key)) == (texts[2], numbers[2], packed[2].tobytes())
        assert int(key.hex(), 16) == numbers[2] and text(key.to_array()) == texts[2]
        assert memory.store(key).id == ids[2]


def test_unknown_bits_go_both_ways(client):
    memory = client.create_memory("m", key_bits=4, unknown="wildcard")
    masked = np.ma.array([1, 0, 7, 1], mask=[0, 0, 1, 0])
    forms = ["10?1", masked, np.array([1, -1, np.nan, 1]), engram.Pattern(4, b"\x90", b"\xd0")]
    assert len({memory.store(form).id for form in forms}) == 1
    memory.store("0000")
    (items,) = memory.export()
    assert [str(item.key) for item in items] == ["10?1", "0000"]
    assert items.keys.to_array().tolist() == [[True, False, None, True], [False] * 4]
    assert set(memory.store_many(items.keys.to_array()).fates) == {"unchanged"}
    with pytest.raises(engram.InvalidArgumentError, match="unknown bits"):
        int(items[0].key)


def test_bad_input_is_refused_and_nothing_is_stored(client):
    memory = client.create_memory("m", key_bits=12)
    two = [1, 2]
    for keys, fields, position, reason in [
        (np.zeros((2, 13), bool), {}, None, r"shape \(2, 13\)"),
        (np.zeros(11, np.uint8), {}, None, r"shape \(11,\)"),
        (np.zeros(12, np.uint8), {}, None, "could be one pattern"),
        (np.array([[0] * 12, [2] * 12]), {}, 1, "neither 0 nor 1"),
        (np.array([[-1] * 12, [0] * 12]), {}, 1, "neither -1 nor 1"),
        (np.array([[0, 0], [0, 1]], np.uint8), {}, 1, "padding"),
        ([0, 4096], {}, 1, "does not fit"),
        ([-2049], {}, 0, "does not fit"),
        ([b"\0\0", b"\0"], {}, 1, "has 1 bytes"),
        (["0" * 12, "items[0]"], {}, 1, r'items\[1\].*"items\[0\]"'),
        (two, {"values": two}, None, "auto-associative"),
        (two, {"ids": ["a"]}, None, "has 1 entries"),
        (two, {"ids": ["a", "é" * 128]}, 1, "255 bytes"),
        (two, {"ids": ["a", "\udc80"]}, 1, "UTF-8"),
        (two, {"ids": ["a", "a"]}, 1, "id"),
        (two, {"tags": [[], [""]]}, 1, "tags"),
        (two, {"payloads": [b"", bytes(2**20 + 1)]}, 1, "1048576 bytes"),
        (two, {"unless_within": -1}, None, "unless_within"),
    ]:
        with pytest.raises(engram.InvalidArgumentError, match=reason) as caught:
            memory.store_many(keys, **fields)
        error = pickle.loads(pickle.dumps(caught.value))
        assert (error.position, error.acknowledged, error.in_doubt) == (position, 0, 0), reason
    for call in [
        lambda: memory.store_many("0" * 12),
        lambda: memory.store(1, tags="red"),
        lambda: memory.store(1, payload="text"),
        lambda: memory.store_many(two, ids=two),
        lambda: memory.delete_many("ab"),
        lambda: memory.recall(1, radus=1),
    ]:
        with pytest.raises(TypeError):
            call()
    for options in ({"tie": "odd"}, {"top": 0}, {"radius": -1}, {"clamp": True}):
        with pytest.raises(engram.InvalidArgumentError, match=next(iter(options))):
            memory.recall(1, **options)
    assert memory.info().items == 0


def test_a_batch_agrees_with_brute_force(client):
    memory = client.create_memory("m", key_bits=20, value_bits=5)
    keys, values, cues = random_bits(300, 20), random_bits(300, 5, seed=1), random_bits(3000, 20)
    memory.store_many(keys, values, ids=map(str, range(300)))
    results = memory.recall_many(cues, radius=3, allow_stale=True)
    distances = (cues[:, None] != keys).sum(axis=2)
    assert set(results.verdicts) == {"match", "no_match", "ambiguous"}
    assert np.array_equal(results.best_distances, np.where((d := distances.min(1)) <= 3, d, -1))
    outputs, best_ids = results.outputs.to_array(), results.best_ids
    for cue, (row, result) in enumerate(zip(distances, results, strict=True)):
        near = sorted(np.flatnonzero(row <= 3), key=row.__getitem__)
        assert [(int(m.item.id), m.distance) for m in result.matches] == [(i, row[i]) for i in near]
        assert best_ids[cue] == (str(near[0]) if near else None)
        if result.verdict == "match":
            assert outputs[cue].tolist() == values[near[0]].tolist()
        if not near:
            assert result.output is None and outputs[cue].mask.all()
    assert len(memory.recall_many([])) == len(memory.store_many(np.empty((0, 20)), [])) == 0


@pytest.mark.parametrize(("of_memory", "of_call"), [(None, None), (1, None), (None, 1), (3, 0)])
def test_found_is_whether_an_item_is_near_enough_however_many_tie(client, of_memory, of_call):
    memory = client.create_memory("m", key_bits=8, radius=of_memory)
    assert not memory.recall(0)
    keys = [0b00000000, 0b00000000, 0b11110000, 0b11110011]
    memory.store_many(keys, ids=["banned", "banned again", "a", "b"])
    radius = (of_memory or 0) if of_call is None else of_call
    expected = [min((cue ^ key).bit_count() for key in keys) <= radius for cue in range(256)]
    for ask in memory.recall_many, memory.complete_many:
        results = ask(range(256), radius=of_call)
        assert results.found.tolist() == [r.found for r in results] == expected
        assert list(map(bool, results)) == expected
        with pytest.raises(TypeError, match=r"found.any\(\)"):
            bool(results)
    twice = memory.recall(0, radius=of_call)
    assert twice.verdict == "ambiguous" and twice.found is True


def test_a_spurious_output_is_not_found(client):
    memory = client.create_memory("m", key_bits=8, model="hebb", radius=8)
    memory.store("11110000")
    results = memory.recall_many(["11110001", "00001111"])
    assert results.verdicts.tolist() == ["match", "spurious"]
    assert results.found.tolist() == [True, False]


def test_complete_and_the_view_inside_a_network(client):
    memory = client.create_memory("m", key_bits=64, value_bits=32, model="hebb")
    keys, values = random_bits(3, 64), random_bits(3, 32, seed=1)
    assert memory.store_many(keys, values).load.load == 3 / 64
    weights = (keys * 2 - 1).T @ (values * 2 - 1)
    assert np.array_equal(memory.weights(), weights)
    assert np.array_equal(memory.complete_many(values=values).keys.to_array(), keys)
    result = memory.complete("?" * 8 + text(keys[1, 8:]), values[1], max_steps=9)
    assert (str(result.key), str(result.value)) == (text(keys[1]), text(values[1]))
    assert (result.stop, result.output) == ("stable", None)
    for key, result in zip(keys, memory.recall_many(keys, explain=True), strict=True):
        (step,) = result.trace
        assert step.layer == "value" and np.array_equal(step.net_inputs, (key * 2 - 1) @ weights)
    with pytest.raises(engram.InvalidArgumentError, match="as many"):
        memory.complete_many(keys, values[:2])


def test_items_keep_their_details(client):
    memory = client.create_memory("m", key_bits=8, value_bits=2)
    memory.store("00001111", 2, id="é", payload=b"\0\xff", tags={"b", "a"})
    memory.store_many([240, 3], [1, 0], ids=["x", "y"], tags=[[], ["a"]])
    key, value = engram.Pattern(8, b"\x0f"), engram.Pattern(2, b"\x80")
    assert memory.get_many(["z", "é"]) == [
        None,
        engram.Item("é", key, value, b"\0\xff", ("a", "b")),
    ]
    assert memory.recall(240, tags=["a"]).matches[0].item.id == "y"
    assert memory.store(241, 0, id="w", unless_within=1) == engram.Receipt("w", "skipped", "x")
    assert (memory.delete("x"), memory.delete("x"), memory.get("x")) == (True, False, None)


def test_replies_past_the_size_of_a_message_are_whole(client):
    memory = client.create_memory("m", key_bits=8)
    ids, payloads = list(map(str, range(40))), [bytes([i]) * 2**20 for i in range(40)]
    memory.store_many(range(40), ids=ids, payloads=payloads)
    assert [item.payload for item in memory.get_many(ids)] == payloads
    assert [payload for items in memory.export() for payload in items.payloads] == payloads
    for result in [memory.recall(0, top=9), *memory.recall_many([0, 0], top=9)]:
        nearest = sorted(range(40), key=int.bit_count)[:9]
        assert [match.item.payload for match in result.matches] == [payloads[i] for i in nearest]
        assert int(result.output) == 0


def test_a_batch_past_the_size_of_a_request(client):
    memory = client.create_memory("m", key_bits=32)
    keys = np.arange(70_000, dtype=np.uint32)
    ids = [f"{i:0200}" for i in range(70_000)]
    with pytest.raises(engram.InvalidArgumentError, match=r"items\[69999\].*items\[0\]"):
        memory.store_many(keys, ids=[*ids[:-1], ids[0]])
    assert memory.info().items == 0
    with pytest.raises(engram.InvalidArgumentError, match=r"items\[39999\]") as caught:
        memory.store_many([*map(hex, range(39_999)), "bad"], ids=ids[:40_000])
    assert 0 < caught.value.acknowledged == memory.info().items
    assert memory.store_many(keys, ids=ids).ids.tolist() == ids
    assert memory.recall_many(keys).best_ids.tolist() == ids
    with pytest.raises(engram.InvalidArgumentError, match=r"cues\[999\]"):
        memory.recall_many(["0x0"] * 999 + ["bad"])
    assert memory.delete_many([*ids, "absent"]).tolist() == [True] * 70_000 + [False]
