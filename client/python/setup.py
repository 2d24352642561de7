"""Compiles the protos into the package.

It takes their descriptors, since protoc's Python code refuses a runtime older than itself.
"""

import subprocess
import sys
from importlib import metadata
from pathlib import Path

from setuptools import setup


def protoc() -> list[str]:
    """That of grpcio-tools, or else the system's: Debian's grpcio-tools cannot read the protos."""
    for tools in metadata.distributions(name="grpcio-tools"):
        if tuple(map(int, tools.version.split(".")[:2])) >= (1, 51):
            return [sys.executable, "-m", "grpc_tools.protoc"]
    return ["protoc"]


# A source distribution has the descriptors instead of the protos.
if not Path("PKG-INFO").exists():
    subprocess.run(
        [*protoc(), "-I../../proto", "--include_imports"]
        + ["--descriptor_set_out=src/engram/api.binpb", "engram/v1/engram.proto"],
        check=True,
    )
setup()
