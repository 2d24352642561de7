"""Data that release 1.0.0 wrote. Never make these fixtures again: add some for a new format.

format1.db.xz is a database after a clean stop. format1-history.tar.xz holds one longer history in
three forms: a data directory after kill -9, a PostgreSQL schema with an interrupted drop, and a
backup. Each .json is what release 1 answered.
"""

import json
import tarfile
from pathlib import Path

from stock import Stock, as_dict, texts

FIXTURES = Path(__file__).parent / "fixtures"
# The payload of the items that the history deleted and dropped.
LITTER = b"what release 1 deleted;"

with tarfile.open(FIXTURES / "format1-history.tar.xz") as archive:
    HISTORY = {file.name: archive.extractfile(file).read() for file in archive if file.isfile()}


def check_whole(server, answers=HISTORY["expected.json"], revisions=True):
    """The server must hold just what release 1 did, and be able to change it."""
    expected = json.loads(answers)
    client = Stock(server.address)
    listed = [as_dict(memory.spec) for memory in client.ListMemories().memories]
    assert listed == [memory["spec"] for memory in expected]
    for memory in expected:
        name = memory["spec"]["name"]
        (reply,) = client.ExportItems(memory=name)
        assert reply.revision == memory["revision"] or not revisions
        assert [as_dict(item) for item in reply.items] == memory["items"]
        (result,) = client.Recall(memory=name, cues=texts(memory["cue"])).results
        assert result.output.text == memory["output"]

        # Content still hashes to the id that it was given then.
        hashed = [item for item in reply.items if len(item.id) == 32]
        ids = [item.id for item in hashed]
        for item in hashed:
            item.ClearField("id")
        if hashed:
            stored = client.Store(memory=name, items=hashed)
            assert (stored.ids, stored.revision) == (ids, reply.revision)
            assert all(client.DeleteItems(memory=name, ids=ids).deleted)
    client.channel.close()
