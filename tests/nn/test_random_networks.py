"""Random graphs, in which OpenCL's fused passes meet in ways that no hand-written case has."""

import pytest
from random_networks import differences, random_outline


@pytest.mark.parametrize("seed", range(4))
def test_opencl_agrees_with_the_cpu(darkfield, tmp_path, seed):
    outline = random_outline(seed, layers=8, side=16)
    assert max(differences(darkfield, tmp_path, outline)) < 1e-4, outline
