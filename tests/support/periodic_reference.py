"""Lattice sums in float64, for small systems, and the files that carry their cells.

One charge gives q/r. The boundary is tin foil, a background cancels any net charge, and the mean
potential is zero. A cell's rows are its edges.
"""

import pickle
from functools import cache
from itertools import product

import numpy as np
from scipy.special import erf, erfc

VOLTS = 14.3996454784  # of one e at 1 Å
DECAY = 5.2  # both sums stop where their terms have fallen by exp(-DECAY²)
SKEWED = np.array([[14.0, 0, 0], [4, 13, 0], [-3, 5, 15]])


def lattice(basis, radius):
    """The lattice's vectors that are no longer than `radius`."""
    most = (radius * np.linalg.norm(np.linalg.inv(basis), axis=0)).astype(int)
    vectors = (np.indices(2 * most + 1).reshape(3, -1).T - most) @ basis
    return vectors[np.linalg.norm(vectors, axis=1) <= radius]


def nearest_image(offsets, cell):
    """The image whose fractions are smallest, which for a short offset is the nearest."""
    return offsets - np.round(offsets @ np.linalg.inv(cell)) @ cell


def pair_terms(offsets, sigma=0.0, split=0.0):
    """[potential, field] of a unit charge of width `sigma`, less one of width 1/(√2 split).

    At no distance the first counts for nothing, since the target is that charge.
    """
    r = np.linalg.norm(offsets, axis=-1, keepdims=True)
    apart = r > 1e-7
    r = np.where(apart, r, 1)

    def peak(a):
        return 2 * a / np.sqrt(np.pi) * np.exp(-((a * r) ** 2))

    share, change = erfc(split * r), -peak(split)
    if sigma:
        a = 1 / (np.sqrt(2) * sigma)
        share, change = erf(a * r) - erf(split * r), change + peak(a)
    value = np.where(apart, share / r, -2 * split / np.sqrt(np.pi))
    return np.concatenate([value, apart * offsets * (share / r - change) / r**2], axis=-1)


def ewald(xyz, q, cell, points, sigma=0.0):
    """Rows of the potential and the field's x, y and z."""
    arrays = [np.array(a, float, order="C") for a in (xyz, q, cell, points)]
    return remembered_ewald(pickle.dumps(arrays), sigma).copy()


@cache
def remembered_ewald(arrays, sigma):
    """Each backend and method is tested on the same systems."""
    xyz, q, cell, points = pickle.loads(arrays)
    volume = abs(np.linalg.det(cell))
    split = 4.5 / volume ** (1 / 3)
    k = lattice(2 * np.pi * np.linalg.inv(cell).T, 2 * DECAY * split)
    k = k[len(k) // 2 + 1 :]  # one of each ± pair
    k2 = (k * k).sum(axis=1)
    waves = 8 * np.pi / volume * np.exp(-k2 / (4 * split**2)) / k2 * (q @ np.exp(-1j * xyz @ k.T))
    factors = np.column_stack([np.ones(len(k)), -1j * k])
    rows = (np.exp(1j * points @ k.T) @ (waves[:, None] * factors)).real
    rows[:, 0] += np.pi * q.sum() / volume * (2 * sigma**2 - split**-2)

    offsets = nearest_image(points[:, None] - xyz, cell)
    cutoff = DECAY * max(1 / split, np.sqrt(2) * sigma)
    shifts = lattice(cell, cutoff + np.linalg.norm(offsets, axis=2).max())
    for row, own in zip(rows, offsets, strict=True):
        squares = 2 * own @ shifts.T + (own * own).sum(axis=1)[:, None] + (shifts**2).sum(axis=1)
        atom, shift = np.nonzero(squares < cutoff**2)
        row += q[atom] @ pair_terms(own[atom] + shifts[shift], sigma, split)
    return rows


def slab(xyz, q, cell, points, sigma=0.0):
    """`ewald` for a lattice of the first two edges, which lie in the xy plane.

    A sheet of charge gives -2π|z| times its density. The sum is taken in a cell so tall that its
    images act as sheets, whose known potential is then removed.
    """
    z, at = np.asarray(xyz)[:, 2], np.asarray(points)[:, 2]
    height = np.ptp(np.r_[z, at]) + 4 * np.linalg.norm(cell[:2], axis=1).max() + 12 * sigma
    tall = np.array([cell[0], cell[1], [0, 0, height]])
    rows = ewald(xyz, q, tall, points, sigma)
    apart, scale = at[:, None] - z, 2 * np.pi / abs(np.linalg.det(tall))
    rows[:, 0] -= scale * (apart**2 + sigma**2 + height**2 / 6) @ q
    rows[:, 3] += 2 * scale * apart @ q
    return rows


def nearest_shares(xyz, q, cell, points, sigma=0.0):
    """What the nearest image of each atom gives, as [point, atom, potential and field]."""
    offsets = np.asarray(points)[:, None] - xyz
    if cell is not None:
        images = (
            nearest_image(offsets, cell)[..., None, :] + list(product((-1, 0, 1), repeat=3)) @ cell
        )
        nearest = np.linalg.norm(images, axis=3).argmin(axis=2)
        offsets = np.take_along_axis(images, nearest[..., None, None], axis=2)[:, :, 0]
    return np.asarray(q)[:, None] * pair_terms(offsets, sigma)


def excluded_shares(xyz, q, cell, mask, sigma=0.0):
    """What each atom gets from the nearby atoms in its row of `mask`."""
    target, source = np.nonzero(mask)
    offsets = xyz[target] - xyz[source]
    rows = np.zeros((len(xyz), 4))
    terms = nearest_shares(np.zeros((1, 3)), [1], cell, offsets, sigma)[:, 0]
    np.add.at(rows, target, q[source, None] * terms)
    return rows


def plane_means(xyz, q, cell, axis, centre, fractions, sigma):
    """The potential and the charge density, by Fourier's series, at fractions from `centre`."""
    reciprocal = np.linalg.inv(cell)[:, axis]
    m = np.arange(1, 2 + 1.5 / (sigma * np.linalg.norm(reciprocal)))
    k = 2 * np.pi * m * np.linalg.norm(reciprocal)
    modes = np.exp(-2j * np.pi * np.outer(m, xyz @ reciprocal - centre)) @ q
    terms = (np.exp(2j * np.pi * np.outer(fractions, m)) * modes).real
    terms *= np.exp(-((k * sigma) ** 2) / 2)
    volume = abs(np.linalg.det(cell))
    return 8 * np.pi / volume * terms @ k**-2, (q.sum() + 2 * terms.sum(axis=1)) / volume


def cell_key(cell):
    return "cell=" + ",".join(repr(float(x)) for x in np.ravel(cell))


def write_psf(path, residues):
    """`residues` are (name, {atom: charge}, bonds by name); "-C" is C of the residue before.

    Returns the charges and the bonds.
    """
    atoms, bonds, before = [], [], {}
    for number, (residue, charges, pairs) in enumerate(residues, 1):
        index = {name: len(atoms) + i for i, name in enumerate(charges, 1)}
        for name, charge in charges.items():
            mass = {"H": 1.008, "C": 12.011, "N": 14.007, "O": 15.999, "P": 30.974}.get(name[0], 39)
            mass = 40.08 if name == "CAL" else mass
            atoms.append(
                f"{index[name]:8} A    {number:<4} {residue:4} {name:4} {name:4}"
                f" {charge:10.6f} {mass:13.4f} {0:11}"
            )
        bonds += [[(index | before)[name] for name in pair.split()] for pair in pairs]
        before = {f"-{name}": i for name, i in index.items()}
    lines = ["PSF", "", "       1 !NTITLE", " REMARKS test", "", f"{len(atoms):8} !NATOM", *atoms]
    lines += ["", f"{len(bonds):8} !NBOND: bonds"]
    for first in range(0, len(bonds), 4):
        lines.append("".join(f"{i:8}{j:8}" for i, j in bonds[first : first + 4]))
    path.write_text("\n".join(lines) + "\n\n")
    q = [round(charge, 6) for _, charges, _ in residues for charge in charges.values()]
    return np.array(q), np.array(bonds) - 1


WATER = ("TIP3", {"OH2": -0.834, "H1": 0.417, "H2": 0.417}, ["OH2 H1", "OH2 H2"])


def waters(oxygens, random):
    """Three atoms for each oxygen, turned at random."""
    shape = np.array([[0, 0, 0], [0.757, 0.586, 0], [-0.757, 0.586, 0]])
    turns = np.linalg.qr(random.normal(size=(len(oxygens), 3, 3)))[0]
    return (np.asarray(oxygens)[:, None] + shape @ turns).reshape(-1, 3)
