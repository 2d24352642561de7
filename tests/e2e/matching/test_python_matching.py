"""What the Python client adds to matching: columns, and arrays of variants."""

from functools import partial

import numpy as np
import pytest
from packaged import engram


@pytest.fixture
def client(server):
    with engram.Client(server.address) as connected:
        yield connected


def test_scores_shifts_and_variants_come_as_columns(client):
    memory = client.create_memory("m", key_bits=8, measure="tanimoto", threshold=0.5, shifts=1)
    assert (memory.spec.measure, memory.spec.threshold, memory.spec.ring) == ("jaccard", 0.5, None)
    memory.store_many({"a": "11100000", "b": "01100000"})
    results = memory.recall_many(["00000000", "01110000", "00000000", "00001000"], variants=2)
    assert results.offsets.tolist() == [0, 2, 2]
    assert results.scores.tolist() == [1, 2 / 3]
    assert (results.shifts.tolist(), results.variants.tolist()) == ([-1, 0], [1, 1])
    assert results.best_scores[0] == 1 and np.isnan(results.best_scores[1])
    assert (results.best_shifts.tolist(), results.best_variants.tolist()) == ([-1, 0], [1, -1])
    pairs = memory.pairs()
    assert [c.tolist() for c in (pairs.a, pairs.b, pairs.scores)] == [["a"], ["b"], [2 / 3]]
    assert memory.groups().sizes.tolist() == [2]

    plain = memory.recall_many(["11100000"], measure="hamming", shifts=0)
    assert len(plain.scores) == len(plain.shifts) == len(plain.variants) == 0
    assert np.isnan(plain.best_scores).all()
    assert len(memory.pairs(threshold=1)) == len(memory.groups(threshold=1)) == 0
    with pytest.raises(TypeError, match="top"):
        memory.pairs(top=1)


def test_a_tie_is_found_by_its_score_and_not_by_its_distance(client):
    memory = client.create_memory("m", key_bits=4, measure="containment")
    memory.store_many(["1110", "1101"])
    results = memory.recall_many(["1100", "0011"])
    assert results.verdicts.tolist() == ["ambiguous"] * 2
    assert results.found.tolist() == [True, False]
    assert memory.recall("0011", threshold=0.5).found


@pytest.mark.parametrize("variants", [3, 8])
def test_an_array_with_one_more_axis_holds_variants(client, variants):
    draw = np.random.default_rng(0)
    keys = draw.random((2000, 64)) < 0.5
    memory = client.create_memory("m", key_bits=64, radius=0)
    memory.store_many(keys, ids=map(str, range(len(keys))))
    cues = draw.random((len(keys), variants, 64)) < 0.5
    right = draw.integers(variants, size=len(keys))
    cues[np.arange(len(keys)), right] = keys
    masked = np.ma.MaskedArray(cues, np.broadcast_to(np.arange(64) < 4, cues.shape))
    for form in cues, np.packbits(cues, axis=2), cues.reshape(-1, variants, 8, 8), masked:
        results = memory.recall_many(form)
        assert results.best_ids.tolist() == list(map(str, range(len(keys))))
        assert results.best_variants.tolist() == right.tolist()
    assert memory.complete_many(cues).best_variants.tolist() == right.tolist()
    for call in memory.recall, memory.complete:
        assert call(cues[5], variants=variants).matches[0].variant == right[5]
    with pytest.raises(engram.InvalidArgumentError, match="variants: is 2, but cues has"):
        memory.recall_many(cues, variants=2)
    with pytest.raises(engram.InvalidArgumentError, match="variants: is 2, but the cue has"):
        memory.recall(cues[5], variants=2)


def test_pictures_are_still_pictures(client):
    memory = client.create_memory("m", key_bits=64)
    pictures = np.eye(8, dtype=np.uint8)[None]
    memory.store_many(pictures, ids=["diagonal"])
    assert memory.recall_many(pictures)[0].matches[0].variant is None
    assert memory.recall_many(pictures, variants=8)[0].matches[0].variant is not None
    for one in pictures[0].ravel(), [pictures[0].ravel()], "8040201008040201":
        assert memory.recall(one, variants=1).found


def test_the_position_of_a_bad_variant_counts_patterns(client):
    memory = client.create_memory("m", key_bits=8)
    with pytest.raises(engram.InvalidArgumentError, match=r"cues\[1000\]") as caught:
        memory.recall_many(["f0"] * 1000 + ["zz", "f0"], variants=3)
    assert caught.value.position == 1000


def test_variants_come_in_any_container(client):
    numbers = np.random.default_rng(0).integers(2**64, size=(3, 8), dtype=np.uint64)
    packed = numbers.astype(">u8").view(np.uint8).reshape(3, 8, 8)
    bits = np.unpackbits(packed, axis=2)
    memory = client.create_memory("m", key_bits=64, radius=0)
    memory.store_many(numbers[[0, 1, 2], [5, 0, 7]])
    texts = [[f"{number:016x}" for number in row] for row in numbers.tolist()]
    plain = [list(bits), list(packed), bits.tolist(), texts, np.array(texts)]
    plain += [dict(zip("xyz", bits, strict=True)), [engram.Patterns(64, rows) for rows in packed]]
    for form in plain:
        assert memory.recall_many(form).best_variants.tolist() == [5, 0, 7]
    for form in (
        *plain,
        iter(bits),
        numbers,
        numbers.view(np.int64),
        list(numbers),
        numbers.tolist(),
    ):
        assert memory.recall_many(form, variants=8).best_variants.tolist() == [5, 0, 7]
    for cue in numbers[0], iter(texts[0]), bits[0].reshape(8, 8, 8):
        assert memory.recall(cue, variants=8).matches[0].variant == 5
    for form, variants, reason in (
        (numbers, None, "give variants=8"),
        (numbers, 4, "is 4, but cues has 8 for each cue"),
        ([bits[0], bits[1, :7]], None, r"cues\[1\]: .* as the first, 8, not 7"),
        ([bits[0, :, :60]], None, r"shape \(8, 60\)"),
        (texts[0][:1], 2, "the 1 pattern given"),
    ):
        with pytest.raises(engram.InvalidArgumentError, match=reason):
            memory.recall_many(form, variants=variants)


def test_a_bad_argument_is_named(client):
    memory = client.create_memory("m", key_bits=8, measure="dice")
    invalid = engram.InvalidArgumentError
    for name, value, kind, reason in (
        ("shifts", -1, invalid, "is -1, but may not be negative"),
        ("shifts", 2**32, invalid, "too large"),
        ("shifts", 2**70, invalid, "too large"),
        ("shifts", "1", TypeError, "expected an integer, not str"),
        ("threshold", "0.7", TypeError, "expected a number, not str"),
        ("measure", "cosine", invalid, "tanimoto"),
    ):
        for call in (
            partial(memory.recall, "f0"),
            memory.pairs,
            partial(client.create_memory, "other", key_bits=8),
        ):
            with pytest.raises(kind, match=f"^{name}: .*{reason}"):
                call(**{name: value})
    with pytest.raises(TypeError, match=r"^unless_similar: "):
        memory.store("f0", unless_similar="1")


def test_every_table_slices_like_a_list(client):
    memory = client.create_memory("m", key_bits=8)
    receipts = memory.store_many(["f0", "f0", "0f", "0f"], ids=list("abcd"))
    (items,) = memory.export()
    assert memory.groups()[0:1] == [["a", "b"]]
    results = memory.recall_many(["f0", "0f"])
    for table in receipts, items, items.keys, results, memory.pairs(), memory.groups():
        assert table[::-1] == list(table)[::-1]
        assert table[-1:9] == [table[-1]]
