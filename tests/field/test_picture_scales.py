"""The scales of a potential's picture."""

import numpy as np
import pytest
from PIL import Image

SURFACE, SLICE_BAR = np.s_[150:750, :1600], np.s_[974:1316, 1664]


def draw(darkfield, tmp_path, *keys):
    (tmp_path / "ion.txt").write_text("0 0 0 -1\n")
    darkfield("run", "potential", "ion.txt", "spacing=2", "-nogpu", *keys, "-o", "m.png")
    return np.asarray(Image.open(tmp_path / "m.png").convert("RGB"), int)


def test_the_surface_saturates_at_ten_kcal_and_its_range_is_in_kt(darkfield, tmp_path):
    usual = draw(darkfield, tmp_path)[SURFACE]
    assert abs(usual - draw(darkfield, tmp_path, "surface_range=16.878")[SURFACE]).max() <= 1


def test_the_slices_of_an_anion_have_both_signs_and_white_for_zero(darkfield, tmp_path):
    bar = draw(darkfield, tmp_path)[SLICE_BAR]
    assert bar[0, 2] > 2 * bar[0, 0] and bar[-1, 0] > 2 * bar[-1, 2]
    assert bar[len(bar) // 2].min() > 250


def test_the_picture_shows_both_signs(darkfield, backend, small_pqr, tmp_path):
    darkfield("run", "potential", small_pqr, "spacing=1", *backend, "-o", "m.png")
    surface = np.asarray(Image.open(tmp_path / "m.png").convert("RGB"), int)[SURFACE]
    redness = surface[..., 0] - surface[..., 2]
    assert (redness > 80).sum() > 5000 and (redness < -80).sum() > 5000


@pytest.mark.parametrize(("keys", "noted"), [([], True), (["surface_range=100"], False)])
def test_the_picture_notes_a_surface_that_is_off_its_scale(darkfield, tmp_path, keys, noted):
    (tmp_path / "ion.txt").write_text("0 0 0 -3\n")  # -44 kT/e at 3.1 Å
    darkfield("run", "potential", "ion.txt", "spacing=2", *keys, "-o", "m.png")
    under_bar = np.asarray(Image.open(tmp_path / "m.png").convert("L"))[695:775, 1640:]
    assert (under_bar.min() < 128) == noted
