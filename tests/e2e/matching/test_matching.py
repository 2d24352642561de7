"""Measures, variants, shifts, priority, pairs and groups through each door, against brute force."""

import random
import subprocess

import naive_matching as naive
import pytest
from doors import DOORS, Refused
from harness import BIN, ENV, Server

BITS = 24


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("matching") / "data") as server:
        yield server


@pytest.fixture(params=DOORS)
def door(request, shared):
    yield request.param(shared)
    for memory in shared.json("list"):
        shared.run("drop", memory["name"], "--yes")


def patterns(count, seed, unknown=0.0):
    """Copies of a few sparse patterns, some turned or damaged, so that there are hits and ties."""
    origins, draw = random.Random(0), random.Random(seed)
    family = ["".join(origins.choices("001", k=BITS)) for _ in range(8)] + ["0" * BITS]
    made = []
    for _ in range(count):
        bits = list(naive.shifted(draw.choice(family), draw.choice([0, 0, 0, 2, -2, 1]), 12))
        for at in draw.sample(range(BITS), draw.choice([0, 0, 1, 2, 5])):
            bits[at] = draw.choice("01")
        made.append("".join("?" if draw.random() < unknown else bit for bit in bits))
    return made


ITEMS = {f"item {i}": key for i, key in enumerate(patterns(40, seed=1))}
CUES = patterns(12, seed=2) + patterns(12, seed=3, unknown=0.2)
# The settings of a memory, and the options of calls on it.
CASES = [
    ({"measure": "jaccard"}, [{}, {"threshold": 0.5}, {"measure": "hamming", "radius": 2}]),
    ({"measure": "dice", "threshold": 0.75}, [{}, {"measure": "containment", "threshold": 1}]),
    ({"shifts": 1, "ring": 12, "step": 2}, [{}, {"radius": 3}, {"shifts": 0, "radius": 1}]),
    ({}, [{"measure": "jaccard", "threshold": 0.6, "shifts": 2}]),
]


@pytest.mark.parametrize(("spec", "calls"), CASES)
def test_answers_are_those_of_brute_force(door, spec, calls):
    door.create(key_bits=BITS, **spec)
    door.store(ITEMS)
    for options in calls:
        for call, more in ("recall", {}), ("recall", {"variants": 3, "top": 4}), ("complete", {}):
            answers = door.ask(call, CUES, **options, **more)
            expected = naive.recall(CUES, ITEMS, spec | options | more)
            if answers[0][1] is None:  # only the libraries say whether a cue was found
                expected = [(verdict, None, matches) for verdict, _, matches in expected]
            assert answers == expected, (call, options, more)
        pairs = naive.pairs(ITEMS, spec | options)
        assert pairs and door.pairs(**options) == pairs, options
        assert door.groups(**options) == naive.groups(ITEMS, spec | options), options


def test_unless_similar_counts_the_items_before_it_and_their_shifts(door):
    spec = {"measure": "jaccard", "shifts": 1}
    door.create(key_bits=BITS, **spec)
    kept, blockers = {}, []
    for id, key in ITEMS.items():
        blocking = naive.matches([key], kept, spec | {"threshold": 0.7})
        blockers.append(blocking[0]["id"] if blocking else "")
        kept |= {} if blocking else {id: key}
    assert 5 < len(kept) < 35
    assert door.store(ITEMS, unless_similar=0.7) == blockers


def test_a_threshold_that_is_exactly_a_quotient_counts(door):
    door.create(key_bits=10, measure="jaccard", threshold=0.7)
    door.store({"ten": "1" * 10})
    answers = door.ask("recall", ["1111111000", "1111110000"])
    assert [matches for *_, matches in answers] == [
        [{"id": "ten", "distance": 3, "score": 0.7}],
        [],
    ]


def test_the_oldest_rule_wins_and_does_not_tie(door):
    door.create(key_bits=4, unknown="wildcard", prefer="oldest", radius=0)
    door.store({"wide": "1???", "narrow": "11??", "other": "?1??"})
    answers = door.ask("recall", ["1100", "0100"], top=1)
    assert [(verdict, first["id"]) for verdict, _, (first,) in answers] == [
        ("match", "wide"),
        ("match", "other"),
    ]


def refusal(call, *arguments, **options):
    with pytest.raises(Refused) as caught:
        call(*arguments, **options)
    return caught.value.args[0]


def test_wrong_settings_are_refused_by_name(door):
    for field, spec in [
        ("threshold", {"threshold": 0.5}),
        ("threshold", {"measure": "dice", "threshold": 1.5}),
        ("threshold", {"measure": "dice", "threshold": -0.1}),
        ("threshold", {"measure": "dice", "threshold": float("nan")}),
        ("radius", {"measure": "dice", "radius": 1}),
        ("measure", {"measure": "dice", "model": "hebb"}),
        ("measure", {"measure": "dice", "unknown": "missing"}),
        ("prefer", {"prefer": "oldest"}),
        ("shifts", {"shifts": 512}),
        ("shifts", {"shifts": 1, "model": "hebb"}),
        ("measure", {"measure": "hamming", "model": "hebb"}),
        ("measure", {"measure": "hamming", "model": "willshaw"}),
        ("threshold", {"threshold": 0.5, "model": "delta"}),
        ("ring", {"shifts": 1, "ring": 5}),
        ("ring", {"ring": 4}),
        ("step", {"shifts": 1, "ring": 4, "step": 5}),
    ]:
        assert refusal(door.create, key_bits=8, **spec) == field, spec


def test_wrong_options_are_refused_by_name(door):
    door.create(key_bits=8)
    door.store({"a": "11110000"})
    for field, options in [
        ("threshold", {"threshold": 0.5}),
        ("threshold", {"measure": "dice", "threshold": 2}),
        ("radius", {"measure": "dice", "radius": 1}),
        ("shifts", {"shifts": 512}),
    ]:
        assert refusal(door.ask, "recall", ["11110000"], **options) == field, options
        assert refusal(door.pairs, **options) == refusal(door.groups, **options) == field, options
    for options in [{"variants": n} for n in (0, 2, 4, 1025)] + [{"variants": 3, "shifts": 200}]:
        assert refusal(door.ask, "recall", ["11110000"] * 3, **options) == "variants", options
    assert refusal(door.store, {"b": "00001111"}, unless_similar=0.5) == "unless_similar"


def test_a_memory_with_scores_refuses_what_goes_by_distance(door):
    door.create(key_bits=8, measure="dice")
    assert refusal(door.store, {"a": "00001111"}, unless_within=1) == "unless_within"
    assert refusal(door.store, {"a": "00001111"}, unless_similar=1.5) == "unless_similar"
    assert refusal(door.ask, "recall", ["11110000"], radius=1) == "radius"


def test_a_network_has_none_of_this(door):
    door.create(key_bits=8, model="hebb")
    for field, value in {"measure": "dice", "shifts": 1, "variants": 1}.items():
        assert refusal(door.ask, "recall", ["11110000"], **{field: value}) == field
    assert refusal(door.pairs) is refusal(door.groups) is None


def test_the_settings_survive_a_restart_and_a_backup(server, tmp_path):
    settings = {
        "a": {"measure": "dice", "threshold": 0.7, "shifts": 2, "ring": 4, "step": 3},
        "b": {"unknown": "wildcard", "prefer": "oldest", "shifts": 0},
        "c": {"measure": "containment", "threshold": 0},
    }
    for name, spec in settings.items():
        server.run("create", name, "--key-bits", 8, *(f"--{k}={v}" for k, v in spec.items()))

    def check(holder):
        for memory, spec in zip(holder.json("list"), settings.values(), strict=True):
            assert memory.items() >= spec.items()

    server.run("backup", tmp_path / "file")
    server.restart()
    check(server)
    restore = [BIN / "engramd", "restore", tmp_path / "file", "--data", tmp_path / "copy"]
    subprocess.run(restore, env=ENV, check=True, capture_output=True)
    with Server(tmp_path / "copy") as copy:
        check(copy)
