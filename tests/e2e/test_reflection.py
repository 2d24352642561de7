"""Both versions of reflection, as a stock client sees them."""

import pytest
from google.protobuf import descriptor_pb2, descriptor_pool
from grpc import StatusCode
from stock import POOL, Stock

SERVICES = [
    "engram.v1.EngramService",
    "grpc.health.v1.Health",
    "grpc.reflection.v1.ServerReflection",
    "grpc.reflection.v1alpha.ServerReflection",
]


@pytest.fixture(params=SERVICES[2:])
def ask(server, request):
    return lambda *asked: list(Stock(server.address, request.param).ServerReflectionInfo(asked))


def test_every_listed_service_is_described_with_all_that_it_imports(ask):
    (listed,) = ask({"list_services": "*"})
    assert [service.name for service in listed.list_services_response.service] == SERVICES
    for name in SERVICES:
        published = POOL.FindServiceByName(name)
        for reply in ask(
            {"file_containing_symbol": name},
            {"file_containing_symbol": published.methods[0].full_name},
            {"file_by_filename": published.file.name},
        ):
            pool = descriptor_pool.DescriptorPool()
            for file in reversed(reply.file_descriptor_response.file_descriptor_proto):
                pool.Add(descriptor_pb2.FileDescriptorProto.FromString(file))
            methods = pool.FindServiceByName(name).methods
            assert [m.full_name for m in methods] == [m.full_name for m in published.methods]


def test_an_unknown_name_is_an_answer_and_the_stream_goes_on(ask):
    message = "engram.v1.StoreRequest"
    *unknown, known = ask(
        {"file_containing_symbol": "engram.v1.Absent"},
        {"file_by_filename": "absent.proto"},
        {"file_containing_extension": {"containing_type": message, "extension_number": 100}},
        {"all_extension_numbers_of_type": "engram.v1.Absent"},
        {"all_extension_numbers_of_type": message, "host": "here"},
    )
    assert [r.error_response.error_code for r in unknown] == [StatusCode.NOT_FOUND.value[0]] * 4
    assert unknown[1].original_request.file_by_filename == "absent.proto"
    assert known.all_extension_numbers_response.base_type_name == message
    assert known.valid_host == "here"
