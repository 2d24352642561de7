"""Files that are compressed, in another encoding, or laid out as other programs save them."""

import bz2
import gzip
import io
import ipaddress
import json
import lzma
import pickle
import struct
import subprocess
import zipfile
import zlib

import numpy as np
import pytest
from harness import ENV
from PIL import Image
from test_files import Memory, as_text, keys, random_bits

TABLE = "id,key\r\né,00ff\r\nb,ab12\r\n"
ITEMS = [{"id": "é", "key": f"{0x00FF:016b}"}, {"id": "b", "key": f"{0xAB12:016b}"}]


def written(memory, name, data):
    (memory.folder / name).write_bytes(data)
    return memory.folder / name


def piped(memory, data, *flags):
    command = memory.server.command("store", memory.name, "--file", "-", *flags)
    return subprocess.run(command, input=data, capture_output=True, env=ENV, timeout=120)


def saved(save, *arguments):
    data = io.BytesIO()
    save(data, *arguments)
    return data.getvalue()


@pytest.mark.parametrize(
    "data, flags",
    [
        (gzip.compress(TABLE.encode()), []),
        (b"".join(gzip.compress(bytes([byte])) for byte in TABLE.encode()), []),
        *(
            (("\ufeff" + TABLE).encode(f"utf-{name}"), [])
            for name in ["16le", "16be", "32le", "32be"]
        ),
        (gzip.compress(TABLE.encode("utf-16")), []),
        (TABLE.encode("cp1252"), ["--encoding", "windows-1252"]),
        (TABLE.encode("utf-16le"), ["--encoding", "utf-16le"]),
        (TABLE.encode("utf-16"), ["--encoding", "windows-1252"]),
        (gzip.compress(json.dumps(ITEMS, indent=2, ensure_ascii=False).encode("utf-16")), []),
    ],
    ids=lambda _: "",
)
def test_compressed_and_encoded_text_is_the_same_text(server, data, flags):
    memory = Memory(server, 16)
    assert memory.store(written(memory, "h.gz", data), *flags) == ITEMS
    memory = Memory(server, 16)
    assert piped(memory, data, *flags).returncode == 0
    assert memory.items() == ITEMS


def test_a_long_compressed_file_is_checked_and_then_stored(server):
    rows = [{"id": f"猫{n}", "key": f"{n * 2654435761 % 2**32:032b}"} for n in range(30000)]
    text = "id\tkey\n" + "".join(f"{row['id']}\t{row['key']}\n" for row in rows)
    memory = Memory(server, 32)
    bad = gzip.compress((text + "x\toops\n").encode("utf-16"))
    memory.refuses(written(memory, "h.tsv.gz", bad), "line 30002", "oops")
    assert memory.store(written(memory, "h.tsv.gz", gzip.compress(text.encode("utf-16")))) == rows


def test_any_format_may_be_compressed(server):
    bits = random_bits(4, 4)
    for name, data in [
        ("a.npy.gz", saved(np.save, bits[None])),
        ("a.png.gz", saved(Image.fromarray(~bits).save, "png")),
        ("a.fps.gz", np.packbits(bits, bitorder="little").tobytes().hex().encode() + b"\ta\n"),
    ]:
        memory = Memory(server, 16)
        assert keys(memory.store(written(memory, name, gzip.compress(data)))) == [as_text(bits)]


def test_damaged_gzip_stores_nothing_from_a_file_and_whole_rows_from_a_pipe(server):
    whole = gzip.compress(b"".join(b"%d\n" % n for n in range(1000, 9000)), compresslevel=0)
    flags = ["--notation", "int"]
    memory = Memory(server, 16)
    for data, cause in [
        (whole[:5], "cut short"),
        (whole[:1002], "cut short"),
        (whole[:-1], "cut short"),
        (whole.replace(b"1234", b"1235"), "damaged"),
        (whole + b"more", "damaged"),
    ]:
        memory.refuses(written(memory, "h.gz", data), "gzip", cause, flags=flags)
    done = piped(memory, whole[: whole.index(b"1003") + 2], *flags)
    assert done.returncode == 2 and b"cut short" in done.stderr
    assert keys(memory.items()) == [f"{n:016b}" for n in (1000, 1001, 1002)]


@pytest.mark.parametrize("start", [b"", b'key,payload\n00ff,"', b'["', b'{"a":"', b"\x89PNG"])
def test_the_limit_on_a_row_holds_after_decompression(server, start):
    bomb = gzip.compress(start) + gzip.compress(b"0" * 2**24) * 1024  # 16 GiB
    memory = Memory(server, 16)
    memory.refuses(written(memory, "bomb", bomb), "16 MiB")
    map_flags = ["--format", "json"] if start.startswith(b"{") else []
    assert b"16 MiB" in piped(memory, bomb, *map_flags).stderr


def test_text_in_another_encoding_is_never_guessed(server):
    memory = Memory(server, 16)
    late = "key,payload\n" + "00ff,x\n" * 50000 + "00ff,café\n"
    for data, flags, words in [
        (late.encode("cp1252"), [], ["line 50002", "--encoding"]),
        (TABLE.encode("utf-16le"), [], ["--encoding"]),
        (TABLE.encode("utf-16be"), [], ["--encoding"]),
        (TABLE.encode("utf-16")[:-1], [], ["cut short"]),
        (TABLE.encode(), ["--encoding", "ascii"], ["line 2", '"ascii"', "--encoding"]),
        (TABLE.encode(), ["--encoding", "klingon"], ["klingon", "iconv --list"]),
    ]:
        memory.refuses(written(memory, "h.csv", data), *words, flags=flags)


def test_formats_that_are_not_read_are_named_with_the_way_out(server):
    def workbook(file):
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("[Content_Types].xml", "<Types/>")
            archive.writestr("xl/workbook.xml", "<workbook/>")

    memory = Memory(server, 64)
    picture = Image.new("L", (8, 8))
    for data, words in [
        (saved(np.savez, random_bits(3, 64)), [".npz", "numpy.save"]),
        (b"PAR1\x15\x04\x15\x36" + bytes(range(256)) + b"PAR1", ["Parquet", "CSV"]),
        (saved(workbook), ["workbook", "CSV"]),
        (saved(picture.save, "jpeg"), ["JPEG", "PNG"]),
        (saved(picture.save, "gif"), ["GIF", "PNG"]),
        (saved(picture.save, "tiff"), ["TIFF", "PNG"]),
        (pickle.dumps(["00ff"], protocol=4), ["pickle", "numpy.save"]),
        (bz2.compress(b"00ff"), ["bzip2", "bzcat"]),
        (lzma.compress(b"00ff"), ["xz", "xzcat"]),
        (gzip.compress(gzip.compress(b"00ff")), ["twice", "zcat"]),
        (saved(picture.save, "bmp"), ["not UTF-8 text, NumPy, PNG or PBM"]),
        (bytes(range(255, 13, -1))[2:], ["not UTF-8"]),
    ]:
        for name in ["h", "h.csv"]:
            path = written(memory, name, data)
            error = server.run("store", memory.name, "--file", path, status=2).stderr
            assert all(word in error for word in words) and "\\" not in error, error
    assert memory.store(written(memory, "h", b"PAR1,0x1\n"), "--id-column", 1)[0]["id"] == "PAR1"


def png(samples, depth, colour, interlaced, *chunks):
    """A picture of rows by columns by channels, in forms that Pillow does not write."""
    adam7 = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
    passes = [*adam7, (1, 0, 2, 1)] if interlaced else [(0, 0, 1, 1)]
    rows = [row for y, x, down, across in passes for row in samples[y::down, x::across]]
    data = b"".join(b"\0" + row.astype(f">u{depth // 8}").tobytes() for row in rows)
    header = struct.pack(">IIBBBBB", *samples.shape[1::-1], depth, colour, 0, 0, interlaced)
    parts = [b"IHDR" + header, *chunks, b"IDAT" + zlib.compress(data), b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(part) - 4) + part + struct.pack(">I", zlib.crc32(part))
        for part in parts
    )


def test_a_png_gives_the_same_key_at_any_depth_interlaced_or_not_and_with_any_gamma(server):
    bits = random_bits(16, 16)
    memory = Memory(server, 256)
    (memory.folder / "all").mkdir()
    gammas = [[], *([b"gAMA" + struct.pack(">I", gamma)] for gamma in (100000, 20000))]
    for depth in (8, 16):
        grey = 2 ** (depth - 1) - bits  # mid-grey, and the shade below it
        opaque = np.full(bits.shape, 2 ** (depth - 1))
        layouts = {0: [grey], 2: [grey] * 3, 4: [grey, opaque], 6: [grey] * 3 + [opaque]}
        for colour, channels in layouts.items():
            for interlaced in (0, 1):
                for number, chunks in enumerate(gammas):
                    data = png(np.dstack(channels), depth, colour, interlaced, *chunks)
                    written(memory, f"all/{depth}-{colour}-{interlaced}-{number}.png", data)
    assert keys(memory.store(memory.folder / "all")) == [as_text(bits)] * 48


def test_a_transparent_colour_is_unknown(server):
    memory = Memory(server, 3, "--unknown", "missing")
    data = png(np.array([[[0], [7], [65535]]]), 16, 0, 0, b"tRNS\0\7")
    assert keys(memory.store(written(memory, "a.png", data))) == ["1?0"]


def test_arrays_in_fortran_order(server):
    bits = random_bits(5, 24)
    packed = np.packbits(bits, axis=1)
    for array in [bits, bits.astype(">i8"), bits.reshape(5, 4, 6), packed, packed.astype("i8")]:
        memory = Memory(server, 24)
        items = memory.store(memory.saved(np.asfortranarray(array)))
        assert keys(items) == [as_text(row) for row in bits], array.shape
    memory = Memory(server, 120)
    path = memory.saved(np.asfortranarray(bits))
    whole = path.read_bytes()
    memory.refuses(written(memory, "b.npy", whole[:-1]), "cut short")
    memory.refuses(written(memory, "b.npy", whole + b"\0"), "goes on")
    huge = whole.replace(b"(5, 24), }" + b" " * 9, b"(999999999, 120), }")
    memory.refuses(written(memory, "b.npy", huge), "1 GiB", "ascontiguousarray")
    assert keys(memory.store(path)) == [as_text(bits)]


@pytest.mark.parametrize("rows", [3, 8])  # 8 rows of 8 bytes are as many numbers as the key's bits
def test_signed_bytes_need_their_notation(server, rows):
    bits = random_bits(rows, 64)
    packed = np.packbits(bits, axis=1)
    offset = (packed.astype(int) - 128).astype("i1")
    for notation, array in [("int8", packed.view("i1")), ("int8-offset", offset)]:
        for dtype in ["i1", "i8"]:
            memory = Memory(server, 64)
            path = memory.saved(array.astype(dtype))
            memory.refuses(path, "--notation int8 ", "--notation int8-offset")
            items = memory.store(path, "--notation", notation)
            assert keys(items) == [as_text(row) for row in bits]


def test_an_array_of_rounded_integers_is_refused(server):
    hashes = np.random.default_rng(1).integers(0, 2**63, 8)
    memory = Memory(server, 64)
    memory.refuses(memory.saved(hashes.astype(float).astype("i8")), "rounded to a double")


@pytest.mark.parametrize(
    "networks, address",
    [(["192.0.2.0/24", "192.0.0.0/16"], "192.0.2.7"), (["2001:db8::/32", "::/0"], "2001:db8::7")],
)
def test_networks_are_keys_and_an_address_is_a_cue(server, networks, address):
    parsed = [ipaddress.ip_network(text) for text in networks]
    width = parsed[0].max_prefixlen
    memory = Memory(server, width, "--value-bits", 8, "--unknown", "wildcard", "--radius", 0)
    rows = "".join(f"{network} 0{port}\n" for port, network in enumerate(networks))
    assert keys(memory.store("-", "--notation", "ip", input=rows)) == [
        f"{int(network[0]):0{width}b}"[: network.prefixlen].ljust(width, "?") for network in parsed
    ]
    [answer] = server.json("recall", memory.name, address, "--notation", "ip")
    assert (answer["cue"], answer["output"], keys(answer["matches"])) == (address, "00", networks)


def test_integers_past_64_bits(server):
    number = str(3**80)
    memory = Memory(server, 128)
    assert keys(memory.store("-", "--notation", "int", input=number)) == [f"{3**80:0128b}"]
    assert keys(server.json("export", memory.name, "--notation", "int")) == [number]
