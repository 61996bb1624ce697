"""Training beside Debian's darknet on the CPU, and its memory."""

import gzip
from pathlib import Path

import numpy as np

from . import libdarknet
from .common import Floats, Session, Unavailable

FASHION = Path("/usr/share/datasets/fashion-mnist")
TRAIN_IMAGES = FASHION / "train-images-idx3-ubyte.gz"
TEST_IMAGES = FASHION / "t10k-images-idx3-ubyte.gz"
BATCH = 32  # of hydration and of fashion_small.cfg
EPOCH = 60000 // BATCH
DARKNET_ITERATIONS = EPOCH // 15
# A Sybyl type for each of hydration's density channels, and about its share of FreeSolv's atoms.
TYPES = ["H", "C.3", "N.3", "O.3", "S.3", "F", "Cl", "Br"]
SHARES = [0.52, 0.36, 0.02, 0.05, 0.01, 0.01, 0.02, 0.01]


def write_molecules(folder: Path, count: int = 512) -> tuple[Floats, Floats]:
    """molecules.csv, with 3 to 44 atoms each and 18 on average, as in a FreeSolv training fold.

    Returns the atoms and targets as TorchHydration takes them.
    """
    random = np.random.default_rng(0)
    sizes = np.clip(random.gamma(6.5, 18 / 6.5, count).round().astype(int), 3, 44)
    atoms = np.zeros((count, sizes.max(), 5))
    atoms[..., 4] = -1
    targets = random.normal(-3.8, 3.8, count)
    for index, size in enumerate(sizes):
        own = random.uniform(-1, 1, (size, 4)) * [4, 3, 2, 0.3]
        groups = random.choice(len(TYPES), size, p=SHARES)
        atoms[index, :size] = np.column_stack([own - own.mean(0), groups])
        text = f"@<TRIPOS>MOLECULE\nrandom\n{size} 0\nSMALL\nUSER_CHARGES\n@<TRIPOS>ATOM\n"
        for serial, (x, y, z, charge, group) in enumerate(atoms[index, :size], 1):
            text += f"{serial} A {x:.4f} {y:.4f} {z:.4f} {TYPES[int(group)]} 1 MOL {charge:.4f}\n"
        (folder / f"molecule{index}.mol2").write_text(text)
    rows = (f"molecule{index}.mol2,{target:.2f}\n" for index, target in enumerate(targets))
    (folder / "molecules.csv").write_text("".join(rows))
    return atoms, targets


def fashion_small(session: Session) -> Path:
    if not TRAIN_IMAGES.exists():
        raise Unavailable("no dataset-fashion-mnist")
    for folder in session.models:
        if (cfg := folder / "fashion_small.cfg").exists():
            return cfg
    raise Unavailable("no fashion_small.cfg; name its folder with --models")


def time_darknet(session: Session, cfg: Path) -> float:
    """An epoch's seconds, from its first iterations, with the images already in memory."""
    count = DARKNET_ITERATIONS * BATCH
    with gzip.open(TRAIN_IMAGES) as file:
        pixels = np.frombuffer(file.read(16 + count * 784)[16:], np.uint8).reshape(count, 784)
    with gzip.open(FASHION / "train-labels-idx1-ubyte.gz") as file:
        labels = np.frombuffer(file.read(8 + count)[8:], np.uint8)
    samples, targets = (pixels / 255).astype(np.float32), np.eye(10, dtype=np.float32)[labels]
    trained = session.folder / "darknet.weights"
    seconds = libdarknet.train(cfg, None, samples, targets, trained, session.threads)
    return seconds * EPOCH / DARKNET_ITERATIONS


def on_cpu(session: Session) -> None:
    """An epoch of fashion_small.cfg with -nogpu, and its test accuracy, beside Debian's darknet."""
    cfg = fashion_small(session)
    work = f"fashion_small epoch, {session.threads} thread{'s' * (session.threads > 1)}"
    keys = [f"train={TRAIN_IMAGES}", f"valid={TEST_IMAGES}", f"max_batches={EPOCH}"]
    report = session.darkfield("train", cfg, *keys, f"valid_every={EPOCH}", "-nogpu", "-q")
    ours = EPOCH * report["iteration_seconds"]
    figures = {"accuracy": report["valid"]["accuracy"]}
    figures["command_seconds"] = report["seconds"]["total"]
    try:
        peer = time_darknet(session, cfg)
        timed = f"{DARKNET_ITERATIONS} of {EPOCH} iterations"
        session.record(work, "Debian's darknet", peer, scaled_from=timed)
        figures["speedup"] = peer / ours
    except Unavailable as reason:
        print(f"{work}: {reason}")
    session.record(work, "darkfield", ours, **figures)


def record_memory(session: Session, name: str, epoch: int, *arguments: object) -> None:
    """A run's peak is the most that was resident by the end of its last epoch."""
    for epochs in (1, 10):
        seconds, peak = session.peak("train", *arguments, f"max_batches={epochs * epoch}", "-nogpu")
        session.record(f"{name}, to epoch {epochs}", "darkfield", seconds, peak_mb=peak)


def memory(session: Session) -> None:
    """Resident memory by the first and the tenth epoch, of molecules and of images, with -nogpu."""
    _, targets = write_molecules(session.folder)
    keys = ["train=molecules.csv", "grid.size=8", "spacing=3"]
    record_memory(session, "hydration at 8³", len(targets) // BATCH, "hydration", *keys)
    cfg = fashion_small(session)
    record_memory(session, "fashion_small, 10,000", -(-10000 // BATCH), cfg, f"train={TEST_IMAGES}")
