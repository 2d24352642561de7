"""Writes each fuzz target's first inputs to FOLDER/TARGET. Most mean patterns of 16 bits."""

import gzip
import random
import struct
import sys
import zlib
from pathlib import Path

BITS = b"1011000100001111"
NOTATIONS = [
    (0, BITS),
    (0, b"10110001????1111"),
    (0, b"[1. -1. 1.000e+00" + b" -1" * 13 + b"]"),
    (0, b"b10f"),
    (0, b"0x00B10F"),
    (3, b"-20209"),
    (3, b"1.23E+18"),
    (3, b"18446744073709551617"),
    (4, b"sQ8="),
    (0, b"10110001****1111"),
    (0, b"0b100001111"),
    (0, b"\\xb10f"),
    (5, b"192.0.2.0/24"),
    (5, b"2001:db8::/32"),
    (6, b"[177, 15]"),
    (7, b"-79,15"),
    (8, b"49 -113"),
]


def npy(kind: str, shape: str, size: int, fortran: bool = False) -> bytes:
    header = f"{{'descr': '{kind}', 'fortran_order': {fortran}, 'shape': {shape}, }}\n".encode()
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + bytes(size)


def png(colour: int, channels: int) -> bytes:
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", 4, 4, 8, colour, 0, 0, 0),
        b"IDAT" + zlib.compress((b"\0" + b"\0\xff" * 2 * channels) * 4),
        b"IEND",
    ]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


FILES = [
    b"# comment\n" + BITS + b"\r\n0xb10f\n",
    b"b10f 0f1e\n1234|abcd\n",
    b"1 -1 " * 8 + b"\n",
    b"45327\n-20209\n1.2E+4\n",
    b'\xef\xbb\xbfTitle\nid;Key;payload;tags\na;b10f;"x""\ny";"p, q"\n',
    b"id,hash,value\na,b10f,0001\n",
    b"key\tid\tother\nb10f\t\xc3\xa9\t1\n",
    b'{"id":"a\\u00e9","key":"b10f","payload":"x","tags":["t"]}\n',
    b'{"id":1,"key":[' + b"1,0," * 7 + b'true,null],"payload_base64":"/w=="}\n',
    b'{"key":45327,"value":"b10f","payload":{"a":[1.5]}}\n',
    b'[{"id":"a","key":"b10f"},\n"0f1e",[177,15]]',
    b'{\n"a":"b10f",\n"b":{"key":"0f1e","payload":1e999}\n}',
    b'{"n":1,"key":["b10f","0f1e"],"more":{}}',
    b'{"rows":[{"key":"b10f","hash":"ff00"}]}',
    b'{\n"key":"b10f"\n}\n{\n"key":"0f1e"\n}\n',
    b"#FPS1\n#num_bits=16\n0300\ta\tmore\n",
    b",0,1\na,177,15\n",
    b"id," + b",".join(b"p%d" % bit for bit in range(16)) + b"\na" + b",1,0" * 8 + b"\n",
    b"0b1\n\\xb10f\n",
    "id\tkey\r\né\tb10f\r\n".encode("utf-16"),
    gzip.compress(b"id,key\na,b10f\n", mtime=0) * 2,
    gzip.compress(npy("|u1", "(2, 2)", 4), compresslevel=0, mtime=0),
    npy("|u1", "(2, 2)", 4),
    npy("|i1", "(3, 2)", 6),
    npy("|b1", "(2, 4, 4)", 32, fortran=True),
    npy("|b1", "(1, 4, 4)", 16),
    npy("<f4", "(2, 16)", 128, fortran=True),
    npy(">i2", "(3,)", 6),
    npy("<U4", "(1,)", 16),
    b"P1\n# comment\n4 4\n" + BITS,
    b"P4 8 2\n\xb1\x0f",
    *(png(colour, channels) for colour, channels in [(0, 1), (2, 3), (4, 2), (6, 4)]),
]


def main(folder: Path) -> None:
    # The targets take their choices from the end of an input. For two, any bytes are choices.
    noise = [random.Random(seed).randbytes(32 + 4 * seed) for seed in range(100)]
    seeds = {
        "notation": [text + bytes([0, 0, 0, notation]) for notation, text in NOTATIONS],
        "files": [file + bytes(24) for file in FILES],
        "stored": noise,
        "requests": noise,
    }
    for target, inputs in seeds.items():
        (folder / target).mkdir(parents=True, exist_ok=True)
        for number, data in enumerate(inputs):
            (folder / target / f"seed-{number}").write_bytes(data)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
