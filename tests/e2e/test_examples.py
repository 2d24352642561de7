"""The files in docs/examples. test_install.py runs those for C++ and Python."""

import json
import shutil

import pytest
from harness import ENV, ROOT
from packaged import run

EXAMPLES = ROOT / "docs" / "examples"


@pytest.mark.parametrize(
    ("example", "page"),
    [
        ("cpp/CMakeLists.txt", "install.md"),
        ("cpp/example.cc", "install.md"),
        ("grpcurl.sh", "install.md"),
        ("example.py", "python.md"),
    ],
)
def test_the_docs_show_the_example_as_it_is(example, page):
    assert f"\n{(EXAMPLES / example).read_text()}```\n" in (ROOT / "docs" / page).read_text()


@pytest.mark.skipif(not shutil.which("grpcurl"), reason="needs grpcurl, or micromamba, on PATH")
def test_grpcurl_needs_only_reflection(server, tmp_path):
    env = ENV | {"no_proxy": "127.0.0.1"}
    output = run(EXAMPLES / "grpcurl.sh", server.address, cwd=tmp_path, env=env)
    created, stored, recalled, completed, _ = json.loads("[" + output.replace("\n{", ",{") + "]")
    assert created["memory"]["spec"]["name"] == "curl-example"
    assert stored["fates"] == ["FATE_CREATED"] * 2
    assert recalled["results"][0]["output"]["text"] == "1001"
    result = completed["results"][0]
    assert (result["key"]["text"], result["value"]["text"]) == ("110100", "0110")
