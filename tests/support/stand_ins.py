"""Tiny files under the names that the manual's commands use."""

import shutil
import struct

import esp_files as esp
import numpy as np
from decks import ION, deck, elec
from network_files import CLASSIFIER, DETECTOR, Model, write_noise
from peers import fclib
from peers.darknet_weights import write_weights
from periodic_systems import bilayer, solvated_peptide
from reference import ROOT, grid_points, potential, write_dcd
from scipy import sparse
from training_files import mol2_text, write_molecules

SYMBOLS, XYZ = esp.PROPANOATE
NAMES = "CB HB1 HB2 HB3 CA HA1 HA2 C O OXT".split()
MASSES = {"H": 1.008, "C": 12.011, "O": 15.999}
LIGAND = mol2_text(XYZ, esp.CHARGES, "C.3 H H H C.3 H H C.2 O.co2 O.co2".split(), NAMES)


def pqr_text(names, xyz, charges):
    rows = enumerate(zip(names, xyz, charges, strict=True), 1)
    return "".join(
        f"ATOM {i} {name} ALA 1 {x:.3f} {y:.3f} {z:.3f} {q:.4f} 1.5\n"
        for i, (name, (x, y, z), q) in rows
    )


def molecules(folder):
    for name in ("protein.pqr", "achbp.pqr"):
        (folder / name).write_text(pqr_text(NAMES, XYZ, esp.CHARGES))
    # Long enough for all of its ions to be placed.
    chain = np.outer(np.arange(18), [3, 0, 0])
    (folder / "rna.pqr").write_text(pqr_text(["P"] * 18, chain, [-1] * 18))
    atoms = enumerate(zip(NAMES, SYMBOLS, esp.CHARGES, strict=True), 1)
    rows = (f"{i} A 1 ALA {name} {kind} {q:.4f} {MASSES[kind]} 0\n" for i, (name, kind, q) in atoms)
    (folder / "system.psf").write_text("PSF\n\n10 !NATOM\n" + "".join(rows))
    frames = XYZ + np.random.default_rng(0).normal(0, 0.02, (12, 10, 3))
    for name in ("run.dcd", "part1.dcd", "part2.dcd"):
        write_dcd(folder / name, frames)
    drug = mol2_text(XYZ + 8, esp.CHARGES, SYMBOLS, NAMES)
    (folder / "drug.mol2").write_text(drug)
    (folder / "sites.txt").write_text("5 0 0\n0 5 0\n")
    (folder / "ligand.pdb").write_text(
        "HETATM    1  C1  LIG A   1       5.000   0.000   0.000  1.00  0.00           C\n"
    )


def simulations(folder):
    for name in ("topol.tpr", "topol.top", "conf.gro"):
        shutil.copy(ROOT / f"tests/io/samples/mixture{name[-4:]}", folder / name)
    # The five atoms of the run's output group, which are too few for XTC to compress.
    lines = (folder / "conf.gro").read_text().splitlines()
    xyz = [float(x) for line in (*lines[2:6], lines[14]) for x in line[20:].split()]
    frame = struct.pack(">3i10fi15f", 1995, 5, 0, 0, *3 * np.eye(3).ravel(), 5, *xyz)
    (folder / "traj.xtc").write_bytes(2 * frame)
    for name, write in ("peptide", solvated_peptide), ("membrane", bilayer):
        write(folder)
        for suffix in (".psf", ".dcd"):
            (folder / f"a{suffix}").rename(folder / f"{name}{suffix}")


def fits(folder):
    for seed, name in enumerate(("ligand.esp", "a.esp", "b.esp")):
        (folder / name).write_text(esp.gaussian(*esp.conformer(seed, 60)))
    (folder / "esp.dat").write_text(esp.espot(*esp.conformer(0, 60)))
    (folder / "stage1.in").write_text(esp.control([0] * 9 + [9], "qwt = 0.0005"))
    second = [0, 0, 2, 2, 0, 0, 6, -1, -1, -1]
    (folder / "stage2.in").write_text(esp.control(second, "qwt = 0.001, iqopt = 2"))
    (folder / "ligand.mol2").write_text(LIGAND)

    water = np.vstack([esp.WATER, [0, 0.3, 0]])
    charges = [0, 0.55, 0.55, -1.1]
    (folder / "sites.pqr").write_text(pqr_text(["O", "H1", "H2", "EP"], water, charges))
    points = grid_points({"origin": [-4] * 3, "spacing": [1.5] * 3, "size": [6] * 3})
    (folder / "reference.dx").write_text(
        "object 1 class gridpositions counts 6 6 6\norigin -4 -4 -4\n"
        "delta 1.5 0 0\ndelta 0 1.5 0\ndelta 0 0 1.5\n"
        "object 2 class gridconnections counts 6 6 6\n"
        "object 3 class array type double rank 0 items 216 data follows\n"
        + esp.numbers(potential(water, charges, points).reshape(-1, 3))
    )


def networks(folder):
    trainable = CLASSIFIER.replace("channels=3", "channels=3 max_batches=2").replace("=7", "=3")
    Model(folder, DETECTOR, "yolov4-tiny")
    Model(folder, DETECTOR, "yolov4")
    Model(folder, CLASSIFIER, "darknet19")
    write_weights(folder / "darknet19.conv.23", Model(folder, trainable, "net").parameters[:1])
    np.save(folder / "in.npy", np.zeros((2, 3, 10, 12), np.float32))
    (folder / "coco.names").write_text("cat\ndog\nfox\n")
    (folder / "imagenet.shortnames.list").write_text("\n".join("abcdefg"))
    (folder / "coco.data").write_text("classes = 3\nnames = coco.names\n")
    (folder / "pets.data").write_text("classes = 3\nnames = coco.names\ntrain = photos\n")
    for name in ("dog.jpg", "eagle.jpg", "photo.jpg", "shoe.png"):
        write_noise(folder / name)
    for part in ("photos", "held-out"):
        for name in ("cat", "dog", "fox"):
            write_noise(folder / part / name / "1.jpg")


def molecule_networks(folder):
    write_molecules(folder)
    for name in ("train.csv", "valid.csv", "test.csv"):
        shutil.copy(folder / "all.csv", folder / name)
    (folder / "library.mol2").write_text(2 * LIGAND)
    (folder / "more").mkdir()
    (folder / "more/one.mol2").write_text(LIGAND)
    (folder / "FreeSolv/mol2files_sybyl").mkdir(parents=True)
    for index in range(10):
        shutil.copy(folder / f"{index}.mol2", folder / "FreeSolv/mol2files_sybyl")
    (folder / "FreeSolv/database.txt").write_text("".join(f"{i}; C; x; -1\n" for i in range(10)))


def contacts(folder):
    problem = fclib.LocalProblem(sparse.eye(3), np.array([-1.0, 1, 0]), np.array([0.5]))
    (folder / "steps").mkdir()
    for name in ("pile.hdf5", "steps/1.hdf5", "steps/2.hdf5"):
        fclib.write(folder / name, problem)
    (folder / "arm.rows").write_text(
        "body 1 1 1 1 0 0 0 0 0 -1 0 0 0\nrow 0 -1 0 0 1 0 0 0 0 0 0 0 0 0 0 0 0 inf -1\n"
    )
    np.save(folder / "last.npy", np.ones(1))


def decks(folder):
    (folder / "deck.pqr").write_text(ION)
    (folder / "apbs.in").write_text(deck(elec("write pot dx pot"), molecules=["deck.pqr"]))


def write_all(folder):
    for write in (molecules, decks, simulations, fits, networks, molecule_networks, contacts):
        write(folder)
