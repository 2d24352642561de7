"""The same calls through a stock gRPC client, the CLI and the Python client.

Each gives plain values in the form of the naive reference, and raises Refused with the name of the
field that it was refused for. The CLI is built on the C++ library, and so stands for it too.
"""

import dataclasses
import json
import re
import subprocess

import grpc
from harness import ENV
from packaged import engram
from stock import Stock, texts


class Refused(Exception):
    pass


class GrpcDoor:
    def __init__(self, server):
        self.stock = Stock(server.address)

    def call(self, method, **fields):
        try:
            reply = getattr(self.stock, method)(**fields)
            return list(reply) if method in ("Pairs", "Groups") else reply
        except grpc.RpcError as error:
            assert error.code() == grpc.StatusCode.INVALID_ARGUMENT
            raise Refused(dict(error.trailing_metadata()).get("engram-field")) from None

    @staticmethod
    def fields(settings):
        enums = {"measure", "prefer", "unknown", "model"}
        return {k: f"{k}_{v}".upper() if k in enums else v for k, v in settings.items()}

    def create(self, **spec):
        self.call("CreateMemory", spec={"name": "m", **self.fields(spec)})

    def store(self, items, **options):
        """The id that stood in each item's way, or ""."""
        rows = [{"id": id, "key": {"text": key}} for id, key in items.items()]
        reply = self.call("Store", memory="m", items=rows, **options)
        return list(reply.blocking_ids) or [""] * len(rows)

    def ask(self, call, patterns, **options):
        cues, options = texts(*patterns), self.fields(options)
        reply = self.call(call.title(), memory="m", cues=cues, options=options)
        words = {2: "no_match", 3: "ambiguous", 4: "match", 5: "nearest"}
        return [(words[r.verdict], None, [self.match(m) for m in r.matches]) for r in reply.results]

    @staticmethod
    def match(match):
        given = {field.name: value for field, value in match.ListFields()}
        return {"id": given.pop("item").id, "distance": 0, **given}

    def pairs(self, **options):
        found = []
        for r in self.call("Pairs", memory="m", options=self.fields(options)):
            columns = dict(a=r.a, b=r.b, distance=r.distances, score=r.scores, shift=r.shifts)
            found += [{k: c[i] for k, c in columns.items() if c} for i in range(len(r.a))]
        return found

    def groups(self, **options):
        responses = self.call("Groups", memory="m", options=self.fields(options))
        ids = (id for r in responses for id in r.ids)
        return [[next(ids) for _ in range(size)] for r in responses for size in r.sizes]


class CliDoor:
    def __init__(self, server):
        self.server = server

    def run(self, command, options, lines=None):
        flags = [part for k, v in options.items() for part in ("--" + k.replace("_", "-"), v)]
        flags += [] if lines is None else ["--file", "-"]
        done = subprocess.run(
            self.server.command("--json", command, "m", *flags),
            input="".join(f"{line}\n" for line in lines or ()),
            capture_output=True,
            text=True,
            env=ENV,
            timeout=120,
        )
        if done.returncode == 2:
            flag = re.match(r"engram: --([a-z-]+): ", done.stderr)
            raise Refused(flag and flag[1].replace("-", "_"))
        assert done.returncode in (0, 1) and not done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    def create(self, **spec):
        self.run("create", spec)

    def store(self, items, **options):
        rows = [json.dumps({"id": id, "key": key}) for id, key in items.items()]
        return [receipt.get("blocking_id", "") for receipt in self.run("store", options, rows)]

    def ask(self, call, patterns, **options):
        return [
            (r["verdict"], None, [{k: v for k, v in m.items() if k != "key"} for m in r["matches"]])
            for r in self.run(call, options, patterns)
        ]

    def pairs(self, **options):
        return self.run("pairs", options)

    def groups(self, **options):
        return [group["ids"] for group in self.run("groups", options)]


class PythonDoor:
    def __init__(self, server):
        self.client = engram.Client(server.address)

    @staticmethod
    def call(method, *arguments, **options):
        try:
            return method(*arguments, **options)
        except engram.InvalidArgumentError as error:
            raise Refused(error.field) from None

    @staticmethod
    def plain(value):
        given = ((field.name, getattr(value, field.name)) for field in dataclasses.fields(value))
        return {name: entry for name, entry in given if entry is not None and name != "item"}

    def create(self, **spec):
        self.memory = self.call(self.client.create_memory, "m", **spec)

    def store(self, items, **options):
        return self.call(self.memory.store_many, items, **options).blocking_ids.tolist()

    def ask(self, call, patterns, **options):
        return [
            (r.verdict, r.found, [{"id": m.item.id, **self.plain(m)} for m in r.matches])
            for r in self.call(getattr(self.memory, f"{call}_many"), patterns, **options)
        ]

    def pairs(self, **options):
        return [self.plain(pair) for pair in self.call(self.memory.pairs, **options)]

    def groups(self, **options):
        return list(self.call(self.memory.groups, **options))


DOORS = [GrpcDoor, CliDoor, PythonDoor]
