"""Maps in Python combine only on one grid."""

import operator

import numpy as np
import pytest

import darkfield as df


def ion_map(charge=1, origin=(0, 0, 0), spacing=1):
    return df.potential([[9, 9, 9]], [charge], origin=origin, spacing=spacing, size=3, gpu_index=-1)


COMBINATIONS = {
    "minus": operator.sub,
    "in place": operator.iadd,
    "comparison": operator.lt,
    "ufunc": np.maximum,
    "out": lambda a, b: np.negative(a, out=b),
    "chained": lambda a, b: abs(2 * a - a) - b,
    "cast": lambda a, b: a.astype(float) - b,
    "where": lambda a, b: np.where(a > 0, b, 0),
    "after where": lambda a, b: np.where(a > 0, a, 0) + b,
    "stack": lambda a, b: np.stack([a, b]),
    "allclose": np.allclose,
    "mask": lambda a, b: a[b > 0],
    "assignment": lambda a, b: operator.setitem(a, ..., b),
}


@pytest.mark.parametrize("name", COMBINATIONS)
def test_maps_combine_on_one_grid_and_not_on_two(name):
    combine = COMBINATIONS[name]
    expected = combine(np.array(ion_map()), np.array(ion_map(2)))
    assert np.array_equal(combine(ion_map(), ion_map(2)), expected)
    for other in (ion_map(origin=(0.5, 0, 0)), ion_map(spacing=1.1)):
        with pytest.raises(df.UsageError, match="different grids"):
            combine(ion_map(), other)


def test_a_difference_has_the_grid_and_plain_arrays_need_none():
    a, b = ion_map(origin=(1, 2, 3)), ion_map(2, origin=(1, 2, 3))
    assert (a - b).origin.tolist() == [1, 2, 3]
    assert type(a.sum(axis=0)) is np.ndarray and type(a.mean()) is np.float32
    assert (np.asarray(a) - ion_map()).shape == a.shape
