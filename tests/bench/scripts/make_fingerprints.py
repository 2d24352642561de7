"""Turns SMILES, one a line on standard input, into an FPS file on standard output.

`morgan` gives Morgan fingerprints of radius 2 in 2,048 bits, and `maccs` the 166 MACCS keys.
It needs Debian's python3-rdkit.
"""

import argparse
import importlib
import sys

# RDKit has no type annotations, and the linters run without it.
chem = importlib.import_module("rdkit.Chem")
descriptors = importlib.import_module("rdkit.Chem.rdMolDescriptors")

WIDTHS = {"morgan": 2048, "maccs": 166}


def ones(kind: str, molecule: object) -> list[int]:
    if kind == "maccs":
        # RDKit numbers these keys from 1.
        return [key - 1 for key in descriptors.GetMACCSKeysFingerprint(molecule).GetOnBits()]
    return list(descriptors.GetMorganFingerprintAsBitVect(molecule, 2, WIDTHS[kind]).GetOnBits())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=WIDTHS)
    kind = parser.parse_args().kind
    print(f"#FPS1\n#num_bits={WIDTHS[kind]}")
    for number, line in enumerate(sys.stdin, start=1):
        # RDKit says on standard error why it cannot read a molecule.
        if molecule := chem.MolFromSmiles(line):
            bits = sum(1 << one for one in ones(kind, molecule))
            print(f"{bits.to_bytes((WIDTHS[kind] + 7) // 8, 'little').hex()}\t{number}")


if __name__ == "__main__":
    main()
