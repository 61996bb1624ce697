"""Small networks, data and molecules for the tests of training."""

import csv

import numpy as np
from network_files import Model, cfg_text
from peers.darknet_weights import read_weights, write_weights

# Has every layer that keeps state or draws random numbers.
LEARNER = """
    net width=6 height=6 channels=3 batch=4 learning_rate=0.02 train=x.npy
    convolutional filters=4 size=3 pad=1 batch_normalize=1 activation=leaky
    maxpool size=2 stride=2
    dropout probability=0.25
    connected output=3 activation=linear
    softmax
"""
MOLECULE_LEARNER = """
    net batch=4 optimizer=adam learning_rate=0.02 train=all.csv
    atoms rotate=1 shift=0.3 turns=2
    grid size=5 spacing=2
    coulomb units=V softening=1
    density elements=H,C,N+O
    route layers=-2,-1
    convolutional filters=4 size=3 pad=1 activation=swish
    convolutional filters=1 activation=linear
    sumpool scale=0.05
    cost type=smooth
"""


def write_cfg(folder, outline, name="m.cfg"):
    (folder / name).write_text(cfg_text(outline))
    return name


def write_arrays(folder, samples, targets):
    np.save(folder / "x.npy", np.asarray(samples, np.float32))
    np.save(folder / "y.npy", targets)


def learner(folder, outline=LEARNER, count=10):
    """A model, with random samples of three classes in x.npy and y.npy."""
    model = Model(folder, outline)
    samples = np.random.default_rng(3).random((count, *model.network.input_shape))
    write_arrays(folder, samples, np.arange(count) % 3)
    return model


def trained(darkfield, model, *keys):
    """The parameters after training from the model's own."""
    darkfield("train", model.cfg, model.weights, *keys, "-o", "new.weights")
    return read_weights(model.cfg.with_name("new.weights"), model.parameters)


def first_step(darkfield, folder, front, last, shape, count, *keys, status=0):
    """The weights of a connected layer after one step from zero, on a batch of `count` samples.

    Before [cost] they are targetsᵀ · inputs, so with the identity as targets they are the very
    samples that training saw. Returns them in the given shape, and the command's result.
    """
    write_cfg(folder, f"{front}\nconnected output={shape[0]} activation=linear\n{last}")
    zeros = [{"bias": np.zeros(shape[0], np.float32), "weights": np.zeros(shape, np.float32)}]
    write_weights(folder / "zero.weights", zeros)
    step = [f"batch={count}", f"learning_rate={count}", "max_batches=1", "-o", "new.weights"]
    result = darkfield("train", "m.cfg", "zero.weights", *step, *keys, status=status)
    return read_weights(folder / "new.weights", zeros)[0]["weights"], result


def read_log(path):
    """Columns by name, with NaN for an empty cell."""
    with path.open() as file:
        rows = list(csv.DictReader(file))
    return {key: np.array([float(row[key] or "nan") for row in rows]) for key in rows[0]}


def mol2_text(xyz, q, types, names=None):
    lines = ["@<TRIPOS>MOLECULE", "test", f"{len(q)} 0", "SMALL", "USER_CHARGES", "@<TRIPOS>ATOM"]
    for index, ((x, y, z), charge, kind) in enumerate(zip(xyz, q, types, strict=True)):
        name = names[index] if names else "X"
        lines.append(f"{index + 1} {name} {x:.4f} {y:.4f} {z:.4f} {kind} 1 MOL {charge:.4f}")
    return "\n".join(lines) + "\n"


def write_molecules(folder, sizes=(3, 1, 9, 5, 2, 7, 4, 6, 3, 8)):
    """0.mol2 and so on, far from the origin, and all.csv with half the atoms' count as target."""
    random = np.random.default_rng(4)
    molecules = []
    for index, size in enumerate(sizes):
        xyz = (random.uniform(-1, 1, (size, 3)) + random.uniform(-50, 50, 3)).round(4)
        q = random.uniform(-0.5, 0.5, size).round(4)
        elements = random.choice(["H", "C", "N", "O"], size)
        types = [name if name == "H" else f"{name}.3" for name in elements]
        (folder / f"{index}.mol2").write_text(mol2_text(xyz, q, types))
        molecules.append((xyz, q, elements))
    rows = (f"{index}.mol2,{size / 2}\n" for index, size in enumerate(sizes))
    (folder / "all.csv").write_text("file,target\n" + "".join(rows))
    return molecules


def molecule_learner(folder, name="m.cfg"):
    """Writes MOLECULE_LEARNER and its molecules, and returns the cfg's name."""
    write_molecules(folder)
    return write_cfg(folder, MOLECULE_LEARNER, name)
