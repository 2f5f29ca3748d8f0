"""Handles, and where a pipelined call draws. test_texture_model.py tries these rules in every order."""

import gc
import operator
import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpukern
from gpukern import ArgumentError, DeletedTextureError, StaleTextureError, constants, thread


def fill(v):
    return v


def increment(v):
    return v[thread.x] + 1


def clone_events(caplog):
    return [message for message in caplog.messages if message.startswith("clone")]


@pytest.mark.parametrize("dtype", [np.float32, np.int32, np.uint32, np.bool_])
def test_a_texture_describes_and_gives_its_values(gpu, dtype):
    values = (np.arange(15).reshape(3, 5) % 4).astype(dtype)
    with gpu.upload(values) as t:
        assert (t.shape, t.dtype, t.nbytes, t.ref_count, t.deleted) == (
            (3, 5),
            dtype,
            values.nbytes,
            1,
            False,
        )
        assert_array_equal(t.to_array(), values, strict=True)
        assert_array_equal(t[1:, ::2], values[1:, ::2])
        t.clear()
        assert_array_equal(t.to_array(), np.zeros_like(values), strict=True)
    assert (t.ref_count, t.deleted) == (0, True)


def test_every_use_of_a_deleted_texture_raises(gpu):
    t = gpu.upload([1.0])
    t.delete()
    for use in (t.to_array, t.clone, t.clear, t.__enter__, lambda: t[0], lambda: gpu.kernel(increment)(t)):
        with pytest.raises(DeletedTextureError, match="test_textures.py"):
            use()


def test_a_clone_shares_storage_until_one_of_them_is_cleared(new_gpu):
    gpu = new_gpu()
    t = gpu.upload([1.0, 2.0])
    twin = t.clone()
    assert (t.ref_count, twin.ref_count, gpu.memory().allocations, gpu.memory().textures) == (2, 2, 1, 2)
    t.clear()
    assert (list(t), list(twin), t.ref_count, twin.ref_count) == ([0, 0], [1, 2], 1, 1)


@pytest.mark.parametrize("hold", ["clone", "keep", "clear", "immutable"])
def test_a_held_result_is_not_drawn_over(new_gpu, caplog, hold):
    gpu = new_gpu()
    k = gpu.kernel(fill, output=[4], pipeline=True, debug=True, immutable=hold == "immutable")
    held = k(1.0)
    if hold == "clone":
        held = held.clone()
    elif hold == "keep":
        gpukern.keep(held)
    elif hold == "clear":
        held.clear()
    assert list(k(2.0)) == [2] * 4
    assert list(held) == [0 if hold == "clear" else 1] * 4
    (event,) = clone_events(caplog)
    assert "(held)" in event and "allocated" in event and "16 bytes" in event


@pytest.mark.parametrize("route", ["capture", "constant"])
def test_a_capture_or_a_constant_can_be_a_self_read(gpu, caplog, route):
    state = gpu.upload([1.0, 2.0, 3.0])

    def by_capture():
        return state[thread.x - 1]

    def by_constant():
        return constants.state[thread.x - 1]

    k = gpu.kernel(by_capture if route == "capture" else by_constant, output=[3], pipeline=True, debug=True)
    first = state = k.set_constants(state=state)()
    second = k.set_constants(state=state)()
    assert (list(first), list(second)) == ([3, 1, 2], [2, 3, 1])
    (event,) = clone_events(caplog)
    assert "(self-read)" in event


def test_a_result_of_another_shape_or_dtype_is_left_alone(gpu):
    k = gpu.kernel(fill, output=[4], pipeline=True)
    floats, ints, shorter = k(1.5), k(2), k.set_output([3])(3)
    assert (list(floats), list(ints), list(shorter), k.stats.clones) == ([1.5] * 4, [2] * 4, [3] * 3, 0)


def test_each_output_has_its_own_previous_result(gpu, caplog):
    k = gpu.kernel(lambda v: {"same": v[thread.x], "more": v[thread.x] + 1}, pipeline=True, debug=True)
    first = k([1.0, 2.0])
    second = k(first["more"])
    assert (list(first["more"]), list(second["same"]), list(second["more"])) == ([2, 3], [2, 3], [3, 4])
    with pytest.raises(StaleTextureError):
        first["same"].to_array()
    assert len(clone_events(caplog)) == 1


def test_each_thread_has_its_own_previous_result(gpu):
    k = gpu.kernel(fill, output=[2], pipeline=True)
    mine = k(1.0)
    other = threading.Thread(target=k, args=(2.0,))
    other.start()
    other.join()
    assert (list(mine), k.stats.calls) == ([1, 1], 2)


def test_a_refused_call_changes_nothing(new_gpu):
    gpu = new_gpu(memory_limit=32)
    k = gpu.kernel(increment, pipeline=True)
    gone, start = gpu.upload(np.zeros(4)), gpu.upload(np.zeros(4))
    gone.delete()
    previous = k(start)
    for argument in (gone, "text", np.zeros(4), previous):  # the last two need room that there is not
        with pytest.raises(gpukern.GpuKernError):
            k(argument)
        assert list(previous) == [1] * 4
    assert (gpu.memory().clones, gpu.memory().bytes_in_use, k.stats.calls) == (0, 32, 1)


def test_two_gpus_coexist_and_refuse_each_others_textures_by_name(gpu, new_gpu):
    other = new_gpu()
    here, there = gpu.kernel(increment, pipeline=True), other.kernel(increment, pipeline=True)
    a, b = gpu.upload([0.0]), other.upload([10.0])
    for _ in range(3):
        a, b = here(a), there(b)
    with pytest.raises(ArgumentError, match="`v` is a texture of another GPU"):
        here(b)
    assert (list(a), list(b)) == ([3], [13])
    other.destroy()
    assert list(here(a)) == [4]


def test_a_result_stays_on_its_gpu_when_the_default_changes(new_gpu, monkeypatch):
    monkeypatch.setattr(gpukern.api.default, "_default", new_gpu())
    k = gpukern.kernel(fill, output=[2], pipeline=True)
    before = k(1.0)
    gpukern.set_default_gpu(new_gpu())
    after = k(2.0)
    assert (list(before), list(after), gpukern.memory().textures) == ([1, 1], [2, 2], 1)


@pytest.mark.parametrize("name", ["eq", "ne", "lt", "le", "gt", "ge"])
def test_comparisons_are_numpys(gpu, name):
    compare, values, others = getattr(operator, name), np.array([0, 1, 2]), np.array([2, 1, 0])
    texture = gpu.upload(values)
    for given, meant in [(1, 1), (others, others), ([2, 1, 0], others), (gpu.upload(others), others)]:
        assert_array_equal(compare(texture, given), compare(values, meant), strict=True)
        assert_array_equal(compare(given, texture), compare(meant, values), strict=True)


def test_it_reads_as_its_array_does_and_hashes_as_itself(gpu):
    texture = gpu.upload([[1.5, 2], [3, 4]])
    assert texture.tolist() == [[1.5, 2], [3, 4]]
    assert [row.tolist() for row in reversed(texture)] == [[3, 4], [1.5, 2]]
    assert 3 in texture and 5 not in texture
    assert f"{gpu.upload(np.array(1.5)):.2f}" == "1.50" and f"{texture}" == repr(texture)
    assert len({texture, texture, texture.clone()}) == 2 and texture not in (None, "auto")


@pytest.mark.parametrize("let_go", [lambda k: k.set_constants(table=0), lambda k: k.destroy()])
def test_a_constant_is_released_with_no_garbage_collection(new_gpu, let_go):
    gpu = new_gpu()
    kernel = gpu.kernel(lambda: constants.table[thread.x], shape=2, constants={"table": gpu.upload([1, 2])})
    gc.disable()
    try:
        kernel()
        let_go(kernel)
        assert gpu.memory().textures == 0
    finally:
        gc.enable()


def test_the_canvas_is_never_an_array_of_numbers(gpu):
    kernel = gpu.kernel(lambda: (0.5, 0.0, 0.0, 1.0), shape=(2, 2), graphical=True, pipeline=True)
    kept = kernel(), kernel.set_graphical(False)()
    with pytest.raises(ArgumentError, match="no picture"):
        kernel.get_pixels()
    assert (kept[0] == [128, 0, 0, 255]).all()
