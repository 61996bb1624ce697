"""Peak memory and time on the CPU: a 256³ map, and each limited quantity at 1x and 10x."""

import gzip
from collections.abc import Callable
from pathlib import Path

import numpy as np

from .common import ACHBP, Session
from .sizes import write_water

Job = list[object]


def atoms(folder: Path, count: int) -> Job:
    write_water(folder / "water.pqr", round((count / 3) ** (1 / 3)))
    return ["potential", "water.pqr", "spacing=2"]


def grid_points(_: Path, count: int) -> Job:
    side = round(count ** (1 / 3))
    return ["potential", ACHBP, f"size={side}", f"spacing={128 / side}"]


def write_model(folder: Path, layers: int) -> None:
    """Convolutions of 8 channels on 64 x 64 pixels, and a classifier's head."""
    layer = "[convolutional]\nfilters=8\nsize=3\npad=1\nactivation=leaky\n"
    net = "[net]\nwidth=64\nheight=64\nchannels=3\n"
    (folder / "m.cfg").write_text(net + layer * layers + "[avgpool]\n[softmax]\n")
    values = np.random.default_rng(0).normal(0, 0.1, 8 * 28 + (layers - 1) * 8 * 73)
    header = np.array([0, 2, 0, 0, 0], "<i4")
    (folder / "m.weights").write_bytes(header.tobytes() + values.astype("<f4").tobytes())


def layers(folder: Path, count: int) -> Job:
    write_model(folder, count)
    np.save(folder / "x.npy", np.ones((1, 3, 64, 64), np.float32))
    return ["m.cfg", "m.weights", "x.npy"]


def pixels(folder: Path, count: int) -> Job:
    import cv2

    write_model(folder, 1)
    coarse = np.random.default_rng(0).integers(0, 256, (200, 200, 3), np.uint8)
    cv2.imwrite(str(folder / "photo.jpg"), cv2.resize(coarse, (round(count**0.5),) * 2))
    return ["m.cfg", "m.weights", "photo.jpg"]


def line_bytes(folder: Path, count: int) -> Job:
    (folder / "long.xyzq").write_text(("0 0 0 1 #".ljust(count, "-") + "\n") * 10_000)
    return ["potential", "long.xyzq"]


def unpacked_bytes(folder: Path, count: int) -> Job:
    write_water(folder / "water.pqr", round((count / 210) ** (1 / 3)))
    (folder / "water.pqr.gz").write_bytes(gzip.compress((folder / "water.pqr").read_bytes(), 1))
    return ["potential", "water.pqr.gz", "size=1"]


def bodies(_: Path, count: int) -> Job:
    return ["contacts", "scene=wall", f"bodies={count}", "sweeps=20"]


USUAL: dict[Callable[[Path, int], Job], int] = {
    atoms: 100_000,
    grid_points: 256**3,
    layers: 160,
    pixels: 12_000_000,
    line_bytes: 1_000,
    unpacked_bytes: 10_000_000,
    bodies: 10_000,
}


def growth(session: Session) -> None:
    """Whole commands on the CPU at a usual size, and at ten times that."""
    for make, usual in USUAL.items():
        for count in (usual, 10 * usual):
            seconds, peak = session.peak("run", *make(session.folder, count), "-nogpu")
            work = f"{count:,} {make.__name__.replace('_', ' ')}"
            session.record(work, "darkfield", seconds, peak_mb=peak)


def peaks(session: Session) -> None:
    """achbp.pqr on 256³ points with -nogpu, by each method."""
    for method in ("direct", "fast"):
        keys = ["size=256", f"method={method}", "-nogpu", "-o", "map.dx"]
        seconds, peak = session.peak("run", "potential", ACHBP, *keys)
        figures = {"peak_mb": peak, "map_mb": 4 * 256**3 / 1e6}
        session.record(f"achbp, 256³, {method}", "darkfield", seconds, **figures)
