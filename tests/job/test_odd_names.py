"""Names and paths that hold quotes, commas, line breaks, capitals or bytes that are not UTF-8."""

import csv
import json
import os
import shutil

import numpy as np
import pytest
from network_files import cfg_text, write_noise
from reference import ROOT

ODD = '=é "a", #1;\n\\b'
NOT_UTF8 = os.fsdecode(b"\xe9")
NET = "net width=2 height=2 channels=3 max_batches=1"


def test_classes_and_images_in_json_and_pictures(darkfield, tmp_path):
    (tmp_path / "a.cfg").write_text(cfg_text(f"{NET}\navgpool\nsoftmax"))
    (tmp_path / "A.NAMES").write_bytes(b'"a", \\b\n=1\n\xe9t\xe9\n')
    write_noise(tmp_path / f"{ODD}{NOT_UTF8}.PNG")
    keys = ["A.NAMES", f"{ODD}{NOT_UTF8}.PNG", "-o", "O.JSON", "-o", "O.JPG", "-nogpu", "--json"]
    (image,) = darkfield("run", "a.cfg", *keys).json["images"]
    assert image["file"] == f"{ODD}\ufffd.PNG"
    assert {top["label"] for top in image["top"]} == {'"a", \\b', "=1", "\ufffdt\ufffd"}
    assert json.loads((tmp_path / "O.JSON").read_text())["images"] == [image]
    assert (tmp_path / "O.JPG").read_bytes().startswith(b"\xff\xd8")


@pytest.mark.parametrize("keys", [[], ["--json"], ["absent\x1b[2J.png"]])
def test_no_name_sends_escape_sequences_to_the_terminal(darkfield, tmp_path, keys):
    (tmp_path / "a.cfg").write_text(cfg_text(f"{NET}\navgpool\nsoftmax"))
    (tmp_path / "a.names").write_text("\x1b[31mdog\x1b]0;title\x07\n\x9b2Jcat\né\x7f\n")
    write_noise(tmp_path / "\x1b[1m.png")
    files = ["a.names", "\x1b[1m.png", *keys, "-o", "\x1b[0m.json", "-nogpu"]
    result = darkfield("run", "a.cfg", *files, status=int("absent" in "".join(keys)))
    assert "dog" in result.stdout
    assert (result.stdout + result.stderr).replace("\n", "").isprintable()


def test_atoms_in_a_csv(darkfield, tmp_path):
    (tmp_path / "A.PQR").write_text('ATOM 1 H5" =A,B 1 0 0 0 1 1\nATOM 2 -C @X 2 2 0 0 -1 1\n')
    energy = darkfield("run", "probe", "A.PQR", "-o", "O.CSV", "-nogpu", "--json").json["energy"]
    rows = csv.DictReader((tmp_path / "O.CSV").read_text().splitlines())
    assert [(row["name"], row["resname"]) for row in rows] == [('H5"', "'=A,B"), ("'-C", "'@X")]
    assert darkfield("run", "probe", "O.CSV", "-nogpu", "--json").json["energy"] == energy


def test_outputs_in_capitals_are_the_same(darkfield, small_pqr, tmp_path):
    (tmp_path / "à b").mkdir()
    names = ["a.dx", "a.dx.gz", "a.mrc", "a.cube", "a.npy", "a.pdb", "a.pqr"]
    outputs = [word for name in names for word in ("-o", name, "-o", f"à b/{name.upper()}")]
    darkfield("run", "ions", small_pqr, "count=1", "spacing=3", "-nogpu", *outputs)
    for name in names:
        assert (tmp_path / "à b" / name.upper()).read_bytes() == (tmp_path / name).read_bytes()


def test_the_resolved_cfg_trains_again(darkfield, tmp_path):
    folder, classes = f'run #1, "é" ;{NOT_UTF8}', [" a ", ODD]
    for seed, name in enumerate(classes):
        write_noise(tmp_path / folder / name / "1.png", seed=seed)
    (tmp_path / "a.cfg").write_text(cfg_text(f"{NET}\nconnected output=2\nsoftmax"))
    first = darkfield("train", "a.cfg", f"train={folder}", "-o", "B.WEIGHTS", "-nogpu", "--json")
    again = darkfield("train", "B.cfg", "-o", "c.weights", "-nogpu", "--json")
    assert again.json["loss"] == first.json["loss"]
    write_noise(tmp_path / "1.png")
    (image,) = darkfield("run", "B.cfg", "B.WEIGHTS", "1.png", "-nogpu", "--json").json["images"]
    assert sorted(top["label"] for top in image["top"]) == classes


def test_a_kernel_includes_from_any_folder(darkfield, tmp_path):
    folder = tmp_path / f"{ODD}'{NOT_UTF8} -Werror"
    folder.mkdir()
    shutil.copy(ROOT / "examples/squares.cfg", folder)
    shutil.copy(ROOT / "examples/squares.cl", folder / "body.h")
    (folder / "squares.cl").write_bytes(b'\xef\xbb\xbf// \xe9 \r#include "body.h" \r\n')
    np.save(tmp_path / "in.npy", np.full((1, 3, 48, 64), 2.0))
    darkfield("run", folder / "squares.cfg", "in.npy", "-o", "out.npy", "-i", 0, "-q")
    assert np.load(tmp_path / "out.npy") == pytest.approx(6)
