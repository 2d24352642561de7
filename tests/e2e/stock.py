"""A stock gRPC client: messages made by protoc from the published protos, and default settings."""

import subprocess
import tempfile
from pathlib import Path

import grpc
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory
from harness import ROOT


def load_protos():
    pool = descriptor_pool.DescriptorPool()
    with tempfile.TemporaryDirectory() as folder:
        descriptors = Path(folder) / "set"
        subprocess.run(
            ["protoc", f"-I{ROOT / 'proto'}", "-I/usr/share/grpc-proto", "--include_imports"]
            + [f"-o{descriptors}", "engram/v1/engram.proto", "grpc/health/v1/health.proto"]
            + [f"grpc/reflection/{version}/reflection.proto" for version in ("v1", "v1alpha")],
            check=True,
        )
        for file in descriptor_pb2.FileDescriptorSet.FromString(descriptors.read_bytes()).file:
            pool.Add(file)
    return pool


# A stream may have to outlast a whole test, on a busy machine.
DEADLINE = 300
POOL = load_protos()
FACTORY = message_factory.MessageFactory(POOL)


class Stock:
    """`Stock(address).Recall(memory="m", cues=[...])` returns the reply's message.

    A method that takes a stream takes a list of dicts. One that gives a stream gives an iterator.
    """

    def __init__(self, address, service="engram.v1.EngramService"):
        self.channel = grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)])
        self.service = POOL.FindServiceByName(service)

    def __getattr__(self, name):
        method = self.service.methods_by_name[name]
        shape = descriptor_pb2.MethodDescriptorProto()
        file = descriptor_pb2.FileDescriptorProto.FromString(self.service.file.serialized_pb)
        shape.CopyFrom(file.service[self.service.index].method[method.index])
        request = FACTORY.GetPrototype(method.input_type)
        sides = [shape.client_streaming, shape.server_streaming]
        call = getattr(self.channel, "_".join("stream" if side else "unary" for side in sides))(
            f"/{self.service.full_name}/{name}",
            request.SerializeToString,
            FACTORY.GetPrototype(method.output_type).FromString,
        )
        if shape.client_streaming:
            return lambda requests: call((request(**fields) for fields in requests), DEADLINE)
        return lambda timeout=DEADLINE, **fields: call(request(**fields), timeout=timeout)


def as_dict(message):
    return json_format.MessageToDict(message, preserving_proto_field_name=True)


def texts(*patterns):
    return [{"text": pattern} for pattern in patterns]
