"""Calling a kernel, its settings, and what it says of itself."""

import asyncio
import gc
import inspect
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpukern
from gpukern import ArgumentError, constants, thread

FIVE = np.arange(5)


def scale(values, by=2, *, plus=0):
    """Scales."""
    return values[thread.x] * by + plus


def place():
    return thread.z * 100 + thread.y * 10 + thread.x


def test_positional_keyword_and_default_arguments(gpu):
    kernel = gpu.kernel(scale)
    assert_array_equal(kernel(FIVE), FIVE * 2)
    assert_array_equal(kernel(FIVE, 3, plus=1), FIVE * 3 + 1)
    assert_array_equal(kernel(plus=0.5, values=FIVE), FIVE * 2 + 0.5)


@pytest.mark.parametrize(
    ("args", "kwargs", "message"),
    [
        ((), {}, "missing.*'values'"),
        ((FIVE, 1, 2), {}, r"scale\(values, by, plus\): too many.*3 given"),
        ((FIVE,), {"minus": 1}, "unexpected.*'minus'"),
        ((FIVE, 1), {"by": 1}, "multiple values.*'by'"),
    ],
)
def test_wrong_arguments_are_named(gpu, args, kwargs, message):
    with pytest.raises(ArgumentError, match=message):
        gpu.kernel(scale)(*args, **kwargs)


def test_it_looks_like_its_function():
    kernel = gpukern.kernel(scale)
    assert (kernel.__name__, kernel.__doc__) == ("scale", "Scales.")
    assert inspect.signature(kernel) == inspect.signature(scale)


def test_methods(gpu):
    class Amplifier:
        def __init__(self, gain):
            self.gain = gain

        @gpu.kernel(pipeline=True)
        def decorated(self, values):
            return values[thread.x] * self.gain

        def plain(self, values):
            return values[thread.x] * self.gain

    quiet, loud = Amplifier(2), Amplifier(10)
    first, second = quiet.decorated(FIVE), loud.decorated(FIVE)
    assert_array_equal([first, second], [FIVE * 2, FIVE * 10])
    kernel = gpu.kernel(loud.plain, shape=lambda a: a.shape)
    loud.gain = 0.5
    assert_array_equal(kernel(FIVE), FIVE * 0.5)


@pytest.mark.parametrize(
    "size", [{"output": [4, 3, 2]}, {"output": {"z": 2, "x": 4, "y": 3}}, {"shape": (2, 3, 4)}]
)
def test_output_is_in_the_reverse_order_of_shape(gpu, size):
    assert_array_equal(gpu.kernel(place, **size)(), np.tensordot([100, 10, 1], np.indices((2, 3, 4)), 1))


@pytest.mark.parametrize(
    "shape",
    [lambda values, by, plus: len(values) - by, lambda by: 5 - by, lambda a, b: (len(a) - b,), lambda *a: 3],
)
def test_a_shape_function_takes_the_arguments_it_asks_for(gpu, shape):
    assert gpu.kernel(scale, shape=shape)(FIVE).tolist() == [0, 2, 4]


def test_the_size_follows_the_axes_that_are_indexed(gpu):
    outer = gpu.kernel(lambda a, b, large: a[thread.y] * b[thread.x] + large[0])
    assert_array_equal(outer(FIVE, FIVE[:3], np.zeros(99)), np.outer(FIVE, FIVE[:3]))
    assert gpu.kernel(lambda a, b: thread.x)(np.zeros((2, 9)), np.zeros((6, 7))).shape == (6,)


def test_a_size_that_cannot_be_worked_out_is_asked_for(gpu):
    add = gpu.kernel(lambda a, b: a[thread.x] + b[thread.x])
    with pytest.raises(ArgumentError, match=r"(?s)`a` \(length 5\) and axis 0 of `b` \(length 6\).*shape="):
        add(FIVE, np.arange(6))
    with pytest.raises(ArgumentError, match="shape"):
        gpu.kernel(place)()


def test_setters_chain_and_apply_at_any_time(gpu):
    kernel = gpu.createKernel(lambda: constants.a + constants.b * thread.x, constants={"a": 1, "b": 2})
    assert kernel.setOutput([3])().tolist() == [1, 3, 5]
    assert kernel.setConstants({"b": 0.5}).set_shape(2).setPipeline(True)().toArray().tolist() == [1, 1.5]
    assert kernel.set_pipeline(False).set_constants(a=0).set_dtype(bool)().tolist() == [False, True]


@pytest.mark.parametrize("dtype", ["float64", "float16", "uint8", "int64", "int32", "uint32", "bool"])
def test_dtype_converts_as_astype_does(gpu, dtype):
    data = np.float32([0, 0.9, 1.5, 100.25, 255])
    with pytest.warns(gpukern.KernelWarning, match="float32") if dtype == "float64" else nullcontext():
        assert_array_equal(gpu.kernel(scale, dtype=dtype)(data, 1), data.astype(dtype), strict=True)


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"pipline": True}, TypeError, "did you mean `pipeline`"),
        ({"tactic": "speed"}, TypeError, "GPU.js.*32-bit"),
        ({"output": [2], "shape": 2}, TypeError, "not both"),
        ({"output": [2.5]}, TypeError, "whole numbers"),
        ({"output": {"y": 2}}, ValueError, "keys x"),
        ({"shape": -1}, ValueError, "at least 0"),
        ({"shape": (1,) * 7}, ValueError, "1 to 6 axes"),
        ({"bounds": "mirror"}, ValueError, "'clamp'"),
        ({"pipeline": "no"}, TypeError, "True or False"),
        ({"pipeline": True, "dtype": ">f4"}, TypeError, "byte order"),
        ({"dtype": str}, TypeError, "numbers or bools"),
        ({"precision": "half"}, ValueError, "'double'"),
        ({"precision": "unsigned"}, TypeError, "never encoded as bytes"),
        ({"loop_max_iterations": 0}, ValueError, "at least 1"),
    ],
)
def test_bad_settings_are_refused_when_they_are_given(settings, error, message):
    with pytest.raises(error, match=message) as raised:
        gpukern.kernel(**settings)
    assert isinstance(raised.value, gpukern.GpuKernError)


def test_new_sizes_and_values_compile_nothing(new_gpu):
    kernel = new_gpu().kernel(scale, dynamic_output=True, dynamic_arguments=True)
    for size in range(5, 45):
        assert_array_equal(kernel(np.ones(size), size, plus=size / 2), np.full(size, 1.5 * size))
    assert (kernel.stats.calls, kernel.stats.compiles) == (40, 1)


def test_a_check_that_one_call_ruled_out_is_there_for_the_next(new_gpu):
    kernel = new_gpu().kernel(lambda a, start: a[start + thread.x], shape=3)
    data = np.arange(60)
    for start in [*range(57), -3, -60]:
        assert_array_equal(kernel(data, start), data[[start, start + 1, start + 2]])
    for array, start in ((data, 58), (data[:6], 4), (data, -61), (data, 2**30)):
        with pytest.raises(gpukern.KernelIndexError):
            kernel(array, start)
    assert kernel.stats.compiles <= 5


def test_build_compiles_without_running(new_gpu):
    gpu = new_gpu()
    kernel = gpu.kernel(scale).build(FIVE)
    assert (kernel.stats.calls, kernel.stats.compiles, gpu.memory().allocations) == (0, 1, 0)
    kernel(FIVE)
    assert kernel.stats.compiles == 1


def test_destroy_releases_the_programs_and_leaves_the_textures(new_gpu):
    gpu = new_gpu()
    kernel, twin = gpu.kernel(scale, pipeline=True), gpu.kernel(scale)
    twin(FIVE)
    texture = kernel(FIVE)
    kernel.destroy()
    assert gpu.memory().programs == 0
    assert_array_equal([texture, twin(FIVE)], [FIVE * 2] * 2)
    with pytest.raises(gpukern.BackendError, match="destroyed"):
        kernel(FIVE)


def test_glsl_quotes_the_python_and_keeps_it_harmless(gpu):
    kernel = gpu.kernel(
        'def odd(a):\n    θ = a[thread.x]  # */ #include "x" ends with \\\n    return θ + 1\n'
    )
    assert "line 3: return ? + 1" in kernel.glsl(FIVE)
    assert_array_equal(kernel(FIVE), FIVE + 1)


def test_registered_functions_serve_text_kernels(new_gpu):
    gpu = new_gpu().addFunction("def shift(v): return v + 1")
    kernel = gpu.kernel("lambda a: twice(shift(a[thread.x]))").add_function(lambda v: 2 * v, name="twice")
    assert_array_equal(kernel(FIVE), 2 * (FIVE + 1))
    gpu.add_function("def shift(v): return v - 1")
    assert_array_equal(kernel(FIVE), 2 * (FIVE - 1))
    kernel.addFunction("def shift(v): return v")
    assert_array_equal(kernel(FIVE), 2 * FIVE)


def test_async_calls_follow_the_same_rules(new_gpu):
    gpu = new_gpu()
    plain, mutable = gpu.kernel(scale), gpu.kernel(scale, pipeline=True)

    async def main():
        results = await asyncio.gather(*(plain.call_async(FIVE, by=n) for n in range(4)))
        assert_array_equal(results, np.outer(range(4), FIVE))
        with gpukern.scope():
            first = mutable(FIVE)
            second = await mutable.call_async(FIVE, 3)
            assert_array_equal(await second.to_array_async(), FIVE * 3)
            with pytest.raises(gpukern.StaleTextureError):
                await first.to_array_async()
        assert second.deleted
        with pytest.raises(gpukern.KernelIndexError):
            await plain.set_shape(6).call_async(FIVE)

    asyncio.run(main())


def test_profile_counts_what_each_kernel_did(new_gpu):
    gpu, data = new_gpu(), np.ones(256, np.float32)
    step = gpu.kernel(lambda a: a[thread.x] + 1, pipeline=True)
    with gpukern.profile() as profile:
        gpu.kernel(scale)(data)
        texture = step(step(step(gpu.upload(data))))
        assert_array_equal(texture, data + 3)
    step(texture)
    once, thrice = profile.kernels["scale"], profile.kernels["<lambda>"]
    assert (once.calls, once.bytes_uploaded, once.bytes_read, once.clones) == (1, 1024, 1024, 0)
    assert (thrice.calls, thrice.bytes_uploaded, thrice.bytes_read, thrice.clones) == (3, 0, 1024, 2)
    assert min(once.compile, once.upload, once.run, once.read) > 0
    assert profile.total.bytes_uploaded == 2048
    assert [line.split()[:2] for line in str(profile).splitlines()[:2]] == [
        ["kernel", "calls"],
        ["scale", "1"],
    ]


def test_compiling_keeps_no_captured_texture_alive(new_gpu):
    gpu = new_gpu()

    def once(direct, holder):
        def helper(index):
            return direct[index] + holder.texture[index]

        return gpu.kernel(lambda: sum(helper(thread.x) for _ in range(2)), shape=5)()

    gc.disable()
    try:
        assert_array_equal(once(gpu.upload(FIVE), SimpleNamespace(texture=gpu.upload(FIVE))), 4 * FIVE)
        assert gpu.memory().textures == 0
    finally:
        gc.enable()
