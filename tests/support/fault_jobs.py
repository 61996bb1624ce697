"""A tiny job of each kind, for the tests that make OpenCL or the disk fail."""

import os
import shutil
from dataclasses import dataclass, field

import esp_files as esp
import numpy as np
from network_files import CLASSIFIER, Model
from reference import ROOT, read_pqr, write_dcd
from training_files import learner, molecule_learner, write_cfg

THOROUGH = os.environ.get("DARKFIELD_TEST_THOROUGH") == "1"


@dataclass
class Job:
    words: str
    outputs: str = "out.npy"
    tuning: str = ""
    devices: str = "0"
    env: dict = field(default_factory=dict)
    tolerance: float = 2e-5

    @property
    def trains(self):
        return self.words.startswith("train")

    @property
    def command(self):
        return [*self.words.split(), *(f"-o{name}" for name in self.outputs.split())]


def write_inputs(folder):
    shutil.copy(ROOT / "data/helix.pqr", folder / "a.pqr")
    for name in "squares.cfg", "squares.cl":
        shutil.copy(ROOT / "examples" / name, folder)
    random = np.random.default_rng(1)
    xyz, _ = read_pqr(folder / "a.pqr")
    write_dcd(folder / "a.dcd", xyz + random.normal(0, 0.2, (3, *xyz.shape)))
    np.savetxt(folder / "points.txt", xyz.mean(0) + random.uniform(15, 20, (9, 3)))
    Model(folder, CLASSIFIER, "classifier")
    np.save(folder / "in.npy", random.random((3, 3, 10, 12), np.float32))
    np.save(folder / "large.npy", random.random((3, 3, 48, 64), np.float32))
    learner(folder)
    molecule_learner(folder, "molecules.cfg")
    layers = "[net]\n[atoms]\n[grid]\nspacing=4\n[coulomb]\nmethod=direct\n"
    (folder / "two_ions.cfg").write_text(layers + "[ions]\nion=K\ncount=1\n" * 2)
    (folder / "a.esp").write_text(esp.gaussian(*esp.conformer(count=60)))
    descent = "net optimizer=adam learning_rate=0.02\natoms\npoints\ncoulomb\ncost"
    write_cfg(folder, descent, "descent.cfg")
