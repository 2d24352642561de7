"""Concurrent stores, deletes, recalls and drops have the effect of some one-at-a-time order."""

import bisect
import itertools
import math
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import grpc
from stock import Stock, texts

CREATED, REPLACED, UNCHANGED = 1, 2, 3
RADIUS = 2


@dataclass
class Call:
    kind: str
    arguments: object
    began: float
    ended: float
    reply: object

    @property
    def changed(self):
        if self.kind == "store":
            return any(fate != UNCHANGED for fate in self.reply.fates)
        return self.kind == "delete" and any(self.reply.deleted)


@dataclass
class Life:
    """The memory between a create and a drop. Each has a width and ids of its own, so that a call
    that was meant for it does nothing to the next."""

    width: int
    calls: list = field(default_factory=list)
    drop_began: float = math.inf
    drop_ended: float = math.inf


def make_calls(seed, client, lives, count):
    rng = random.Random(seed)
    store, delete, recall = client.Store, client.DeleteItems, client.Recall
    for _ in range(count):
        life = lives[-1]
        ids = [f"{life.width}-{i}" for i in rng.sample(range(12), rng.randint(1, 3))]
        keys = [f"{rng.getrandbits(3):0{life.width}b}" for _ in ids]
        kind = rng.choice(["store", "store", "delete", "recall", "recall"])
        arguments = dict(zip(ids, keys, strict=True))
        began = time.monotonic()
        try:
            if kind == "store":
                items = [{"id": i, "key": {"text": key}} for i, key in arguments.items()]
                reply = store(memory="m", items=items)
            elif kind == "delete":
                reply = delete(memory="m", ids=ids)
            else:
                reply = recall(memory="m", cues=texts(*keys), options={"radius": RADIUS})
        except grpc.RpcError as error:
            assert error.code() in (grpc.StatusCode.NOT_FOUND, grpc.StatusCode.INVALID_ARGUMENT)
            assert time.monotonic() > life.drop_began
            continue
        call = Call(kind, arguments, began, time.monotonic(), reply)
        if kind == "delete" and not call.changed and call.ended > life.drop_began:
            continue  # it may have reached the next life
        life.calls.append(call)


def replay(call, model):
    """Checks the reply against the model, a dict of id to key, oldest first, and updates that."""
    for position, (i, key) in enumerate(call.arguments.items()):
        if call.kind == "store":
            fate = CREATED if i not in model else UNCHANGED if model[i] == key else REPLACED
            assert call.reply.fates[position] == fate
            if fate == REPLACED:
                del model[i]
            model[i] = key
        elif call.kind == "delete":
            assert call.reply.deleted[position] == (model.pop(i, None) is not None)
        else:
            scored = [(j, sum(map(str.__ne__, key, stored))) for j, stored in model.items()]
            expected = sorted((m for m in scored if m[1] <= RADIUS), key=lambda m: m[1])
            matches = call.reply.results[position].matches
            assert [(match.item.id, match.distance) for match in matches] == expected


def check(life):
    """Returns the final model."""
    # The revisions give the order. It must explain every reply...
    calls = sorted(life.calls, key=lambda call: (call.reply.revision, not call.changed))
    model, revision = {}, 0
    for call in calls:
        revision += call.changed
        assert call.reply.revision == revision
        replay(call, model)
    # ...and agree with the clock: a call sees all that had ended when it began.
    calls.sort(key=lambda call: call.ended)
    seen = [0, *itertools.accumulate((call.reply.revision for call in calls), max)]
    for call in calls:
        earlier = bisect.bisect_left(calls, call.began, key=lambda other: other.ended)
        assert call.reply.revision - call.changed >= seen[earlier]
        assert call.began < life.drop_ended
    return model


def test_concurrent_histories_agree_with_a_model(server):
    client = Stock(server.address)
    client.CreateMemory(spec={"name": "m", "key_bits": 8})
    lives = [Life(width=8)]
    with ThreadPoolExecutor(6) as pool:
        callers = [pool.submit(make_calls, seed, client, lives, 1000) for seed in range(6)]
        while len(lives) < 16 and not all(caller.done() for caller in callers):
            life = lives[-1]
            if len(life.calls) < 150:
                time.sleep(0.002)
                continue
            life.drop_began = time.monotonic()
            client.DropMemory(memory="m")
            life.drop_ended = time.monotonic()
            client.CreateMemory(spec={"name": "m", "key_bits": life.width + 1})
            lives.append(Life(width=life.width + 1))
    for caller in callers:
        caller.result()
    assert len(lives) > 1
    models = [check(life) for life in lives]
    print(f"{sum(len(life.calls) for life in lives)} calls to {len(lives)} memories")

    server.restart(signal.SIGKILL)
    (reply,) = Stock(server.address).ExportItems(memory="m")
    assert [(item.id, item.key.text) for item in reply.items] == list(models[-1].items())
