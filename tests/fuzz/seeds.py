"""Writes each fuzz target's first inputs to FOLDER/TARGET. They all mean patterns of 16 bits."""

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
    (4, b"sQ8="),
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
    npy("|u1", "(2, 2)", 4),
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
        "files": [file + bytes(20) for file in FILES],
        "stored": noise,
        "requests": noise,
    }
    for target, inputs in seeds.items():
        (folder / target).mkdir(parents=True, exist_ok=True)
        for number, data in enumerate(inputs):
            (folder / target / f"seed-{number}").write_bytes(data)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
