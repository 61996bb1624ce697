"""freesolv_csv.py, cross_validate.py and sweep.py, run as commands."""

import csv
import io
import json
import tarfile

import numpy as np
import pytest
from programs import python
from reference import PROGRAM, ROOT
from training_files import MOLECULE_LEARNER, molecule_learner, write_cfg

KEYS = ["max_batches=3", "-nogpu"]
IDS = [f"mobley_{number}" for number in (9, 10, 8, 700, 61, 5, 44)]


@pytest.fixture
def script(tmp_path):
    def run(name, *arguments, status=0):
        # Isolated from site-packages, since they need the standard library alone.
        command = ["-S", "-B", ROOT / f"scripts/{name}.py"]
        command += [] if name == "freesolv_csv" else [f"--program={PROGRAM}"]
        finished = python(*command, *arguments, cwd=tmp_path, status=status)
        assert "Traceback" not in finished.stderr
        return finished

    return run


def rows(path):
    return list(csv.reader(path.read_text().splitlines()))[1:]


def write_database(folder, members, archive="mol2files_gaff.tar.gz"):
    folder.mkdir()
    lines = (f"{name}; C; a name, with a comma; {-n}.5; 0.6; 9\n" for n, name in enumerate(IDS))
    (folder / "database.txt").write_text("# id; SMILES; name; value\n" + "".join(lines))
    with tarfile.open(folder / archive, "w:gz") as file:
        for name in members:
            member = tarfile.TarInfo(name)
            member.size = len(name)
            file.addfile(member, io.BytesIO(name.encode()))


@pytest.mark.parametrize("unpacked", [False, True])
def test_freesolv_folds_go_by_sorted_id(script, tmp_path, unpacked):
    members = [f"mol2files_gaff/{name}.mol2" for name in IDS]
    write_database(tmp_path / "db", [] if unpacked else [*members, "../stray.mol2"])
    if unpacked:
        (tmp_path / "db/mol2files_gaff").mkdir()
        for name in members:
            (tmp_path / "db" / name).write_text(name)
    script("freesolv_csv", "db", "out")
    every = [[f"gaff/{name}.mol2", f"{-IDS.index(name)}.5"] for name in sorted(IDS)]
    assert rows(tmp_path / "out/all.csv") == every
    for fold in range(5):
        test = every[fold::5]
        assert rows(tmp_path / f"out/test{fold}.csv") == test
        assert rows(tmp_path / f"out/train{fold}.csv") == [r for r in every if r not in test]
    assert all((tmp_path / "out" / file).read_text().endswith(file) for file, _ in every)
    assert not list(tmp_path.rglob("stray.mol2"))


def test_freesolv_names_a_missing_molecule(script, tmp_path):
    write_database(tmp_path / "db", [f"{name}.mol2" for name in IDS[1:]])
    assert IDS[0] in script("freesolv_csv", "db", "out", status=1).stderr
    assert not (tmp_path / "out").exists()


def test_the_real_freesolv(script, darkfield, tmp_path, real_data):
    script("freesolv_csv", real_data("freesolv"), "out")
    assert rows(tmp_path / "out/test0.csv")[0] == ["sybyl/mobley_1017962.mol2", "-2.49"]
    keys = ["train=out/all.csv", "batch=1", "max_batches=1", "-nogpu", "--json"]
    report = darkfield("train", write_cfg(tmp_path, MOLECULE_LEARNER), *keys).json
    assert report["samples"] == 642


@pytest.fixture
def job(tmp_path):
    return molecule_learner(tmp_path)


def test_cross_validation_matches_runs_on_each_fold(script, darkfield, tmp_path, job):
    every = rows(tmp_path / "all.csv")
    sheet = "".join(f"{target.replace('.', ',')};../{file}\r\n" for file, target in every)
    (tmp_path / "lists").mkdir()
    (tmp_path / "lists/a.csv").write_text(f"A title;\r\ntarget;file\r\n{sheet};\r\n", "utf-8-sig")
    options = ["--folds", 3, "--jobs", 2, "--save", "cv.json", "--keep", "kept"]
    table = script("cross_validate", job, "lists/a.csv", *options, *KEYS).stdout
    saved = json.loads((tmp_path / "cv.json").read_text())

    errors = []
    for fold in range(3):
        test = every[fold::3]
        for name, part in (("a.csv", [r for r in every if r not in test]), ("b.csv", test)):
            (tmp_path / name).write_text("\n".join(map(",".join, part)))
        report = darkfield("train", job, "train=a.csv", "valid=b.csv", *KEYS, "--json").json
        errors.append(report["valid"]["rmse"])
    assert [fold["valid"]["rmse"] for fold in saved["folds"]] == errors
    assert saved["deviation"]["rmse"] == pytest.approx(np.std(errors, ddof=1))
    assert table.splitlines()[4].split()[:2] == ["mean", f"{np.mean(errors):.4g}"]
    assert (tmp_path / "kept/fold2.weights").read_bytes() == (tmp_path / "m.weights").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "named"),
    [(["valid=all.csv"], "valid="), (["--folds", 11], "--folds"), (["-i", 99], "99")],
)
def test_cross_validation_names_a_mistake(script, job, arguments, named):
    finished = script("cross_validate", job, "all.csv", KEYS[0], *arguments, status=1)
    assert named in finished.stderr
    assert "mean" not in finished.stdout


def test_a_sweep_goes_on_past_a_value_that_fails(script, darkfield, tmp_path, job):
    keys = ["valid=all.csv", *KEYS]
    values = ["learning_rate", "0", "1e30", "0.02"]
    table = script("sweep", job, *values, *keys, "--save", "s.json", status=1).stdout
    _, failed, good = json.loads((tmp_path / "s.json").read_text())["values"]
    assert "NaN" in failed["runs"][0]["error"]
    assert good["mean"]["rmse"] == darkfield("train", job, *keys, "--json").json["valid"]["rmse"]
    assert table.splitlines()[2].split() == ["1e30", "failed"]
    assert table.splitlines()[-1] == "best: learning_rate=0.02"


def test_a_sweep_can_cross_validate_each_value(script, tmp_path, job):
    options = ["--folds", 2, *KEYS, "--save"]
    script("sweep", job, "elements", "H,C", "*", "--cross-validate", "all.csv", *options, "s.json")
    script("cross_validate", job, "all.csv", "elements=*", *options, "cv.json")
    swept, alone = (json.loads((tmp_path / name).read_text()) for name in ("s.json", "cv.json"))
    first, second = (value["mean"]["rmse"] for value in swept["values"])
    assert first != second == alone["mean"]["rmse"]
