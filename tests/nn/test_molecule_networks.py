"""Grids of batches of molecules against float64, their rotations, and predictions."""

import csv
import json
import tarfile

import numpy as np
import pytest
from network_files import CLASSIFIER, Model
from reference import KT_PER_E, relative_error
from training_files import MOLECULE_LEARNER, first_step, mol2_text, write_cfg, write_molecules

GRIDS = """
    net
    atoms
    grid size=7,5,9 spacing=0.9,1.1,0.7
    coulomb
    density elements=H,N+O,*,Br radius=0.8
    route layers=-2,-1
"""
# Per Å, from the Bjerrum length at ε = 78.5 and the ions in 1 Å³ at 0.15 mol/l.
KAPPA = np.sqrt(8 * np.pi * KT_PER_E / 78.5 * 0.15 * 6.02214076e-4)
VOLTS = 14.3996455 / KT_PER_E
LAWS = {
    "": lambda r: 1 / r,
    "dielectric=4 distance_dependent=1": lambda r: 1 / (4 * r**2),
    "ionic_strength=0.15 dielectric=78.5": lambda r: np.exp(-KAPPA * r) / (78.5 * r),
    "softening=1.5 units=V coulomb.scale=-2": lambda r: -2 * VOLTS / np.hypot(r, 1.5),
    "ionic_strength=0.15 dielectric=78.5 distance_dependent=1 softening=1": lambda r: (
        np.exp(-KAPPA * np.hypot(r, 1)) / (78.5 * (r**2 + 1))
    ),
}


def centred_points(size, spacing):
    axes = (h * (np.arange(n) - (n - 1) / 2) for n, h in zip(size, spacing, strict=True))
    return np.stack(np.meshgrid(*axes, indexing="ij"), -1)


POINTS = centred_points((7, 5, 9), (0.9, 1.1, 0.7))


def potential(xyz, q, points, law):
    """A pair that is too close adds nothing, unless softening keeps the law finite there."""
    with np.errstate(divide="ignore"):
        terms = law(np.linalg.norm(points[..., None, :] - xyz, axis=-1))
    return KT_PER_E * np.nan_to_num(terms, posinf=0) @ q


def density(xyz, points, radius):
    return np.exp(-np.sum((points[..., None, :] - xyz) ** 2, -1) / radius**2).sum(-1)


def grids(darkfield, folder, *arguments, outline=GRIDS):
    report = darkfield("run", write_cfg(folder, outline), *arguments, "-o", "g.npy", "--json").json
    assert not report["fallback"]
    return np.load(folder / "g.npy")


@pytest.mark.parametrize("law", LAWS)
def test_grids_of_unequal_molecules_agree_with_float64(darkfield, tmp_path, backend, law):
    molecules = write_molecules(tmp_path, (3, 1, 300, 17, 2))
    got = grids(darkfield, tmp_path, "all.csv", "batch=3", *law.split(), *backend)
    assert got.shape == (5, 5, 7, 5, 9)
    for own, (xyz, q, elements) in zip(got, molecules, strict=True):
        xyz = xyz - xyz.mean(0)
        assert relative_error(own[0], potential(xyz, q, POINTS, LAWS[law])) < 1e-5
        groups = [["H"], ["N", "O"], ["H", "C", "N", "O"], ["Br"]]
        expected = [density(xyz[np.isin(elements, group)], POINTS, 0.8) for group in groups]
        assert relative_error(own[1:], np.array(expected)) < 1e-5


def test_center_0_leaves_a_molecule_where_it_is(darkfield, tmp_path):
    xyz = np.array([[1.0, 0.5, -1.25]])
    (tmp_path / "a.mol2").write_text(mol2_text(xyz, [1], ["H"]))
    got = grids(darkfield, tmp_path, "a.mol2", "atoms.center=0")
    assert relative_error(got[0, 1], density(xyz, POINTS, 0.8)) < 1e-5


ELEMENTS = ["H", "C", "C", "N", "O", "S", "P", "F", "Cl", "Br", "I"]
SPELLINGS = {
    "Sybyl": ["H", "C.ar", "C.3", "N.pl3", "O.co2", "S.O2", "P.3", "F", "Cl", "Br", "I"],
    "GAFF": ["ho", "ca", "cd", "na", "os", "ss", "p5", "f", "cl", "br", "i"],
    "names": ["1HB", "CA", "CD1", "NE2", "OG", "SG", "P", "F1", "Cl1", "Br2", "I1"],
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_elements_come_from_types_or_names(darkfield, tmp_path, spelling):
    xyz = np.random.default_rng(0).uniform(-1.5, 1.5, (11, 3)).round(3)
    if spelling == "names":
        file = tmp_path / "a.pqr"
        rows = enumerate(zip(SPELLINGS[spelling], xyz, strict=True), 1)
        lines = (f"ATOM {n} {s} LIG 1 {x} {y} {z} 0.1 1\n" for n, (s, (x, y, z)) in rows)
        file.write_text("".join(lines))
    else:
        file = tmp_path / "a.mol2"
        file.write_text(mol2_text(xyz, [0.1] * 11, SPELLINGS[spelling]))
    groups = list(dict.fromkeys(ELEMENTS))
    got = grids(darkfield, tmp_path, file, f"elements={','.join(groups)}")
    xyz -= xyz.mean(0)
    expected = [density(xyz[np.isin(ELEMENTS, group)], POINTS, 0.8) for group in groups]
    assert relative_error(got[0, 1:], np.array(expected)) < 1e-5


def test_freesolv_has_the_same_elements_in_both_kinds_of_types(darkfield, tmp_path, real_data):
    totals = []
    for types in ("sybyl", "gaff"):
        with tarfile.open(real_data(f"freesolv/mol2files_{types}.tar.gz")) as archive:
            texts = {m.name: archive.extractfile(m).read() for m in archive if ".mol2" in m.name}
        (tmp_path / "all.mol2").write_bytes(b"\n".join(texts[name] for name in sorted(texts)))
        # So wide a Gaussian counts the atoms.
        outline = "net\natoms\ngrid size=1\ndensity radius=100"
        totals.append(grids(darkfield, tmp_path, "all.mol2", outline=outline).round())
    assert len(totals[0]) == 642
    assert totals[0].sum((0, 2, 3, 4)).min() > 0
    assert np.array_equal(*totals)


def test_doubtful_molecules_get_a_warning(darkfield, tmp_path):
    (tmp_path / "long.mol2").write_text(mol2_text([[0, 0, 0], [30, 0, 0]], [1, -1], ["H", "H"]))
    (tmp_path / "odd.mol2").write_text(mol2_text([[0, 0, 0]], [1], ["Si"]))
    for name, cause in (("long.mol2", "outside"), ("odd.mol2", "Si")):
        warning = darkfield("run", write_cfg(tmp_path, GRIDS), name, "elements=H").stderr
        assert name in warning and cause in warning


# One atom in each channel, so that each channel's centroid is an atom's position.
CORNERS = np.array([[1.2, 0, 0], [0, 0.9, 0], [0, 0, 0.6], [-1.2, -0.9, -0.6]])
TRACKER = "net\natoms\ngrid size=13 spacing=0.8\ndensity elements=H,C,N,O radius=1"


def positions(channels):
    points = centred_points([13] * 3, [0.8] * 3).reshape(-1, 3)
    flat = channels.reshape(*channels.shape[:-3], -1)
    return flat @ points / flat.sum(-1, keepdims=True)


@pytest.fixture
def corners(tmp_path):
    for name, offset in (("a.mol2", 20), ("b.mol2", -7)):
        text = mol2_text(CORNERS + offset, [0.1] * 4, ["H", "C.3", "N.3", "O.3"])
        (tmp_path / name).write_text(text)


def test_training_rotates_and_shifts_each_sample_rigidly(darkfield, tmp_path, corners, backend):
    rows = (",".join(["a.mol2", *map(str, row)]) for row in np.eye(100))
    (tmp_path / "a.csv").write_text("\n".join(rows))
    keys = ["train=a.csv", "rotate=1", "atoms.shift=0.5", *backend]
    seen, _ = first_step(darkfield, tmp_path, TRACKER, "cost", (100, 4, 13, 13, 13), 100, *keys)
    placed = positions(seen)
    shifts = placed.mean(1)
    assert shifts.max(0).min() > 0.4 and shifts.min(0).max() < -0.4 and abs(shifts).max() < 0.501
    turns = np.linalg.pinv(CORNERS) @ (placed - shifts[:, None])
    assert abs(turns @ turns.transpose(0, 2, 1) - np.eye(3)).max() < 1e-3
    assert np.linalg.det(turns).min() > 0.99
    # Over uniform rotations, each entry has a mean of 0 and a mean square of a third.
    assert abs(turns.mean(0)).max() < 0.2
    assert abs(np.mean(turns**2, 0) - 1 / 3).max() < 0.11


def test_a_prediction_is_the_mean_over_fixed_rotations(darkfield, tmp_path, corners, backend):
    def mean_grids(turns, *keys):
        keys = ["a.mol2", "b.mol2", f"turns={turns}", *keys, *backend]
        return grids(darkfield, tmp_path, *keys, outline=TRACKER)

    one, two = mean_grids(1, "atoms.shift=0.5"), mean_grids(2, "batch=3")
    assert abs(positions(one) - CORNERS).max() < 1e-3
    assert relative_error(two[1], two[0]) < 1e-5
    second = positions(2 * two[0] - one[0])
    assert abs(second @ second.T - CORNERS @ CORNERS.T).max() < 1e-3
    assert abs(second - CORNERS).max() > 0.1


@pytest.fixture
def predictor(tmp_path):
    """The command that runs a network with random weights, and its answers in float64."""
    tail = MOLECULE_LEARNER[MOLECULE_LEARNER.index("convolutional") :]
    model = Model(tmp_path, f"net width=5 height=5 depth=5 channels=4\n{tail}")
    points, samples = centred_points([5] * 3, [2] * 3), []
    for xyz, q, elements in write_molecules(tmp_path):
        xyz = xyz - xyz.mean(0)
        groups = (xyz[np.isin(elements, group)] for group in (["H"], ["C"], ["N", "O"]))
        channels = [density(atoms, points, np.sqrt(1.2)) for atoms in groups]
        samples.append([potential(xyz, q, points, lambda r: VOLTS / np.hypot(r, 1)), *channels])
    command = ["run", write_cfg(tmp_path, MOLECULE_LEARNER), model.weights, "turns=1"]
    return command, model.outputs(samples)[-1].ravel()


def test_predictions_agree_with_float64_in_every_format(darkfield, tmp_path, predictor, backend):
    command, expected = predictor
    outputs = ["-o", "p.csv", "-o", "p.json", "-o", "p.npy", "--json"]
    listed = darkfield(*command, "all.csv", *outputs, *backend).json["molecules"]
    assert [row["file"] for row in listed] == [f"{index}.mol2" for index in range(10)]
    assert json.loads((tmp_path / "p.json").read_text())["molecules"] == listed
    table = list(csv.DictReader((tmp_path / "p.csv").read_text().splitlines()))
    for rows in (listed, table):
        assert relative_error([float(row["prediction"]) for row in rows], expected) < 2e-5
    assert relative_error(np.load(tmp_path / "p.npy").ravel(), expected) < 2e-5


def test_folders_and_libraries_go_on_past_a_bad_file(darkfield, tmp_path, predictor):
    command, expected = predictor
    texts = [(tmp_path / f"{index}.mol2").read_text() for index in range(4)]
    (tmp_path / "library.mol2").write_text("".join(texts[:3]))
    (tmp_path / "more").mkdir()
    (tmp_path / "more/bad.mol2").write_text(texts[2][:-40])
    (tmp_path / "more/good.mol2").write_text(texts[3])
    result = darkfield(*command, "library.mol2", "more", "--json", status=1)
    assert "bad.mol2" in result.stderr
    got = [row["prediction"] for row in result.json["molecules"] if "error" not in row]
    assert relative_error(got, expected[:4]) < 2e-5


def test_training_learns_and_validates_as_run_predicts(darkfield, tmp_path, backend):
    targets = np.array([len(q) / 2 for _, q, _ in write_molecules(tmp_path)])
    keys = ["valid=all.csv", "max_batches=80", "policy=one_cycle", "-o", "a.weights", "--json"]
    valid = darkfield("train", write_cfg(tmp_path, MOLECULE_LEARNER), *keys, *backend).json["valid"]
    listed = darkfield("run", "a.cfg", "a.weights", "all.csv", "--json", *backend).json["molecules"]
    apart = [row["prediction"] for row in listed] - targets
    assert valid["rmse"] == pytest.approx(np.sqrt(np.mean(apart**2)), rel=1e-4)
    assert valid["rmse"] < targets.std() / 2


def test_a_bundled_job_needs_the_cfg_of_its_weights(darkfield, tmp_path):
    write_molecules(tmp_path)
    keys = ["grid.size=3", "spacing=4", "turns=1", "batch=2", "max_batches=1"]
    darkfield("train", "hydration", "train=all.csv", *keys, "-nogpu")
    (tmp_path / "hydration.cfg").unlink()
    message = darkfield("run", "hydration", "hydration.weights", "2.mol2", status=1).stderr
    assert "not beside it" in message


@pytest.mark.parametrize("taken", [False, True])
def test_a_bundled_job_prefers_the_cfg_beside_its_weights(darkfield, tmp_path, taken):
    write_molecules(tmp_path)
    if taken:
        write_cfg(tmp_path, CLASSIFIER, "hydration.cfg")
    keys = ["grid.size=3", "spacing=4", "5.filters=2", "turns=1", "batch=2", "max_batches=1"]
    darkfield("train", "hydration", "train=all.csv", *keys)
    resolved = "hydration.weights.cfg" if taken else "hydration.cfg"
    bundled, own = (
        darkfield("run", job, "hydration.weights", "2.mol2", "--json").json["molecules"]
        for job in ("hydration", resolved)
    )
    assert bundled == own


def test_a_molecule_unlike_all_that_were_trained_on_gets_no_prediction(darkfield, tmp_path):
    write_molecules(tmp_path)
    darkfield("train", write_cfg(tmp_path, MOLECULE_LEARNER), "max_batches=1", "-nogpu")
    pairs = [(1, "O.3"), (30, "O.3"), (1, "Si")]
    library = (mol2_text([(0, 0, 0), (x, 0, 0)], [0.2, -0.2], ["C.3", kind]) for x, kind in pairs)
    (tmp_path / "more/deeper").mkdir(parents=True)
    (tmp_path / "more/deeper/l.mol2").write_text("".join(library))
    run = ["run", "m.cfg", "m.weights", "more", "--json"]
    good, far, silicon = darkfield(*run, status=1).json["molecules"]
    assert "outside" in far["error"] and "Si" in silicon["error"] and silicon["index"] == 2
    everything = darkfield(*run, "whole_molecules=0").json["molecules"]
    assert everything[0]["prediction"] == pytest.approx(good["prediction"], rel=1e-5)
