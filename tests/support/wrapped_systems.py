"""Solutes and solvents as PQR files, and the places where a run puts their atoms."""

import numpy as np
from periodic_reference import nearest_image, waters

WATER_NAMES = (("O", -0.8), ("H1", 0.4), ("H2", 0.4))
DODECAHEDRON = 56 * np.array([[1, 0, 0], [0, 1, 0], [0.5, 0.5, 0.5**0.5]])
IMAGES = np.indices((5, 5, 5)).reshape(3, -1).T - 2


def pqr_text(rows):
    """Each row is an atom's name, its residue's name and number, its position and its charge."""
    return "".join(
        f"ATOM 1 {name} {residue} {number} {x:.3f} {y:.3f} {z:.3f} {q:.3f} 1.5\n"
        for name, residue, number, (x, y, z), q in rows
    )


def cell_sites(cell, size):
    return (np.indices(size).reshape(3, -1).T + 0.5) / size @ cell


def water_sites(cell, spacing=3.1):
    return cell_sites(cell, np.round(np.linalg.norm(cell, axis=1) / spacing).astype(int))


def water_rows(oxygens, first=1000):
    xyz = waters(oxygens, np.random.default_rng(0)).reshape(-1, 3, 3)
    return [
        (name, "HOH", first + i, position, q)
        for i, molecule in enumerate(xyz)
        for (name, q), position in zip(WATER_NAMES, molecule, strict=True)
    ]


def wrapped(xyz, cell):
    return xyz @ np.linalg.inv(cell) % 1 @ cell


def nearest_distances(points, centres, cell):
    """From each point to the nearest image of any centre."""
    offsets = nearest_image(points[:, None] - centres, cell)
    shifts = IMAGES[np.abs(IMAGES).max(axis=1) < 2] @ cell
    return np.min([np.linalg.norm(offsets + s, axis=2).min(axis=1) for s in shifts], axis=0)


def turned(xyz, random):
    """About their mean, at random."""
    rotation, _ = np.linalg.qr(random.normal(size=(3, 3)))
    return (xyz - xyz.mean(0)) @ (rotation * np.linalg.det(rotation)) + xyz.mean(0)


def placed(darkfield, folder, *arguments, **options):
    """The report of a run at the atoms, and their positions in each of its frames."""
    command = "run", "probe", *arguments, "field=0", "-nogpu", "-o", "at%d.txt", "--json"
    report = darkfield(*command, **options).json
    tables = [folder / f"at{i}.txt" for i in range(report["frames"])]
    return report, np.array([np.loadtxt(table, usecols=range(3), ndmin=2) for table in tables])
