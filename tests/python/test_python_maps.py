"""Maps in Python combine only on one grid."""

import operator
import pickle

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
    "planes": lambda a, b: a[:, :, 1] - b[:, :, 1],
    "lines": lambda a, b: (2 * a[1])[2] - b[1, 2],
    "transposes": lambda a, b: a[:, :, 1].T - b[:, :, 1].T,
    "flat": lambda a, b: a.ravel() - b.ravel(),
    "correlation": lambda a, b: np.corrcoef(a.ravel(), b.ravel()),
    "projections": lambda a, b: a.mean(axis=2) - b.mean(axis=2),
    "plain mask": lambda a, b: a[np.eye(3, dtype=bool)] - b[np.eye(3, dtype=bool)],
    "assignment to a slice": lambda a, b: operator.setitem(a, 1, b[1]),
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
    assert not hasattr(a.sum(axis=0), "origin") and type(a.mean()) is np.float32
    assert (np.asarray(a) - ion_map()).shape == a.shape


def test_slices_combine_within_one_grid_and_at_the_same_points():
    a, moved = ion_map(), ion_map(origin=(1, 0, 0))
    assert np.array_equal(a[1:] - a[:-1], np.diff(np.asarray(a), axis=0))
    assert np.allclose(a[1:], moved[:-1])
    assert np.allclose(a[::2, ::2, ::2], ion_map(spacing=2)[:2, :2, :2])
    assert not hasattr(a[1:], "origin") and type(a[0, 0, 0]) is np.float32
    assert (a[:1] - a).origin.tolist() == [0, 0, 0]
    with pytest.raises(df.UsageError, match="different grids"):
        pickle.loads(pickle.dumps(a[1:])) - moved[1:]
    assert np.concatenate([a[a > 0], moved[moved > 0]]).shape == (54,)
    assert (np.sort(a[a > 0]) - np.sort(moved[moved > 0])).shape == (27,)
    a[1:] = moved[:-1]
    assert np.array_equal(a[1:], moved[:-1])


def test_maps_along_other_axes_do_not_combine():
    upright, skewed = ion_map(), ion_map()
    assert (upright.axes == np.eye(3)).all()
    skewed.axes = np.array([[1, 0, 0], [0.6, 0.8, 0], [0, 0, 1]])
    assert (pickle.loads(pickle.dumps(2 * skewed)).axes == skewed.axes).all()
    assert (upright[:, 0] - skewed[:, 0] == 0).all()
    for a, b in ((upright, skewed), (upright[:, 1], skewed[:, 1])):
        with pytest.raises(df.UsageError, match="different grids"):
            a - b
