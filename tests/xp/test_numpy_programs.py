"""Ordinary NumPy programs give NumPy's answers, on the device, with only the import changed."""

import numpy as np
import pytest

from gpukern import xp
from tests import numpy_programs

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error::gpukern.FallbackWarning")]


def assert_same(result, expected):
    if isinstance(expected, tuple):
        for pair in zip(result, expected, strict=True):
            assert_same(*pair)
    elif isinstance(expected, str):
        assert result == expected
    else:
        assert type(result) is xp.Array and result.shape == expected.shape
        assert result.dtype.kind == expected.dtype.kind
        margin = 2e-5 * np.abs(expected).max() if expected.dtype.kind == "f" else 0
        np.testing.assert_allclose(np.asarray(result), expected, rtol=0, atol=margin)


@pytest.mark.parametrize("program", numpy_programs.PROGRAMS, ids=lambda program: program.__name__)
def test_only_the_import_is_changed(compiled_gpu, doubles, program, monkeypatch):
    expected = program()
    monkeypatch.setattr("gpukern.api.default._default", compiled_gpu)
    monkeypatch.setattr(numpy_programs, "np", xp)
    assert_same(program(), expected)
