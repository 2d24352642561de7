"""What the Python client adds to matching: columns, and arrays of variants."""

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
