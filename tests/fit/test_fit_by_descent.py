"""Charges and sites learned by the training loop."""

import esp_files as esp
import numpy as np
import pytest
from reference import read_pqr

CFG = """[net]
optimizer = adam
learning_rate = 0.02
policy = cosine
max_batches = 1000
[atoms]
[{targets}]
[coulomb]
[cost]
"""
WATER = np.vstack([esp.WATER, [0, 0.3, 0]])  # with an off-centre site
CHARGES = [0, 0.55, 0.55, -1.1]


def write_water(path, xyz, charges):
    rows = zip(["O", "H1", "H2", "EP"], xyz, charges, strict=True)
    line = "ATOM 1 {} WAT 1 {:.4f} {:.4f} {:.4f} {:.4f} 1.5\n"
    path.write_text("".join(line.format(name, *at, q) for name, at, q in rows))


@pytest.fixture
def water_map(darkfield, tmp_path):
    def make(*law):
        write_water(tmp_path / "true.pqr", WATER, CHARGES)
        darkfield("run", "potential", "true.pqr", "spacing=0.9", "margin=4", *law, "-o", "map.dx")
        for targets in ("grid", "points"):
            (tmp_path / f"{targets}.cfg").write_text(CFG.format(targets=targets))

    return make


def test_an_off_centre_site_finds_its_place(darkfield, tmp_path, water_map, backend):
    water_map()
    write_water(tmp_path / "start.pqr", [*WATER[:3], [0.1, 0.1, -0.1]], CHARGES)
    keys = ["learn=positions", "move=name EP", "max_batches=300"]
    keys += ["-o", "fit.pqr", "-o", "a.log.csv"]
    report = darkfield("train", "grid.cfg", "start.pqr", "map.dx", *keys, *backend, "--json").json
    xyz, charges = read_pqr(tmp_path / "fit.pqr")
    assert np.allclose(xyz, WATER, atol=2e-4) and list(charges) == CHARGES
    assert report["rrms"] < 1e-4 and "loss" in (tmp_path / "a.log.csv").read_text()


@pytest.mark.parametrize("targets", ["grid", "points"])
def test_charges_and_positions_under_a_screened_law(darkfield, tmp_path, water_map, targets):
    law = ["dielectric=4", "ionic_strength=0.01", "softening=0.5"]
    water_map(*law)
    write_water(tmp_path / "start.pqr", [*WATER[:3], [0.1, 0.1, -0.1]], [0, 0.3, 0.4, -0.5])
    with open(tmp_path / f"{targets}.cfg", "a") as cfg:
        cfg.write("[restraint]\nrestraint = 0\nfrozen = 1\ncharge = 0\n")
    keys = ["learn=charges,positions", "move=name EP", *law, "--json"]
    report = darkfield("train", f"{targets}.cfg", "start.pqr", "map.dx", *keys).json
    assert report["charges"] == pytest.approx(CHARGES, abs=2e-3)
    assert np.allclose(report["positions"], WATER, atol=2e-3)
    assert abs(sum(report["charges"])) < 1e-12 and abs(report["charges"][0]) < 1e-12


def test_descent_nears_the_restrained_least_squares(darkfield, tmp_path):
    conformers = (esp.gaussian(*esp.conformer(seed)) for seed in (0, 1))
    (tmp_path / "m.esp").write_text("".join(conformers))
    command = ["train", "resp", "m.esp", "restraint=0.01", "--json"]
    exact = darkfield(*command).json
    loop = ["optimizer=adam", "learning_rate=0.05", "policy=cosine", "max_batches=1000"]
    learned = darkfield(*command, *loop).json
    assert learned["charges"] == pytest.approx(exact["charges"], abs=1e-3)
    assert learned["loss"] == pytest.approx(exact["loss"], rel=1e-3)


def test_least_squares_fits_a_map_but_moves_nothing(darkfield, water_map):
    water_map()
    command = ["train", "grid.cfg", "true.pqr", "map.dx", "optimizer=least_squares", "--json"]
    assert darkfield(*command).json["charges"] == pytest.approx(CHARGES, abs=1e-4)
    assert "cannot learn positions" in darkfield(*command, "learn=positions", status=1).stderr
