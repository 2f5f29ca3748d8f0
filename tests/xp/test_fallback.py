"""What the namespace lacks runs on the host, says so once, and never loses a write."""

import io
import warnings

import numpy as np
import pytest

from gpukern import FallbackWarning, xp


@pytest.fixture(autouse=True)
def _nothing_said_yet(monkeypatch):
    monkeypatch.setattr("gpukern.xp._fallback._warned", set())


def test_functions_of_python_run_on_the_host_with_one_warning():
    a = xp.asarray([[1, 5], [3, 2]])
    at_least_three = xp.vectorize(lambda x: max(x, 3), otypes=["i4"])
    with pytest.warns(FallbackWarning, match="vectorize") as said:
        results = at_least_three(a), at_least_three(a)
    assert len(said) == 1 and said[0].filename == __file__
    assert type(results[1]) is xp.Array and results[1].tolist() == [[3, 5], [3, 3]]


@pytest.mark.filterwarnings("ignore::gpukern.FallbackWarning")
def test_an_iterator_cannot_write_to_a_copy():
    a = xp.arange(3)
    assert [int(x) for x in xp.nditer(a)] == [0, 1, 2]
    with pytest.raises(ValueError, match="cannot change an array on a GPU"):
        xp.nditer(a, op_flags=["readwrite"])


@pytest.mark.filterwarnings("ignore::gpukern.FallbackWarning")
@pytest.mark.parametrize("m", [np, xp])
def test_numpys_own_arrays_are_changed_in_place(m):
    target, places = np.zeros((2, 2), "i4"), xp.asarray([1, 1])
    m.fill_diagonal(target, 7)
    m.put(target, places, 3)
    m.add.at(target, (places, 0), places)
    m.place(target, xp.asarray(target) == 7, [8, 9])
    assert target.tolist() == [[8, 3], [2, 9]]


def test_numpys_functions_still_take_text_beside_an_array():
    a = xp.asarray([1, 5])
    with pytest.warns(FallbackWarning):
        assert np.where(a > 2, "big", "small").tolist() == ["small", "big"]
        assert np.concatenate([a, np.array([None])]).tolist() == [1, 5, None]
    assert np.array(["x", "y"])[a // 5].tolist() == ["x", "y"]
    with pytest.raises(TypeError, match="keep other data in NumPy's own arrays"):
        xp.array(["x", "y"])


def test_saving_loading_and_asking_warn_of_nothing():
    a, binary, text = xp.arange(6.0).reshape(2, 3).T, io.BytesIO(), io.StringIO()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        xp.save(binary, a)
        xp.savetxt(text, a)
        binary.seek(0), text.seek(0)
        for loaded in xp.load(binary), xp.loadtxt(text, "f4"):
            assert type(loaded) is xp.Array
            xp.testing.assert_array_equal(loaded, a)
        assert xp.isscalar(a.sum()) and not xp.isscalar(a) and xp.iterable(a) and xp.isfortran(a)
        assert np.common_type(a) is np.float32


def test_numpys_as_strided_agrees_with_the_strides_of_a_view():
    a = xp.arange(8)[::2]
    assert np.lib.stride_tricks.as_strided(a, (3, 2), a.strides * 2).tolist() == [[0, 2], [2, 4], [4, 6]]
