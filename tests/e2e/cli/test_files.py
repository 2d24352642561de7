"""Users' files through the CLI. NumPy and Pillow write the arrays and pictures."""

import base64
import io
import re
import subprocess

import numpy as np
import pytest
from harness import ENV, ROOT
from PIL import Image
from stock import Stock


def random_bits(*shape):
    return np.random.default_rng(sum(shape)).integers(0, 2, shape).astype(bool)


def as_text(bits):
    return "".join(str(int(bit)) for bit in bits.flat)


class Memory:
    """A new memory, with a folder for the files that go into it."""

    def __init__(self, server, key_bits, *flags):
        self.server = server
        self.folder = server.data.parent
        self.name = f"m{len(server.json('list'))}"
        server.run("create", self.name, "--key-bits", key_bits, *flags)

    def store(self, path, *flags, **options):
        self.server.run("store", self.name, "--file", path, *flags, **options)
        return self.items()

    def items(self):
        return self.server.json("export", self.name)

    def refuses(self, path, *words, flags=(), **options):
        arguments = ["store", self.name, "--file", path, *flags]
        error = self.server.run(*arguments, status=2, **options).stderr
        assert all(word in error for word in words), error
        assert self.items() == []

    def saved(self, array):
        np.save(self.folder / "a.npy", array)
        return self.folder / "a.npy"


def keys(items):
    return [item["key"] for item in items]


def test_the_published_vectors_agree_with_numpy_the_cli_and_the_server(server):
    page = (ROOT / "docs" / "files.md").read_text()
    rows = re.findall(r"^\| `[01?]+` \|(?:.*\|){6}$", page, re.M)
    assert len(rows) == 9
    for row in rows:
        bits, hexadecimal, unsigned, signed, in_base64, packed, known = (
            cell.strip(" `") for cell in row.split("|")[1:-1]
        )
        assert np.packbits([bit == "1" for bit in bits]).tobytes().hex() == packed
        if known:
            assert np.packbits([bit != "?" for bit in bits]).tobytes().hex() == known
        else:
            assert int(hexadecimal, 16) == int(bits, 2)
            assert base64.b64decode(in_base64).hex() == packed
        if unsigned:
            assert int(unsigned) == int(bits, 2) == int(signed) + int(bits[0]) * 2 ** len(bits)

        memory = Memory(server, len(bits), "--unknown", "wildcard")
        key = {"bits": bytes.fromhex(packed), "known": bytes.fromhex(known)}
        Stock(server.address).Store(memory=memory.name, items=[{"key": key}])
        assert keys(memory.items()) == [bits]
        forms = [("hex", hexadecimal), ("int", unsigned), ("int", signed), ("base64", in_base64)]
        for notation, text in forms:
            if text:
                flags = ["--notation", notation, "--file", "-"]
                [answer] = server.json("recall", memory.name, *flags, input=text)
                assert (answer["verdict"], answer["output"]) == ("match", text)


def test_arrays_with_an_element_a_bit(server):
    bits = random_bits(5, 70)
    arrays = [bits.astype(dtype) for dtype in ["?", "u1", "<i4", ">u2", "f2", ">f8"]]
    arrays += [np.where(bits, 1, -1).astype(dtype) for dtype in ["i1", ">i8", "f2", "f4", "f8"]]
    arrays += [bits.reshape(5, 7, 10), np.packbits(bits, axis=1)]
    for array in arrays:
        memory = Memory(server, 70)
        assert keys(memory.store(memory.saved(array))) == [as_text(row) for row in bits], (
            array.dtype
        )


def test_an_array_of_one_pattern(server):
    bits = random_bits(64)
    for array in [bits, bits.astype("i8"), bits.reshape(8, 8), np.packbits(bits)]:
        memory = Memory(server, 64)
        assert keys(memory.store(memory.saved(array))) == [as_text(bits)], array


def test_arrays_of_integer_hashes(server):
    hashes = np.random.default_rng(1).integers(0, 2**64, 64, dtype="u8")  # as many as bits
    for array in [hashes, hashes.view("i8"), hashes.astype(">u8"), hashes[:, None]]:
        memory = Memory(server, 64)
        assert keys(memory.store(memory.saved(array))) == [f"{int(h):064b}" for h in hashes]
    memory = Memory(server, 12)
    path = memory.saved(np.array([5, -1, 2048]))
    memory.refuses(path, "--notation int")
    assert keys(memory.store(path, "--notation", "int")) == [f"{n:012b}" for n in (5, 4095, 2048)]


def test_arrays_with_values_and_unknown_bits(server):
    key, value = random_bits(3, 10), random_bits(3, 6)
    packed = [np.packbits(part, axis=1) for part in (key, value)]
    for array in [np.hstack([key, value]), np.hstack(packed)]:
        memory = Memory(server, 10, "--value-bits", 6)
        items = memory.store(memory.saved(array))
        assert [(item["key"], item["value"]) for item in items] == [
            (as_text(k), as_text(v)) for k, v in zip(key, value, strict=True)
        ]
    answers = server.json("recall", memory.name, "--file", memory.saved(key))
    assert [answer["output"] for answer in answers] == [as_text(row) for row in value]
    memory = Memory(server, 3, "--unknown", "missing")
    assert keys(memory.store(memory.saved(np.array([[1, np.nan, -1]])))) == ["1?0"]


def test_arrays_that_could_be_misread_are_refused(server):
    memory = Memory(server, 12)
    bits = random_bits(4, 12)
    for array, cause in [
        (bits * 0.5, "a > 0"),
        (np.vstack([bits[:1].astype(int), np.where(bits, 1, -1)]), "both -1 and 0"),
        (bits[:, :11], "shape (4, 11)"),
        (np.full((4, 2), 255, "u1"), "past bit 12"),
        (np.zeros((4, 2), "i1"), "int8-offset"),
        (np.zeros((4, 2), "i8"), "--notation uint8"),
        (np.full((4, 2), 256), "expected 12 bits"),
        (np.array(["0" * 12]), "dtype"),
        (np.array([None]), "dtype"),
    ]:
        memory.refuses(memory.saved(array), "a.npy", cause)
    path = memory.saved(bits)
    whole = path.read_bytes()
    for damaged, cause in [
        (whole[:-1], "3 of 4 rows"),
        (whole * 2, "after"),
        (whole[:40], "header"),
    ]:
        path.write_bytes(damaged)
        memory.refuses(path, cause)


def test_a_folder_of_pictures_of_every_kind(server, tmp_path):
    folder = tmp_path / "pictures"
    folder.mkdir()
    bits = random_bits(5, 11)
    grey = Image.fromarray(np.where(bits, 100, 160).astype("u1"))
    for mode in ["L", "LA", "P", "RGB", "RGBA"]:
        grey.convert(mode).save(folder / f"{mode}.png")
    Image.fromarray(np.where(bits, 25000, 40000).astype("u2")).save(folder / "deep.PNG")
    Image.fromarray(~bits).save(folder / "one.png")
    Image.fromarray(~bits).save(folder / "packed.pbm")
    (folder / "plain.pbm").write_text(f"P1\n# a comment\n11 5\n{' '.join(as_text(bits))}\n")
    names = sorted(path.name for path in folder.iterdir())
    (folder / "notes.txt").write_text("not a picture")
    (folder / "._L.png").write_text("left by macOS")
    items = Memory(server, 55).store(folder)
    assert items == [{"id": name, "key": as_text(bits)} for name in names]


def test_one_bad_picture_stores_nothing(server, tmp_path):
    folder = tmp_path / "pictures"
    folder.mkdir()
    memory = Memory(server, 6)
    memory.refuses(folder, "no .png")
    Image.new("L", (2, 3)).save(folder / "a.png")
    for name, picture, cause in [
        ("b.png", Image.new("1", (9000, 9000)), "9000x9000"),
        ("b.png", Image.new("L", (3, 2)), "before it are 2x3"),
        ("b.png", Image.new("LA", (2, 3)), "transparent"),
        ("b.jpg", Image.new("L", (2, 3)), "not a PNG or PBM"),
    ]:
        picture.save(folder / name)
        memory.refuses(folder, name, cause)
        (folder / name).unlink()
    (folder / "a.png").rename(folder / "\udce9.png")
    memory.refuses(folder, "its name", "UTF-8")
    (folder / "\udce9.png").rename(folder / "a.png")
    (folder / "b.png").write_bytes((folder / "a.png").read_bytes()[:45])
    memory.refuses(folder, "b.png", "damaged")


def test_a_completed_picture_is_written_back(server, tmp_path):
    memory = Memory(server, 48, "--unknown", "missing")
    bits = random_bits(6, 8)
    other = bits.copy()
    other[5, 7] ^= True
    memory.store(memory.saved(np.stack([bits, other, ~bits])))
    alpha = np.zeros((6, 8))
    alpha[:3] = 255
    Image.fromarray(np.dstack([~bits * 255, alpha]).astype("u1")).save(tmp_path / "cue.png")
    server.run(
        "complete", memory.name, "--file", tmp_path / "cue.png", "--png", tmp_path / "out.png"
    )
    pixels = np.array(Image.open(tmp_path / "out.png").convert("LA")).reshape(-1, 2)
    drawn = "".join("?" if opacity == 0 else "01"[int(grey == 0)] for grey, opacity in pixels)
    assert drawn == as_text(bits)[:-1] + "?"  # the two items that tie differ in the last bit
    assert memory.store(tmp_path / "out.png")[-1] == {"id": "out.png", "key": drawn}


@pytest.mark.parametrize("kind", ["npy", "png", "ppm", "csv", "jsonl"])
def test_a_pipe_is_told_by_its_content(server, kind):
    bits = random_bits(4, 5)
    data = io.BytesIO()
    if kind == "npy":
        np.save(data, bits[None])
    elif kind in ("png", "ppm"):
        Image.fromarray(~bits).save(data, kind)
    else:
        data.write(
            {"csv": b"id,key\na,%s", "jsonl": b'{"key":"%s"}'}[kind] % as_text(bits).encode()
        )
    memory = Memory(server, 20)
    command = server.command("store", memory.name, "--file", "-")
    subprocess.run(command, input=data.getvalue(), env=ENV, check=True, timeout=60)
    assert keys(memory.items()) == [as_text(bits)]


def test_a_bad_line_stores_nothing_from_a_file_and_what_came_before_from_a_pipe(server, tmp_path):
    text = "".join(f"{n:08x}\n" for n in range(70000)) + "oops\nffffffff\n"
    (tmp_path / "hashes.txt").write_text(text)
    memory = Memory(server, 32)
    memory.refuses(tmp_path / "hashes.txt", "hashes.txt, line 70001, column 1", "8 hex digits")
    error = server.run("store", memory.name, "--file", "-", input=text, status=2).stderr
    assert "line 70001" in error
    assert "stored 70,000 items" in error
    assert server.json("info", memory.name)[0]["items"] == 70000


def test_added_tags_are_checked_with_the_file(server, tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("key,tags\n00ff,\nab12," + ";".join(map(str, range(64))))
    memory = Memory(server, 16)
    memory.refuses(path, "line 3", "65, and the limit is 64", "--tag", flags=["--tag", "x"])
    memory.refuses(path, "--tag", "has 0 bytes", flags=["--tag", ""])
    memory.refuses(path, "--tag", "a tag has 1 to 255", flags=["--tag", "x" * 256])
    assert sorted(len(item["tags"]) for item in memory.store(path, "--tag", "7")) == [1, 64]


def test_a_mistyped_json_field_stores_nothing_from_a_pipe(server):
    row = '{"key":"00ff","name":"a"}\n'
    Memory(server, 16).refuses("-", '"nme"', flags=["--id-column", "nme"], input=row)


def test_options_that_cannot_apply_are_refused(server):
    wide, pairs = Memory(server, 65).name, Memory(server, 8, "--value-bits", 65).name
    for arguments, cause in [
        (["export", wide, "--notation", "ip"], "these have 65"),
        (["get", wide, "a", "--notation", "ip"], "these have 65"),
        (["store", wide, "::1", "--notation", "ip"], "these have 65"),
        (["recall", wide, "::1", "--notation", "ip"], "these have 65"),
        (["recall", wide, "--file", "-", "--notation", "ip"], "these have 65"),
        (["recall", wide, "--file", "-", "--format", "npy", "--encoding", "latin1"], "--encoding"),
        (["recall", wide, "--file", "-", "--format", "json", "--header", "no"], "only to a table"),
        (["recall", pairs, "--file", "-", "--value-column", "2"], "use complete"),
    ]:
        assert cause in server.run(*arguments, status=2, input="ff\n").stderr


def test_an_export_reads_back_with_binary_payloads(server, tmp_path):
    first, second = Memory(server, 6), Memory(server, 6)
    payloads = [bytes(range(256)), b' "text"\r\n\0', b""]
    Stock(server.address).Store(
        memory=first.name,
        items=[
            {"id": f" é,{n}\n", "key": {"text": "001011"}, "payload": payload, "tags": ["a;b", " "]}
            for n, payload in enumerate(payloads)
        ],
    )
    (tmp_path / "all.jsonl").write_text(server.run("export", first.name).stdout)
    items = second.store(tmp_path / "all.jsonl")
    assert items == first.items()
    assert base64.b64decode(items[0]["payload_base64"]) == payloads[0]
    assert items[1]["payload"].encode() == payloads[1]
