"""The API as a stock gRPC client sees it."""

import random
import subprocess

import grpc
import pytest
from harness import BIN, ENV
from stock import Stock, as_dict, texts

INVALID = grpc.StatusCode.INVALID_ARGUMENT
PACKED = "FORM_PACKED"


@pytest.fixture
def api(server):
    return Stock(server.address)


def create(api, name="m", **spec):
    api.CreateMemory(spec={"name": name, **spec})


def item(key, value=None, **fields):
    return {"key": {"text": key}, **({"value": {"text": value}} if value else {}), **fields}


def matches(result):
    return [(match.item.id, match.distance) for match in result.matches]


def verdict(result):
    return as_dict(result)["verdict"].removeprefix("VERDICT_").lower()


def store_random(api, count, width, seed=1):
    keys = random.Random(seed).randbytes(count * width // 8)
    return api.Store(memory="m", packed_items={"keys": {"bits": keys}}).ids


def test_verdicts_and_outputs(api):
    create(api, key_bits=6, value_bits=2)
    assert verdict(api.Recall(memory="m", cues=texts("000000")).results[0]) == "no_match"
    api.Store(memory="m", items=[item("000111", "10", id="a"), item("001011", "11", id="b")])
    cues = texts("000111", "100111", "000011", "??????", "0??1??")
    results = api.Recall(memory="m", cues=cues).results
    assert [(verdict(result), result.output.text, matches(result)) for result in results] == [
        ("match", "10", [("a", 0)]),
        ("nearest", "10", [("a", 1)]),
        ("ambiguous", "1?", [("a", 1)]),
        ("no_match", "", []),
        ("match", "10", [("a", 0)]),
    ]
    backwards = api.Complete(memory="m", value_cues=texts("11")).results[0]
    assert (backwards.key.text, backwards.value.text) == ("001011", "11")
    clamped = api.Complete(memory="m", cues=texts("10?111"), options={"clamp": True}).results[0]
    assert verdict(clamped) == "no_match"


def test_the_radius_is_inclusive_and_a_call_overrides_the_default(api):
    create(api, key_bits=5, radius=1)
    api.Store(memory="m", items=[item("1" * n + "0" * (5 - n), id=str(n)) for n in range(1, 5)])

    def found(**options):
        result = api.Recall(memory="m", cues=texts("00000"), options=options).results[0]
        return verdict(result), [name for name, _ in matches(result)]

    assert found() == ("match", ["1"])
    assert found(radius=0) == ("no_match", [])
    assert found(radius=3) == ("match", ["1", "2", "3"])
    assert found(radius=3, top=2) == ("match", ["1", "2"])
    assert found(top=3) == ("match", ["1"])
    assert found(radius=2**32 - 1) == ("match", ["1", "2", "3", "4"])


def test_ties_go_to_the_oldest_also_after_a_restart(server, api):
    create(api, key_bits=8)
    api.Store(memory="m", items=[item("00000000", id=name) for name in "cab"])
    reply = api.Store(
        memory="m", items=[item("00000000", id="c", payload=b"new"), item("00000000", id="a")]
    )
    assert as_dict(reply)["fates"] == ["FATE_REPLACED", "FATE_UNCHANGED"]
    server.restart()
    result = Stock(server.address).Recall(memory="m", cues=texts("01"), options={"top": 9})
    assert matches(result.results[0]) == [("a", 1), ("b", 1), ("c", 1)]


def test_an_item_without_an_id_is_named_by_its_content(api):
    create(api, key_bits=8)
    same = [
        item("10100000", tags=["x", "y"]),
        item("A0", tags=["y", "x", "y"]),
        {"key": {"bits": b"\xa0"}, "tags": ["x", "y"]},
    ]
    reply = api.Store(memory="m", items=[*same, item("a0"), item("a0", payload=b"\0")])
    assert as_dict(reply)["fates"][:3] == ["FATE_CREATED", "FATE_UNCHANGED", "FATE_UNCHANGED"]
    assert len(set(reply.ids[:3])) == 1 and len(set(reply.ids)) == 3
    assert api.Store(memory="m", items=same).revision == reply.revision


GOOD = item("000111")


@pytest.mark.parametrize(
    ("call", "fields", "words"),
    [
        ("Store", {"items": []}, "items: the batch is empty"),
        ("Store", {"items": [GOOD, item("0001110")]}, "items[1]: key:"),
        ("Store", {"items": [GOOD, item("0001x1")]}, "items[1]: key:"),
        ("Store", {"items": [GOOD, item("0001?1")]}, "items[1]: key: has unknown bits"),
        ("Store", {"items": [GOOD, {"id": "a"}]}, "items[1]: key: is missing"),
        ("Store", {"items": [GOOD, item("000111", "1")]}, "items[1]: value:"),
        ("Store", {"items": [{"key": {"bits": b"\x01"}}]}, "items[0]: key: bits has a bit set"),
        ("Store", {"items": [item("000111", id="x" * 256)]}, "items[0]: id:"),
        ("Store", {"items": [item("000111", tags=["a", ""])]}, "items[0]: tags[1]:"),
        ("Store", {"items": [item("000111", id="a"), item("000110", id="a")]}, "items[1]: id:"),
        ("Store", {"packed_items": {"keys": {"bits": b"\0\0"}, "ids": ["a"]}}, "ids has 1"),
        ("Store", {"packed_items": {"keys": {"bits": b"\0", "width": 7}}}, "keys: has 7 bits"),
        ("Recall", {}, "cues: the batch is empty"),
        ("Recall", {"cues": texts("000111", "00011")}, "cues[1]:"),
        ("Recall", {"cues": [{"text": "000111"}, {}]}, "cues[1]: is empty"),
        ("Recall", {"packed_cues": {"bits": b"\0\1"}}, "cues[1]: bits has a bit set"),
        ("Recall", {"cues": texts("000111"), "packed_cues": {"bits": b"\0"}}, "not both"),
        ("Recall", {"cues": texts("000111"), "options": {"top": 0}}, "top:"),
        ("Recall", {"cues": texts("000111"), "options": {"tie": "TIE_LOW"}}, "tie:"),
        ("Recall", {"cues": texts("000111"), "options": {"tie": 99}}, "tie: 99"),
        ("Recall", {"cues": texts("000111"), "options": {"clamp": True}}, "clamp: only Complete"),
        ("Complete", {"cues": texts("000111"), "options": {"max_steps": 3}}, "max_steps:"),
        ("Complete", {"value_cues": texts("1")}, "value_cues:"),
        ("DeleteItems", {"ids": ["a", ""]}, "ids[1]:"),
        ("ListItems", {"page_token": "nonsense"}, "page_token:"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(api, call, fields, words):
    create(api, key_bits=6)
    with pytest.raises(grpc.RpcError) as refusal:
        getattr(api, call)(memory="m", **fields)
    assert refusal.value.code() == INVALID
    assert words in refusal.value.details()
    assert api.GetMemory(memory="m").memory.revision == 0


def test_memories_are_created_listed_and_dropped(api):
    for name in "cab":
        create(api, name, key_bits=3)
    first = api.ListMemories(page_size=2)
    second = api.ListMemories(page_size=2, page_token=first.next_page_token)
    assert [memory.spec.name for memory in [*first.memories, *second.memories]] == ["a", "b", "c"]
    assert second.next_page_token == ""

    api.Store(memory="a", items=[item("101")])
    api.DropMemory(memory="a")
    for attempt, code in [
        (lambda: api.Recall(memory="a", cues=texts("101")), grpc.StatusCode.NOT_FOUND),
        (lambda: api.GetMemory(memory="é" * 9000), grpc.StatusCode.NOT_FOUND),
        (lambda: create(api, "b", key_bits=3), grpc.StatusCode.ALREADY_EXISTS),
        (lambda: create(api, "../x", key_bits=3), INVALID),
        (lambda: create(api, "x", key_bits=0), INVALID),
        (lambda: create(api, "x", key_bits=3, coding="CODING_BINARY"), INVALID),
        (lambda: create(api, "x", key_bits=3, model="MODEL_HEBB", unknown=1), INVALID),
    ]:
        with pytest.raises(grpc.RpcError) as refusal:
            attempt()
        assert refusal.value.code() == code
    create(api, "a", key_bits=3)
    assert api.GetMemory(memory="a").memory.items == 0


def test_pages_skip_nothing_while_items_come_and_go(api):
    create(api, key_bits=64)
    ids = store_random(api, 2500, 64)
    first = api.ListItems(memory="m")
    assert api.DeleteItems(memory="m", ids=[ids[0], ids[1000], "none"]).deleted == [1, 1, 0]
    rest = api.ListItems(memory="m", page_size=5000, page_token=first.next_page_token)
    assert [found.id for found in [*first.items, *rest.items]] == ids[:1000] + ids[1001:]
    assert api.GetItems(memory="m", ids=[ids[0], ids[1]]).found == [False, True]


@pytest.mark.parametrize("form", ["FORM_TEXT", PACKED])
def test_a_unary_reply_marks_what_it_cut_and_a_stream_cuts_nothing(api, form):
    create(api, key_bits=256)
    ids = store_random(api, 40_000, 256)
    request = {"memory": "m", "cues": texts(*["0" * 64] * 3), "options": {"radius": 256}}

    reply = api.Recall(**request, form=form)
    assert 3.5 * 2**20 < reply.ByteSize() <= 4 * 2**20
    if form == PACKED:
        assert list(reply.packed_results.has_output) == [True] * 3
        counts = reply.packed_results.match_counts
        cut = [cue in reply.packed_results.truncated for cue in range(3)]
    else:
        assert all(result.output.text for result in reply.results)
        counts = [len(result.matches) for result in reply.results]
        cut = [result.truncated for result in reply.results]
    assert cut == [count < len(ids) for count in counts] and cut[-1]

    whole = [[], [], []]
    responses = list(api.StreamRecall([{**request, "form": form}]))
    for response in responses:
        names = iter(response.packed_results.items.ids)
        packed = [[next(names) for _ in range(n)] for n in response.packed_results.match_counts]
        plain = [[match.item.id for match in result.matches] for result in response.results]
        for cue, found in enumerate(packed + plain, response.first_cue):
            whole[cue] += found
    assert [response.more for response in responses] == [True] * (len(responses) - 1) + [False]
    assert whole[0] == whole[1] == whole[2] and sorted(whole[0]) == sorted(ids)


def test_an_export_holds_one_revision(api):
    create(api, key_bits=8)
    for n in range(20):
        api.Store(memory="m", items=[item("00", id=str(n), payload=bytes([n]) * 2**20)])
    assert len(api.GetItems(memory="m", ids=[str(n) for n in range(20)]).found) == 3
    export = api.ExportItems(memory="m")
    responses = [next(export)]
    api.DeleteItems(memory="m", ids=["19"])
    api.DropMemory(memory="m")
    responses += export
    assert {response.revision for response in responses} == {20}
    assert [found.payload[0] for r in responses for found in r.items] == list(range(20))


def test_a_refused_request_ends_a_stream_of_stores(api):
    create(api, key_bits=6)
    batches = [[item("000001")], [item("000010"), item("2")], [item("000011")]]
    stream = api.StreamStore([{"memory": "m", "items": batch} for batch in batches])
    assert next(stream).revision == 1
    with pytest.raises(grpc.RpcError, match=r"items\[1\]"):
        next(stream)
    assert api.GetMemory(memory="m").memory.items == 1


def test_many_equal_keys_are_stored_and_deduplicated(api):
    create(api, key_bits=64)
    for batch in range(3):
        ids = [f"{batch}-{n}" for n in range(60_000)]
        api.Store(memory="m", packed_items={"ids": ids, "keys": {"bits": bytes(8 * len(ids))}})
    ids = [str(n) for n in range(10_000)]
    reply = api.Store(
        memory="m", packed_items={"ids": ids, "keys": {"bits": bytes(80_000)}}, unless_within=0
    )
    assert set(reply.blocking_ids) == {"0-0"}
    assert api.GetMemory(memory="m").memory.items == 180_000


def test_health_and_reflection(server):
    health = Stock(server.address, "grpc.health.v1.Health")
    for service in ["", "engram.v1.EngramService"]:
        assert as_dict(health.Check(service=service)) == {"status": "SERVING"}
    reflection = Stock(server.address, "grpc.reflection.v1alpha.ServerReflection")
    (reply,) = reflection.ServerReflectionInfo([{"list_services": "*"}])
    assert "engram.v1.EngramService" in [s.name for s in reply.list_services_response.service]


def test_a_second_server_on_the_same_port_or_directory_refuses_to_start(server, tmp_path):
    for listen, data, words in [
        (server.address, tmp_path / "other", "cannot listen"),
        ("127.0.0.1:0", server.data, str(server.data)),
    ]:
        command = [BIN / "engramd", "--listen", listen, "--data", data]
        second = subprocess.run(command, capture_output=True, text=True, env=ENV, timeout=20)
        assert second.returncode == 1 and words in second.stderr


def refused(call, request):
    with pytest.raises(grpc.RpcError) as caught:
        call(request)
    assert caught.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    return caught.value


def test_an_error_gives_its_field_and_positions_as_data(server):
    stock = Stock(server.address)
    stock.CreateMemory(spec={"name": "m", "key_bits": 6})
    repeated = [item("000111", id="a"), item("111111", id="b"), item("000110", id="a")]
    for method, fields, details in [
        ("Store", {"items": repeated}, {"field": "items", "position": "2", "other-position": "0"}),
        ("Recall", {"cues": texts("000111", "0")}, {"field": "cues", "position": "1"}),
        ("Recall", {"cues": texts("000111"), "options": {"clamp": True}}, {"field": "clamp"}),
        (
            "Recall",
            {"cues": texts("000111"), "options": {"tags": ["a", ""]}},
            {"field": "tags", "position": "1"},
        ),
        ("DeleteItems", {"ids": ["a", "b", ""]}, {"field": "ids", "position": "2"}),
        ("Store", {}, {"field": "items"}),
        ("Recall", {"packed_cues": {"width": 9, "bits": b"ab"}}, {"field": "packed_cues"}),
        ("ListItems", {"page_token": "x"}, {"field": "page_token"}),
    ]:
        error = refused(
            lambda given, name=method: getattr(stock, name)(memory="m", **given), fields
        )
        assert dict(error.trailing_metadata()) == {f"engram-{k}": v for k, v in details.items()}


def test_a_field_that_the_server_does_not_know_is_refused_at_any_depth(server):
    stock = Stock(server.address)
    stock.CreateMemory(spec={"name": "m", "key_bits": 1})
    unknown = b"\xf8\x07\x01"  # field 127 with the value 1

    def part(number, content):
        return bytes([number << 3 | 2, len(content)]) + content

    name, one = part(1, b"m"), part(1, b"1")
    for method, request, place in [
        ("Recall", name + part(2, one) + unknown, "RecallRequest"),
        ("Recall", name + part(2, one) + part(4, unknown), "QueryOptions"),
        (
            "Store",
            name + part(2, part(2, one)) + part(2, part(2, one + unknown)),
            "items[1]: Pattern",
        ),
        ("CreateMemory", part(1, part(1, b"n") + b"\x18\x01" + unknown), "MemorySpec"),
    ]:
        call = stock.channel.unary_unary(f"/engram.v1.EngramService/{method}")
        assert refused(call, request).details().startswith(f"{place} has no field 127")
    assert [(m.spec.name, m.items) for m in stock.ListMemories().memories] == [("m", 0)]
