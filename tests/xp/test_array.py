"""The array among the rest: devices, scopes, threads, NumPy's protocols and other libraries."""

import pickle
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest

import gpukern
from gpukern import xp
from gpukern.xp import _fallback


@pytest.fixture
def host(monkeypatch):
    """A new default GPU that compiles nothing, and on which no warning has been given."""
    with gpukern.GPU("cpu", stage="numpy") as gpu:
        monkeypatch.setattr(gpukern.api.default, "_default", gpu)
        monkeypatch.setattr(_fallback, "_warned", set())
        yield gpu


def test_importing_gpukern_leaves_the_arrays_out():
    code = (
        "import sys, gpukern; gpukern.GPU('dev').finish()\n"
        "assert not {'gpukern.xp', 'gpukern.lazy.graph'} & set(sys.modules)\n"
        "assert gpukern.Array is gpukern.xp.Array"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_default_types(host):
    made = [xp.asarray(x) for x in (True, [1], [2**31], [0.5], [1j], [], range(2), [np.float64(1)])]
    made += [xp.zeros(1), xp.full(1, 1), xp.arange(2), xp.arange(2.0), xp.linspace(0, 1), xp.eye(1)]
    assert [x.dtype.str[1:] for x in made] == "b1 i4 i8 f4 c8 f4 i4 f8 f4 i4 i4 f4 f4 f4".split()


def test_devices(host):
    with gpukern.GPU("dev") as other:
        a = xp.arange(3)
        moved = a.to_device(other)
        assert (a.device, moved.device, (moved + [1, 2, 3]).device) == (host, other, other)
        assert a.to_device(host) is a and moved.tolist() == [0, 1, 2]
        for mix in (lambda: a + moved, lambda: a[moved], lambda: xp.stack([a, moved])):
            with pytest.raises(ValueError, match="different GPUs"):
                mix()
    with pytest.raises(gpukern.BackendError, match="destroyed"):
        moved.tolist()
    with pytest.raises(ValueError, match="a device is"):
        xp.zeros(1, device="cuda")


def test_an_array_outlives_its_gpu_object():
    a = xp.ones(2, device=gpukern.GPU("dev"))
    with a.device as gpu:
        assert a.device is gpu and (a + xp.ones(2, device=gpu)).tolist() == [2, 2]


def test_scopes(host):
    outer = xp.zeros(4)
    with gpukern.scope() as scope:
        inner, kept, view = outer + 1, scope.keep({"a": outer + 2}), outer[1:]
        outer += inner
        host.finish()
    assert (kept["a"].tolist(), view.tolist()) == ([2] * 4, [1] * 3)
    with pytest.raises(gpukern.DeletedTextureError, match="end of the scope"):
        inner + 1
    assert "was deleted" in repr(inner)
    assert gpukern.tidy(lambda: (outer * 3)[:2])().tolist() == [3, 3]
    gpukern.dispose([outer, kept])
    assert host.memory().bytes_in_use == 0
    with pytest.raises(gpukern.DeletedTextureError):
        view[0] = 1


def test_a_texture_is_shared_until_the_array_changes(host):
    texture = gpukern.upload([1.0, 2.0])
    used = host.memory().bytes_in_use
    a = xp.asarray(texture)
    assert host.memory().bytes_in_use == used
    a += texture
    assert (a.tolist(), texture.tolist()) == ([2, 4], [1, 2])


def test_finish_runs_what_is_recorded(host):
    bad = xp.zeros(2)[xp.asarray([2])]
    with pytest.raises(IndexError):
        host.finish()
    assert bad.shape == (1,)


def test_threads_assign_to_parts_of_one_array(host):
    a, interval = xp.zeros((4, 150), "int32"), sys.getswitchinterval()

    def work(row):
        for k in range(50):
            a[row, k] = 1
            a[row, 50 + k : 51 + k] += 1
            a[[row], [100 + k]] = 1

    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(4)))
    finally:
        sys.setswitchinterval(interval)
    assert np.asarray(a).all()


def test_exchange(host):
    a = xp.arange(6, dtype="int16").reshape(2, 3).T
    expected = np.arange(6, dtype="int16").reshape(2, 3).T
    for arrived in (pickle.loads(pickle.dumps(a)), np.from_dlpack(a), xp.from_dlpack(expected)):
        np.testing.assert_array_equal(np.asarray(arrived), expected, strict=True)
    assert repr(a[0]) == "Array([0, 3], dtype=int16)"
    with pytest.raises(ValueError, match="copy"):
        xp.asarray(expected, copy=False)
    image = pytest.importorskip("PIL.Image").fromarray(a.astype("uint8"))
    assert np.asarray(image).tolist() == expected.tolist()


def test_refusals(host):
    for make in (lambda: xp.zeros((2**20, 2**20)), lambda: xp.arange(2**40), lambda: xp.tile(1, 2**31)):
        with pytest.raises(MemoryError, match="limit"):
            make()
    circle = []
    circle.append(circle)
    for value in (["a"], None, [[1], [1, 2]], circle, np.ma.masked_less([1, 2], 2)):
        with pytest.raises((TypeError, ValueError)):
            xp.asarray(value)


def test_numpys_functions_stay_on_the_device(host):
    a = xp.arange(4.0)
    with gpukern.profile() as profile:
        b = np.roll(np.sqrt(a * a), 1) + np.ones(4, np.float32)
    assert not any(row.bytes_read for row in profile.kernels.values())
    assert type(b) is xp.Array and b.tolist() == [4, 1, 2, 3]


def test_the_rest_of_numpy_runs_on_copies_with_one_warning(host):
    a = xp.asarray([0.0, 0.0, 1.0, 2.0])
    with pytest.warns(gpukern.FallbackWarning, match="polyder") as caught:
        results = np.polyder(a), xp.polyder(a)
    assert [each.filename for each in caught] == [__file__]
    assert [(type(each), each.tolist()) for each in results] == [(xp.Array, [0, 0, 1])] * 2
    with pytest.warns(gpukern.FallbackWarning), pytest.raises(ValueError, match="read-only"):
        np.real_if_close(a.astype("complex64"))[0] = 5  # in NumPy that would change the argument
    with pytest.warns(gpukern.FallbackWarning):
        assert np.spacing(a + 2**23, out=a) is a
    assert a.tolist() == [1] * 4


def test_the_namespace_has_numpys_other_names(host, tmp_path):
    with xp.errstate(all="ignore"):
        xp.testing.assert_allclose(xp.arange(3) / 2, [0, 0.5, 1])
    xp.savez(tmp_path / "saved.npz", a=xp.arange(3))
    with xp.load(tmp_path / "saved.npz") as saved:
        assert saved["a"].tolist() == [0, 1, 2]
    assert type(xp.hanning(4)) is xp.Array
    assert not any(hasattr(xp, name) for name in ("float128", "longdouble", "cuda", "_core"))


def test_the_names_in_the_reference_are_the_namespaces_own():
    page = (Path(__file__).parents[2] / "docs" / "reference.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (.+) \| (`.+`) \|$", page.partition("## The array namespace")[2], re.MULTILINE)
    assert len(rows) > 10
    for kind, names in rows:
        module = attrgetter(kind.strip("`").removeprefix("xp."))(xp) if kind[0] == "`" else xp
        assert set(re.findall("`(.+?)`", names)) - set(vars(module)) == set()


def test_inspection(host):
    info = xp.__array_namespace_info__()
    assert info.default_device() is host and info.default_dtypes()["indexing"] == np.int32
    assert set(info.dtypes(kind=("bool", "real floating"))) == {"bool", "float32", "float64"}
    with pytest.raises(ValueError, match="versions"):
        xp.zeros(1).__array_namespace__(api_version="1999.12")
