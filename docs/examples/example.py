"""Usage: python3 example.py [HOST:PORT]"""

import sys

import engram
import numpy as np

rng = np.random.default_rng(0)
keys = rng.random((10_000, 256)) < 0.5
cues = keys[:3] ^ (np.arange(256) < 20)  # with 20 wrong bits each

with engram.Client(sys.argv[1] if len(sys.argv) > 1 else "127.0.0.1:7411") as client:
    memory = client.create_memory("python-example", key_bits=256, radius=31)
    memory.store_many(keys, ids=[f"image{i}" for i in range(len(keys))])

    results = memory.recall_many(cues)
    print(results.found)  # [ True  True  True]
    print(results.best_ids, results.best_distances)  # ['image0' 'image1' 'image2'] [20 20 20]
    print(memory.recall("0xdecaf").found)  # False

    client.drop_memory("python-example")
