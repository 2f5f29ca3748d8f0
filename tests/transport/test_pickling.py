"""Kernels, textures and canvases through `pickle` and `copy`, within one process."""

import copy
import dataclasses
import gc
import pickle
import sys
import threading
from dataclasses import dataclass

import cloudpickle
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpukern
from gpukern import color, constants, random, thread, transport
from gpukern.calls import bindings

A = np.float32([1, 2, 3, 4, 5])
OFFSET = 1


@pytest.fixture(params=[pickle, cloudpickle], ids=lambda module: module.__name__)
def sent(request, worker):
    return lambda value: pickle.loads(request.param.dumps(value))


def shifted(x):
    return x + OFFSET


def plain(a):
    return shifted(a[thread.x]) + OFFSET


@gpukern.kernel
def shadowing(a, factor=2, *, extra=10):
    """Its name in this module is the kernel's."""
    return factor * shifted(a[thread.x]) + extra


def noise():
    return random()


def test_a_decorated_kernel_keeps_its_name_and_defaults(sent):
    twin = sent(shadowing)
    assert twin is not shadowing
    assert (twin.__name__, twin.__doc__) == ("shadowing", "Its name in this module is the kernel's.")
    assert_array_equal(twin(A), 2 * (A + 1) + 10)


def test_globals_are_those_of_the_moment_of_pickling(sent, monkeypatch):
    monkeypatch.setitem(globals(), "OFFSET", 100)
    twin = sent(gpukern.kernel(plain))
    monkeypatch.setitem(globals(), "OFFSET", 7)
    assert_array_equal(twin(A), A + 200)


def test_it_arrives_on_the_default_gpu_with_its_textures(sent, worker, new_gpu):
    home = new_gpu()
    weights, bias = home.upload(2 * A), home.upload(3 * A)
    kernel = home.kernel(lambda: weights[thread.x] + constants.bias[thread.x], constants={"bias": bias})
    twin = sent(kernel.set_shape(5).set_pipeline())
    home.destroy()
    result = twin()
    assert_array_equal(result, 5 * A)
    assert worker.memory().textures == 3


def test_settings_travel(sent):
    kernel = gpukern.kernel(
        lambda a: a[thread.x + 1] * constants.k,
        shape=lambda a: 2 * len(a),
        bounds="wrap",
        dtype=np.int16,
        constants={"k": 3},
    )
    assert_array_equal(sent(kernel)(A), np.int16(3 * np.tile(np.roll(A, -1), 2)), strict=True)


def test_text_with_functions_added_to_it_and_to_its_gpu(sent, new_gpu):
    home = new_gpu().add_function("def square(x): return x * x")
    kernel = home.kernel("lambda a: square(shifted(triple(a[thread.x])))").add_function(shifted)
    kernel.add_native_function("float triple(float x) { return 3.0 * x; }", python=lambda x: 3 * x)
    assert_array_equal(sent(kernel)(A), (3 * A + 1) ** 2)


def test_a_kernel_map(sent, new_gpu):
    results = sent(new_gpu().create_kernel_map({"inner": shifted}, plain))(A)
    assert {key: value.tolist() for key, value in results.items()} == {
        "inner": (A + 1).tolist(),
        "result": (A + 2).tolist(),
    }


@gpukern.combine
def twice(a):
    return shadowing(shadowing(a))


def test_a_combined_function(sent):
    assert_array_equal(sent(twice)(A), 2 * (2 * A + 12) + 12)


class Model:
    def __init__(self, rate):
        self.rate, self.table = rate, A.copy()
        table = self.table
        self.kernels = {"closure": gpukern.kernel(lambda a: self.rate * a[thread.x] + table[thread.x])}

    def scaled(self, x):
        return self.rate * x

    @gpukern.kernel
    def step(self, a):
        return self.scaled(a[thread.x])


def test_a_bound_method(sent):
    assert_array_equal(sent(Model(3.0).step)(A), 3 * A)


@dataclasses.dataclass
class Record:
    rate: float

    @gpukern.kernel
    def step(self, a):
        return self.rate * a[thread.x]


class Table(dict):
    def __init__(self, rate):
        super().__init__(unrelated=1)
        self.rate = rate

    @gpukern.kernel
    def step(self, a):
        return self.rate * a[thread.x]


@pytest.mark.parametrize("kind", [Record, Table])
def test_a_container_stays_the_self_of_a_kernel_that_is_not_among_its_items(sent, kind):
    owner = kind(2.0)
    owner.step(A)
    twin, step = sent((owner, owner.step))
    twin.rate = 5.0
    assert_array_equal(step(A), 5 * A)
    assert twin.step is step


@pytest.mark.parametrize("duplicate", ["sent", "copy", "deepcopy"])
def test_an_object_that_holds_its_kernels_stays_their_self(sent, duplicate):
    model = Model(2.0)
    model.step(A)
    twin = (sent if duplicate == "sent" else getattr(copy, duplicate))(model)
    twin.rate = 5.0
    assert_array_equal(twin.step(A), 5 * A)
    assert_array_equal(model.step(A), 2 * A)


def test_an_array_shared_with_the_rest_of_the_pickle_stays_shared(sent):
    twin = sent(Model(2.0))
    twin.rate, twin.table[:] = 5.0, 1
    assert_array_equal(twin.kernels["closure"](A), 5 * A + 1)


def test_a_captured_array_can_go_out_of_band(worker):
    table, buffers = np.arange(100_000, dtype=np.float32), []
    kernel = gpukern.kernel(lambda: table[thread.x], shape=3)
    pickled = pickle.dumps(kernel, protocol=5, buffer_callback=buffers.append)
    assert len(pickled) < table.nbytes / 10
    assert pickle.loads(pickled, buffers=buffers)().tolist() == [0, 1, 2]


def test_a_thousand_arrivals_compile_once_and_leave_nothing_behind(worker, monkeypatch):
    @dataclass
    class Options:
        gain: float

        def apply(self, x):
            return self.gain * x

        __call__ = apply  # a callable object is still just an object

    options, table = Options(2.0), worker.upload(A)
    half = gpukern.native("float half_of(float x) { return 0.5 * x; }", python=lambda x: 0.5 * x)
    pickled = pickle.dumps(gpukern.kernel(lambda a: half(options.apply(shifted(a[thread.x]))) + table[0]))
    lowerings, lower = [], bindings.lower
    monkeypatch.setattr(bindings, "lower", lambda request: lowerings.append(1) or lower(request))

    def objects_after(arrivals):
        for number in range(arrivals):
            twin = pickle.loads(pickled)
            if number % 10 == 0:
                assert twin(A).tolist() == (A + 2).tolist()
        del twin
        gc.collect()
        return len(gc.get_objects())

    assert objects_after(20) + 100 > objects_after(1000)
    assert (len(lowerings), worker.memory().programs, worker.memory().textures) == (1, 1, 1)


def test_copies_draw_different_numbers(sent):
    kernel = gpukern.kernel(noise, shape=8)
    draws = [kernel(), sent(kernel)(), sent(kernel)(), copy.copy(kernel)()]
    assert len({draw.tobytes() for draw in draws}) == 4


def test_a_seed_stays_behind_with_a_warning(worker):
    kernel = gpukern.kernel(noise, shape=8, seed=4)
    with pytest.warns(RuntimeWarning, match="kernel noise has a seed") as warned:
        pickled = pickle.dumps(kernel)
    assert warned[0].filename == __file__
    assert not np.array_equal(pickle.loads(pickled)(), pickle.loads(pickled)())
    assert_array_equal(pickle.loads(pickled).set_seed(4)(), kernel())


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_keeps_its_gpu_and_has_settings_of_its_own(duplicate, new_gpu, worker):
    home = new_gpu()
    kernel = home.kernel(plain)
    result = duplicate(kernel).set_pipeline()(A)
    assert_array_equal(result, A + 2)
    assert (home.memory().textures, worker.memory().allocations) == (1, 0)
    assert type(kernel(A)) is np.ndarray


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_goes_on_with_a_seeded_sequence_by_itself(duplicate, gpu):
    kernel = gpu.kernel(noise, shape=8, seed=4)
    kernel()
    assert_array_equal(duplicate(kernel)(), kernel())


def test_only_a_deep_copy_has_constants_of_its_own(gpu):
    table = A.copy()
    kernel = gpu.kernel(lambda: constants.table[thread.x], shape=5, constants={"table": table})
    shallow, deep = copy.copy(kernel), copy.deepcopy(kernel)
    table[:] = 0
    assert (shallow().tolist(), deep().tolist()) == ([0] * 5, A.tolist())


@pytest.mark.parametrize("dtype", [np.float32, np.int32, np.uint32, bool])
@pytest.mark.parametrize("shape", [(2, 3, 5), (0, 4)])
def test_a_texture_carries_its_values(sent, worker, new_gpu, dtype, shape):
    values = np.arange(np.prod(shape)).reshape(shape).astype(dtype)
    twin = sent(new_gpu().upload(values))
    assert_array_equal(twin.to_array(), values, strict=True)
    assert worker.memory().textures == 1


@pytest.mark.parametrize("pipeline", [False, True])
def test_a_picture_stays_a_picture(sent, pipeline):
    paint = gpukern.kernel(lambda: color(thread.x, 0.2, 0), output=[2, 1], graphical=True, pipeline=pipeline)
    picture = paint()
    twin = sent(picture)
    assert type(twin) is type(picture)
    assert twin.get_pixels().tolist() == [[[0, 51, 0, 255], [255, 51, 0, 255]]]


def test_errors_travel_back(worker):
    for body, error in (("a[thread.x + 1]", gpukern.KernelIndexError), ("a[0.5]", gpukern.CompileError)):
        with pytest.raises(error) as raised:
            pickle.loads(pickle.dumps(gpukern.kernel(f"lambda a: {body}")))(A)
        twin = pickle.loads(pickle.dumps(raised.value))
        assert type(twin) is error and body in str(twin)


def test_a_newer_format_is_refused_by_number(worker, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(transport, "FORMAT", 99)
        pickles = [pickle.dumps(shadowing), pickle.dumps(worker.upload(A))]
    for pickled in pickles:
        with pytest.raises(pickle.UnpicklingError, match=f"(?s)format 99.*{gpukern.__version__}.*upgrade"):
            pickle.loads(pickled)


def test_the_version_of_gpukern_plays_no_part(worker, monkeypatch):
    pickled = pickle.dumps([gpukern.kernel(lambda a: -a[thread.x]), worker.upload(A)])
    monkeypatch.setattr(transport, "__version__", "7.0.0")
    negate, texture = pickle.loads(pickled)
    assert_array_equal(negate(texture), -A)


def test_another_python_is_refused_only_for_code(worker, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(transport, "_PYTHON", "cpython 3.9")
        kernel, texture = pickle.dumps(shadowing), pickle.dumps(worker.upload(A))
    with pytest.raises(gpukern.GpuKernError, match=f"cpython 3.9.* 3.{sys.version_info.minor}"):
        pickle.loads(kernel)
    assert_array_equal(pickle.loads(texture), A)


def test_without_cloudpickle_only_pickling_a_kernel_fails(worker, monkeypatch):
    pickled = pickle.dumps(shadowing)
    monkeypatch.setitem(sys.modules, "cloudpickle", None)
    for attempt in (lambda: pickle.dumps(shadowing), lambda: pickle.loads(pickled)):
        with pytest.raises(ImportError, match="pip install cloudpickle"):
            attempt()
    assert_array_equal(copy.deepcopy(shadowing)(pickle.loads(pickle.dumps(worker.upload(A)))), 2 * A + 12)


def test_what_cannot_travel_is_named(worker):
    lock, texture = threading.Lock(), worker.upload(A)
    texture.delete()
    with pytest.raises(pickle.PicklingError, match=r"Kernel <lambda>.* cannot be pickled.*lock"):
        pickle.dumps(gpukern.kernel(lambda: lock.size))
    with pytest.raises(gpukern.DeletedTextureError):
        pickle.dumps(gpukern.kernel(lambda: texture[0]))
    kernel = gpukern.kernel(plain)
    kernel.destroy()
    with pytest.raises(gpukern.BackendError, match="kernel plain has been destroyed"):
        pickle.dumps(kernel)
