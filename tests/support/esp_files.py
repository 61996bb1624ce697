"""A molecule, its potential in each format, and a RESP fit that is independent of the product."""

import numpy as np

BOHR = 0.529177210903
NUMBERS = {"H": 1, "C": 6, "N": 7, "O": 8}


def parse(text):
    rows = [line.split() for line in text.strip().splitlines()]
    return [row[0] for row in rows], np.array([row[1:] for row in rows], float)


# Roughly CH3-CH2-COO⁻. The methyl is atoms 1 to 4, the methylene 5 to 7.
PROPANOATE = parse("""
C  0.00  0.00  0.00
H -0.40  1.02  0.00
H -0.38 -0.51  0.89
H -0.38 -0.51 -0.89
C  1.53  0.00  0.00
H  1.91  0.53  0.88
H  1.91  0.53 -0.88
C  2.12 -1.42  0.00
O  3.37 -1.51  0.05
O  1.31 -2.38 -0.05
""")
WATER = np.array([[0, 0, 0], [0.757, 0.586, 0], [-0.757, 0.586, 0]])
CHARGES = np.array([-0.2, 0.02, 0.06, 0.05, 0.04, -0.03, -0.02, 0.74, -0.85, -0.81])


def shell_points(xyz, count, seed=0):
    random = np.random.default_rng(seed)
    points = random.uniform(xyz.min(0) - 3, xyz.max(0) + 3, (8 * count, 3))
    nearest = np.linalg.norm(points[:, None] - xyz, axis=2).min(1)
    points = points[(nearest > 1.7) & (nearest < 3)][:count]
    assert len(points) == count
    return points


def merz_kollman_points(xyz, density=1, scales=(1.4, 1.6, 1.8, 2)):
    radii = np.array([{"H": 1.2, "C": 1.5, "O": 1.4}[symbol] for symbol in PROPANOATE[0]])
    shells = []
    for scale in scales:
        for centre, radius in zip(xyz, scale * radii, strict=True):
            steps = np.arange(int(4 * np.pi * radius**2 * density)) + 0.5
            z, turn = 1 - 2 * steps / len(steps), 2.39996 * steps
            ring = np.sqrt(1 - z * z)
            points = centre + radius * np.c_[ring * np.cos(turn), ring * np.sin(turn), z]
            distances = np.linalg.norm(points[:, None] - xyz, axis=2)
            shells.append(points[(distances > scale * radii - 1e-9).all(1)])
    return np.vstack(shells)


def design(xyz, points):
    return BOHR / np.linalg.norm(points[:, None] - xyz, axis=2)


def conformer(seed=0, count=400):
    """Atoms and points in Å, and a potential that no charges on the atoms give exactly."""
    random = np.random.default_rng(seed)
    xyz = PROPANOATE[1] + random.normal(0, 0.02, (10, 3))
    points = shell_points(xyz, count, seed)
    return xyz, points, design(xyz + random.normal(0, 0.05, xyz.shape), points) @ CHARGES


def resp(conformers, strength, rows, symbols=PROPANOATE[0]):
    """RESP charges. `rows` are linear constraints, each ({atom number: coefficient}, value)."""
    n = len(symbols)
    a = np.vstack([design(xyz, points) for xyz, points, _ in conformers])
    v = np.concatenate([values for _, _, values in conformers])
    c = np.array([[terms.get(i + 1, 0) for i in range(n)] for terms, _ in rows]).reshape(-1, n)
    weights = strength * len(conformers) * (np.array(symbols) != "H")
    right = np.concatenate([a.T @ v, [value for _, value in rows]])
    gram, q = a.T @ a, np.zeros(n)
    for _ in range(200):
        top = gram + np.diag(weights / np.hypot(q, 0.1))
        whole = np.block([[top, c.T], [c, np.zeros((len(c),) * 2)]])
        last, q = q, np.linalg.solve(whole, right)[:n]
        if np.abs(q - last).max() < 1e-9:
            return q
    raise AssertionError("the reference did not converge")


def total(atoms, value):
    return [(dict.fromkeys(atoms, 1), value)]


def equal(first, *others):
    return [({first: 1, other: -1}, 0) for other in others]


def two_stages(conformers):
    whole = total(range(1, 11), -1)
    first = resp(conformers, 0.0005, whole + equal(9, 10))
    frozen = [({atom: 1}, first[atom - 1]) for atom in (8, 9, 10)]
    return resp(conformers, 0.001, whole + frozen + equal(2, 3, 4) + equal(6, 7))


def numbers(rows, form="{:16.8E}"):
    return "".join("".join(map(form.format, row)) + "\n" for row in rows)


def table(xyz, points, values):
    return numbers(np.column_stack([values, points / BOHR]))


def gaussian(xyz, points, values):
    text = " ESP FILE - ATOMIC UNITS\n CHARGE =  -1 - MULTIPLICITY =   1\n"
    text += f" ATOMIC COORDINATES AND ESP CHARGES. #ATOMS = {len(xyz):8}\n"
    for symbol, at in zip(PROPANOATE[0], xyz / BOHR, strict=True):
        text += f"  {symbol:6}" + numbers([[*at, 0]]).replace("E", "D")
    text += f" ESP VALUES AND GRID POINT COORDINATES. #POINTS ={len(points):8}\n"
    return text + table(xyz, points, values).replace("E", "D")


def espot(xyz, points, values):
    atoms = "".join(" " * 17 + numbers([at]) for at in xyz / BOHR)
    return f"{len(xyz):5}{len(points):5}    0\n" + atoms + table(xyz, points, values)


def xyz_file(xyz, symbols=PROPANOATE[0]):
    rows = (symbol + numbers([at]) for symbol, at in zip(symbols, xyz, strict=True))
    return f"{len(xyz)}\n\n" + "".join(rows)


def control(vary, keys="", copies=1, charge=-1, weights=None):
    """A control file for AmberTools' resp, with atoms equivalenced across all molecules."""
    text = f"title\n &cntrl nmol = {copies},\n {keys}\n &end\n"
    for weight in weights or [1] * copies:
        text += f"{weight:10.5f}\nmolecule\n{charge:5}{len(vary):5}\n"
        pairs = zip(PROPANOATE[0], vary, strict=True)
        text += "".join(f"{NUMBERS[symbol]:5}{ivary:5}\n" for symbol, ivary in pairs) + "\n"
    text += "\n"
    for atom in range(1, len(vary) + 1) if copies > 1 else []:
        text += f"{copies:5}\n" + "".join(f"{m + 1:5}{atom:5}" for m in range(copies)) + "\n"
    return text + "\n"
