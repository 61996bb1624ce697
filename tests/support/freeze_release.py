"""Writes tests/released/MAJOR.MINOR for the built version. See docs/compatibility.md."""

import contextlib
import json
import os
import shutil
import tempfile
import warnings
from pathlib import Path

import public_interface
from reference import ROOT
from releases import RELEASED, promised, releases, results_of

import darkfield

# Resolved cfgs name their data by absolute paths, so use a folder that names no user.
WORK = Path("/tmp/darkfield-release")
SMALL = {"grid.size": 4, "spacing": 2.5, "turns": 2} | {f"{i}.filters": 2 for i in range(5, 10)}
LEARNING = {"max_batches": 10, "learning_rate": 0.05}


def stop_halfway(iteration, loss, rate):
    if iteration == 5:
        raise InterruptedError


def train_halfway(job, *files, outputs, **keys):
    with contextlib.suppress(InterruptedError):
        darkfield.train(job, *files, outputs=outputs, callback=stop_halfway, **keys)
    if outputs.endswith(".weights"):
        warnings.filterwarnings("ignore", ".*other values of max_batches$")
        darkfield.train(job, *files, outputs=outputs, resume=True, **keys | {"max_batches": 0})


def store():
    """Writes, among the inputs, each kind of file that Darkfield reads back."""
    darkfield.gpu_index = -1
    train_halfway("classifier.cfg", outputs="net.weights")
    keys = {"train": "molecules.csv", "batch": 2, **SMALL, **LEARNING}
    train_halfway("hydration", outputs="hydration.weights", **keys)
    keys = {"optimizer": "adam", "restraint": 0.01, **LEARNING}
    train_halfway("resp", "ligand.esp", outputs="fit.pqr", **keys)
    maps = ["map.dx", "map.mrc", "map.cube"]
    darkfield.run("potential", "water.mol2", size=(2, 3, 2), outputs=maps)
    darkfield.run("contacts", scene="wall", bodies=2, push=6, cfm=0.01, outputs="wall.rows")
    shutil.copy(ROOT / "data/tuning.cfg", ".")
    shutil.copytree(ROOT / "cfg", "cfg")


def main():
    release = RELEASED / darkfield.__version__.rpartition(".")[0]
    if not release.exists():
        shutil.copytree(releases()[-1], release)
    shutil.copytree(release / "inputs", WORK)
    try:
        os.chdir(WORK)
        store()
        shutil.rmtree(release / "stored", ignore_errors=True)
        inputs = shutil.ignore_patterns(*os.listdir(release / "inputs"))
        shutil.copytree(WORK, release / "stored", ignore=inputs)
    finally:
        os.chdir(ROOT)
        shutil.rmtree(WORK)

    (release / "darkfield").mkdir(exist_ok=True)
    shutil.copy(ROOT / "include/darkfield/darkfield.h", release / "darkfield")
    (release / "interface.txt").write_text(public_interface.describe())
    with tempfile.TemporaryDirectory() as folder:
        results = promised(results_of(release, Path(folder)))
    lines = (f"{json.dumps(name)}: {json.dumps(result)}" for name, result in results.items())
    (release / "results.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
