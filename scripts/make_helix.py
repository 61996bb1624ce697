#!/usr/bin/env python3
"""Prints data/helix.pqr: two ideal alpha helices, one basic and one acidic, side by side.

The geometry is built from textbook bond lengths and angles. The charges are a rough model with
the right total for each residue, meant for a demonstration and not for research.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

Vector = tuple[float, float, float]

CHAINS = {"A": "AKAAKKAAKAAKKAAKAAKKAAKA", "B": "AEAAEEAAEAAEEAAKAAEEAAEA"}
PHI, PSI, OMEGA = -57.0, -47.0, 180.0
RADII = {"H": 1.1, "C": 1.9, "N": 1.8, "O": 1.65}
BACKBONE_CHARGES = {"N": -0.35, "H": 0.25, "CA": 0.1, "C": 0.5, "O": -0.5}


class Branch(NamedTuple):
    """A side-chain atom, bonded to the last of the three atoms that place it."""

    name: str
    after: tuple[str, str, str]
    length: float
    angle: float
    torsion: float
    charge: float


BETA = Branch("CB", ("C", "N", "CA"), 1.53, 110.5, -122.5, 0.0)
STEM = [BETA, Branch("CG", ("N", "CA", "CB"), 1.53, 113.0, -70.0, 0.0)]
LYSINE = [
    Branch("CD", ("CA", "CB", "CG"), 1.53, 112.0, 180.0, 0.0),
    Branch("CE", ("CB", "CG", "CD"), 1.53, 112.0, 180.0, 0.25),
    Branch("NZ", ("CG", "CD", "CE"), 1.49, 112.0, 180.0, 0.75),
]
GLUTAMATE = [
    Branch("CD", ("CA", "CB", "CG"), 1.52, 113.0, 180.0, 0.3),
    Branch("OE1", ("CB", "CG", "CD"), 1.25, 118.0, -20.0, -0.65),
    Branch("OE2", ("CB", "CG", "CD"), 1.25, 118.0, 160.0, -0.65),
]
RESIDUES = {"A": ("ALA", [BETA]), "K": ("LYS", STEM + LYSINE), "E": ("GLU", STEM + GLUTAMATE)}


def mix(*terms: tuple[float, Vector]) -> Vector:
    x, y, z = (sum(weight * v[axis] for weight, v in terms) for axis in range(3))
    return x, y, z


def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


def unit(v: Vector) -> Vector:
    return mix((1 / math.hypot(*v), v))


def place(a: Vector, b: Vector, c: Vector, length: float, angle: float, torsion: float) -> Vector:
    """The atom bonded to c, with the angle b-c-d and the torsion a-b-c-d in degrees."""
    along = unit(mix((1, c), (-1, b)))
    normal = unit(cross(mix((1, b), (-1, a)), along))
    bend, twist = math.radians(angle), math.radians(torsion)
    return mix(
        (1, c),
        (-length * math.cos(bend), along),
        (length * math.sin(bend) * math.cos(twist), cross(normal, along)),
        (length * math.sin(bend) * math.sin(twist), normal),
    )


def helix(sequence: str) -> Iterator[dict[str, Vector]]:
    n, ca, c = (0.0, 0.0, 0.0), (1.458, 0.0, 0.0), (2.005, 1.424, 0.0)
    for letter in sequence:
        atoms = {"N": n, "H": place(c, ca, n, 1.01, 119.0, PHI + 180), "CA": ca, "C": c}
        atoms["O"] = place(n, ca, c, 1.231, 120.5, PSI + 180)
        for name, (i, j, k), length, angle, torsion, _ in RESIDUES[letter][1]:
            atoms[name] = place(atoms[i], atoms[j], atoms[k], length, angle, torsion)
        yield atoms
        n = place(n, ca, c, 1.329, 116.2, PSI)
        ca = place(atoms["CA"], c, n, 1.458, 121.7, OMEGA)
        c = place(c, n, ca, 1.525, 111.2, PHI)


def main() -> None:
    print("REMARK   Made by scripts/make_helix.py. The charges are only a rough model.")
    serial = 0
    for index, (chain, sequence) in enumerate(CHAINS.items()):
        residues = list(helix(sequence))
        axis = mix((1, residues[18]["CA"]), (-1, residues[0]["CA"]))  # 18 residues are 5 turns
        aside = unit(cross(axis, (0.0, 1.0, 0.0)))
        for number, (letter, atoms) in enumerate(zip(sequence, residues, strict=True), 1):
            residue, branches = RESIDUES[letter]
            charges = BACKBONE_CHARGES | {branch.name: branch.charge for branch in branches}
            for name, position in atoms.items():
                serial += 1
                x, y, z = mix((1, position), (11.5 * index, aside))
                print(
                    f"ATOM  {serial:5}  {name:<3} {residue} {chain}{number:4}    "
                    f"{x:8.3f}{y:8.3f}{z:8.3f} {charges[name]:7.4f} {RADII[name[0]]:6.4f}"
                )
    print("END")


if __name__ == "__main__":
    main()
