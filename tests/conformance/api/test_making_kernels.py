"""The things that a kernel can be made from, and the ways to give its settings."""

import asyncio
import copy
import inspect
import pickle
from functools import partial

import pytest

import gpukern
from gpukern import ArgumentError, CompileError, thread
from tests.extras import need


def line(slope, a, offset=0.0, *, sign=1):
    return sign * (slope * a[thread.x] + offset)


def test_a_partial(gpu):
    k = gpu.kernel(partial(line, 2.0, offset=1.0))
    assert k([1, 2]).tolist() == [3, 5]
    assert k([1, 2], offset=5.0, sign=-1).tolist() == [-7, -9]
    assert str(inspect.signature(k)) == "(a, *, offset=1.0, sign=1)"
    with pytest.raises(ArgumentError, match="multiple values"):
        k([1, 2], 3.0)
    assert asyncio.run(k.call_async([1])).tolist() == [3]
    assert gpukern.combine(lambda a: k(k(a)))([1]).tolist() == [7]
    assert k.set_shape(lambda values: len(values) - 1)([1, 2]).tolist() == [3]
    assert gpu.kernel(partial(partial(line, 2.0, sign=-1), [1, 2], 1.0))().tolist() == [-3, -5]


def test_a_partial_is_copied_and_pickled_whole(gpu, monkeypatch):
    monkeypatch.setattr(gpukern.api.default, "_default", gpu)
    k = gpu.kernel(partial(line, 2.0, [1, 2], sign=-1))
    for twin in (copy.copy(k), copy.deepcopy(k), pickle.loads(pickle.dumps(k))):
        assert twin().tolist() == [-2, -4]


def test_a_classmethod_reads_the_class_that_it_is_called_on(gpu):
    class Base:
        gain = 2.0

        @classmethod
        def offset(cls):
            return 10 * cls.gain

        @classmethod
        @gpu.kernel(shape=lambda values: len(values))
        def scale(cls, a):
            return cls.gain * a[thread.x] + cls.offset()

    class Derived(Base):
        gain = 3.0

    for _ in range(2):
        assert Base.scale([1, 2]).tolist() == Base().scale(a=[1, 2]).tolist() == [22, 24]
        assert Derived.scale([1, 2]).tolist() == Derived().scale([1, 2]).tolist() == [33, 36]
    Derived.gain = 1.0
    assert gpukern.combine(lambda a: Derived.scale(Base.scale(a)))([1]).tolist() == [32]


@pytest.mark.slow
def test_a_numba_function(gpu):
    njit = need("numba").njit
    assert gpu.kernel(njit(line))(2.0, [1, 2]).tolist() == [2, 4]
    assert gpu.kernel(partial(njit(line), 3.0))([1, 2]).tolist() == [3, 6]
    with pytest.raises(CompileError, match="converts to int32"):
        gpu.kernel(njit("int32(float64)")(lambda x: x / 2))


def test_settings_as_a_dict(gpu):
    settings = {"output": [2], "constants": {"n": 3}, "loopMaxIterations": 5}
    text = "lambda: constants.n + thread.x"
    assert gpu.createKernel(text, settings)().tolist() == [3, 4]
    assert gpu.createKernel(text, settings, pipeline=True)().to_array().tolist() == [3, 4]
    assert gpu.createKernelMap(["def one(): return 1"], text + " * one()", settings).setRandomSeed(1)()[
        "result"
    ].tolist() == [3, 4]
    with pytest.raises(ArgumentError, match="both in the dict and as a keyword"):
        gpukern.kernel(text, settings, output=[3])
    with pytest.raises(ArgumentError, match="keywords or one dict"):
        gpu.createKernel(text, [2])


@pytest.mark.parametrize(
    ("setter", "reason"),
    [("setTactic", "`tactic`.*32-bit"), ("setNativeFunctions", "gpukern.native")],
)
def test_a_setter_that_has_no_use_says_why(setter, reason):
    with pytest.raises(ArgumentError, match=reason):
        getattr(gpukern.kernel("lambda: 1"), setter)("speed")
