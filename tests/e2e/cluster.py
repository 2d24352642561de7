"""What the cluster's tests share."""

import contextlib
import socket
import threading

import grpc
from stock import Stock


class Proxy:
    """Passes connections on to a loopback port. Clearing an event holds back one direction."""

    def __init__(self, target):
        self.target = target
        self.requests, self.replies = threading.Event(), threading.Event()
        self.heal()
        self.hold_replies_after = None  # bytes that a request may hold
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        threading.Thread(target=self.accept, daemon=True).start()

    def cut(self):
        self.requests.clear()
        self.replies.clear()

    def heal(self):
        self.hold_replies_after = None
        self.requests.set()
        self.replies.set()

    def accept(self):
        with contextlib.suppress(OSError):
            while client := self.listener.accept()[0]:
                threading.Thread(target=self.serve, args=(client,), daemon=True).start()

    def serve(self, client):
        target = ("127.0.0.1", self.target)
        with contextlib.suppress(OSError), client, socket.create_connection(target) as server:
            back = threading.Thread(target=self.copy, args=(server, client, self.replies))
            back.start()
            self.copy(client, server, self.requests)
            back.join()

    def copy(self, source, sink, is_open):
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                if self.hold_replies_after and self.hold_replies_after in data:
                    self.replies.clear()
                is_open.wait()
                sink.sendall(data)
        is_open.wait()
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.heal()
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()


def code(call, **fields):
    """The name of the status that a call ends with."""
    try:
        reply = call(**fields)
        if isinstance(reply, grpc.Call):
            list(reply)
    except grpc.RpcError as error:
        return error.code().name
    return "OK"


def serving(replica, service=""):
    return Stock(replica.address, "grpc.health.v1.Health").Check(service=service).status == 1


def item(id, key, **fields):
    return {"id": id, "key": {"text": key}, **fields}


def contents(client, memory="m", **fields):
    replies = client.ExportItems(memory=memory, **fields)
    return [(item.id, item.key.text) for reply in replies for item in reply.items]
