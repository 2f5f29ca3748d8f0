"""What each release has pickled still loads. `stored/stored_cases.py` says what the pickles hold."""

import dataclasses
import gzip
import io
import operator
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpukern
from gpukern import mat2, mat3, mat4, vec2, vec3, vec4
from gpukern.transport import old_names

STORED = Path(__file__).parent / "stored"
PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
A, TABLE = np.float32([1, 2, 3, 6]), np.float32([10, 20, 30, 40])
PIXELS = [[[255 * x, 51, 255 * y, 255] for x in range(2)] for y in range(2)]


def stored(name):
    if np.lib.NumpyVersion(np.__version__) < "1.26.1":
        pytest.skip("they hold arrays that NumPy 2 pickled, which this NumPy cannot load")
    return gzip.decompress((STORED / "format-1" / f"{name}.pickle.gz").read_bytes())


@pytest.fixture
def kernels(worker, monkeypatch):
    if sys.version_info >= (3, 15):
        pytest.skip("format 1 is older than this Python")
    monkeypatch.syspath_prepend(STORED)
    return pickle.loads(stored(f"kernels-{PYTHON}"))


def check_values(names, values):
    assert len(names) > 100
    for name, found in names.items():
        assert found is operator.attrgetter(name)(gpukern), name
    for dtype in ("float32", "int32", "uint32", "bool"):
        assert type(values[dtype]) is gpukern.Texture
        assert_array_equal(
            values[dtype].to_array(), np.arange(30).reshape(2, 3, 5).astype(dtype), strict=True
        )
    assert values["empty"].shape == (0, 4) and float(values["number"]) == 3
    assert (type(values["picture"]), type(values["canvas"])) == (gpukern.Texture, gpukern.Canvas)
    assert values["picture"].get_pixels().tolist() == values["canvas"].get_pixels().tolist() == PIXELS
    assert values["vectors"] == [vec2(1, 2), vec3(1, 2, 3), vec4(1, 2, 3, 4)]
    assert values["matrices"] == [mat2(1, 2, 3, 4), mat3(*range(9)), mat4(*range(16))]
    assert values["native"](-2.0) == 2
    assert type(values["fault"]) is gpukern.KernelIndexError and "a[thread.x + 1]" in str(values["fault"])
    assert type(values["refusal"]) is gpukern.CompileError and "a[0.5]" in str(values["refusal"])
    assert values["stats"].calls >= 1 and values["memory"].textures == 0 and values["info"].mode == "cpu"
    assert values["profile"].total.calls == 1 and values["frame"] == gpukern.Frame(3, 0.5)
    for record in (values["stats"], values["memory"], values["info"], values["refusal"].span):
        assert all(hasattr(record, field.name) for field in dataclasses.fields(record))


def test_values_load_on_any_python(worker):
    check_values(*pickle.loads(stored("values")))


def test_values_inside_a_combined_function(kernels):
    check_values(*kernels["held"]())


def test_kernels_compute_what_they_did(kernels):
    expected = {
        "captures": 2 * A * A + TABLE + 3 + 1 + 3,
        "looping": [0, 1, 7, 8],
        "imported": 4 * (A + 100),
        "native": A / 2,
        "geometry": [np.array([[0, 1], [1, 0]]) @ [a, 1] @ [1, 10] for a in A],
        "settings": np.tile(np.roll(A, -1).astype(np.int64) * 2**30, 2).astype(np.int32),
        "text": A**3,
        "method": 3 * A,
        "tidied": np.cumsum(A + 1),
        "partial": A + 1,
        "gpu": A,
    }
    for name, values in expected.items():
        result = np.asarray(kernels[name](A))
        if name == "settings":  # dev mode computes with Python's integers, which do not wrap
            assert result.dtype == np.int64
            result = result.astype(np.int32)
        assert_array_equal(result, values, name)
    assert_array_equal(kernels["by_name"](2.0), [10])
    assert_array_equal(kernels["repeated"](A, 3), A + 3)
    assert_array_equal(kernels["graphical"]().get_pixels(), PIXELS)
    assert {key: v.tolist() for key, v in kernels["map"](A[:2]).items()} == {
        "result": [-1, -4],
        "inner": [1, 4],
    }
    first, second = kernels["texture"](), kernels["texture"]()
    assert first.to_array().tolist() == second.to_array().tolist() == (2 * TABLE).tolist()
    assert len({*kernels["seeded"]().tolist()}) > 4
    kernels["owner"].rate = 7.0
    assert_array_equal(kernels["owner"].step(A), 7 * A)


def test_kernels_keep_their_checks_and_their_source(kernels):
    with pytest.raises(gpukern.KernelIndexError, match=r"return a\[thread.x \+ 1\]"):
        kernels["outside"](A)
    with pytest.raises(gpukern.LoopLimitError):
        kernels["limited"](A * 9)


def test_stored_kernels_can_be_pickled_again(kernels):
    assert_array_equal(pickle.loads(pickle.dumps(kernels["repeated"]))(A, 2), A + 2)


def test_kernels_of_another_python_are_refused(worker):
    other = "3.12" if PYTHON == "3.11" else "3.11"
    with pytest.raises(pickle.UnpicklingError, match=f"cpython {other}.*{PYTHON}"):
        pickle.loads(stored(f"kernels-{other}"))


def test_the_table_finds_every_name_of_a_module_that_has_gone(worker):
    class Unpickler(pickle.Unpickler):
        def find_class(self, module, name):
            if not module.startswith("gpukern."):
                return super().find_class(module, name)
            assert module in old_names.MODULES
            stand_in = type(sys)(module)
            old_names._Importer().exec_module(stand_in)
            return operator.attrgetter(name)(stand_in)

    check_values(*Unpickler(io.BytesIO(stored("values"))).load())
    for name in old_names.PLACES:
        assert callable(old_names._find(name))


def test_a_module_that_has_gone_is_made_up():
    program = (
        "import gpukern, pickle\n"
        "gpukern.transport.old_names.MODULES |= {'gpukern.gone', 'gpukern.gone.away'}\n"
        "assert pickle.loads(b'cgpukern.gone.away\\nStats\\n.') is type(gpukern.kernel('lambda: 1').stats)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
