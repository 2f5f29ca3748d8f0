"""Machine code that writes, against the same function in a Python loop. Arrays lie against fenced pages."""

import math
from types import FunctionType, SimpleNamespace

import numpy as np
import pytest

import gpukern
from gpukern import thread
from gpukern_transpiler.llvm.writes import plans
from tests.campaign import fenced

TYPES = "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 float32 float64 complex64 complex128"


def numbers(shape, dtype="float32", below=7, seed=0):
    values = np.random.default_rng(seed).integers(0, below, (2, *np.atleast_1d(shape)))
    return (values[0] + 1j * values[1] if np.dtype(dtype).kind == "c" else values[0]).astype(dtype)


def in_a_loop(function, shape, arguments):
    place = SimpleNamespace()
    looped = FunctionType(function.__code__, {**function.__globals__, "thread": place})
    for position in np.ndindex(shape):
        vars(place).update(zip("xyz", reversed(position), strict=False))
        looped(*arguments)


def agrees(gpu, function, shape, *arguments, **settings):
    expected = [np.copy(each) if isinstance(each, np.ndarray) else each for each in arguments]
    in_a_loop(function, shape, expected)
    kernel = gpu.kernel(function, shape=shape, **settings)
    for at_end in (True, False):
        given = [fenced(each, at_end) for each in arguments]
        kernel(*given)
        for found, wanted in zip(given, expected, strict=True):
            np.testing.assert_array_equal(found, wanted)


@pytest.fixture
def cpu(new_cpu):
    """It shares out even a small call."""
    return new_cpu(THREADS=3, DISABLE="inline")


@pytest.fixture
def ways(monkeypatch):
    """Those that have been chosen, in order."""
    from gpukern.backends.llvm import writing

    def noting(*arguments):
        chosen.append((plan := plans.plan_for(*arguments)).way)
        return plan

    chosen = []
    monkeypatch.setattr(writing, "plan_for", noting)
    return chosen


def update(out, b):
    out[thread.y, thread.x] += b[thread.y, thread.x]


def update_some(out, b, where):
    if where[thread.y, thread.x]:
        out[thread.y, thread.x] = b[thread.y, thread.x]
    else:
        out[thread.y, thread.x] = out[thread.y, thread.x]


def along_rows(out, a):
    for k in range(1, out.shape[1]):
        out[thread.x, k] = max(out[thread.x, k - 1], 1) - 1 + a[thread.x, k]
    for k in range(out.shape[1] - 2, -1, -1):
        out[thread.x, k] += out[thread.x, k + 1] % 5


def until_full(out, a):
    for k in range(out.shape[1]):
        out[thread.x, 0] += a[thread.x, k]
        if out[thread.x, 0] > 40:
            break
        out[thread.x, 1] += 1


def shuffled_rows(out, order):
    for k in range(out.shape[1]):
        j = order[thread.x, k]
        kept = out[thread.x, k]
        out[thread.x, k] = out[thread.x, j]
        out[thread.x, j] = kept + 1


def here_and_there(out, a):
    for k in range(out.shape[1]):
        if a[thread.x, k] > 3:
            out[thread.x, k] = k
    for k in range(out.shape[1]):
        a[thread.x, 0] += out[thread.x, k]


def product(out, a, b):
    for k in range(a.shape[1]):
        out[thread.y, thread.x] += a[thread.y, k] * b[k, thread.x]


def turn(points):
    if points[thread.x, 0] > 2:
        x = points[thread.x, 0]
        points[thread.x, 0] = points[thread.x, 1]
        points[thread.x, 1] = points[thread.x, 2]
        points[thread.x, 2] = x + 1


def inside_only(out):
    if thread.y < out.shape[0] and thread.x < out.shape[1]:
        out[thread.y, thread.x] += 1


def spread(out, a):
    out[thread.x + 1, 2 * thread.y] = a[thread.y, thread.x]
    out[thread.x + 1, 2 * thread.y + 1] = 9


def add(out, index, a):
    out[index[thread.x]] += a[thread.x]


def least(out, index, a):
    out[index[thread.x]] = min(out[index[thread.x]], a[thread.x])


def greatest(out, index, a):
    out[index[thread.x]] = max(out[index[thread.x]], a[thread.x])


def put(out, index, a):
    out[index[thread.x]] = a[thread.x]


def put_runs(out, index, a):
    for k in range(index[thread.x] % 3):
        out[index[thread.x] - k] = a[thread.x] + k
    if a[thread.x] > 3:
        out[index[thread.x] // 2] = -1


def totals(whole, columns, rows, a):
    if a[thread.y, thread.x] > 1:
        whole[0] += a[thread.y, thread.x]
        columns[thread.x] += a[thread.y, thread.x]
    rows[thread.y] = a[thread.y, thread.x]


@pytest.mark.parametrize("dtype", TYPES.split())
def test_every_type_is_changed_where_it_lies(cpu, dtype):
    out, b, where = numbers((3, 45), dtype), numbers((3, 45), dtype, seed=1), numbers((3, 45), bool, 2)
    agrees(cpu, update_some, out.shape, out, b, where)


@pytest.mark.parametrize("instructions", ["native", "sse2"])
def test_no_element_updates_its_own_part_twice(new_cpu, instructions):
    try:
        gpu = new_cpu(THREADS=3, DISABLE="inline", CPU=instructions)
    except gpukern.BackendError:
        pytest.skip(f"this processor lacks {instructions}")
    for shape in [(1, 1), (5, 37), (2, 1061)]:
        agrees(gpu, update, shape, numbers(shape), numbers(shape, seed=1))
        agrees(gpu, update, shape, numbers(np.add(shape, 5)), numbers(shape, seed=1))
    agrees(gpu, product, (7, 37), numbers((7, 37)), numbers((7, 5)), numbers((5, 37)))
    agrees(gpu, along_rows, (37,), numbers((37, 135), "int32"), numbers((37, 135), "int32", seed=1))


def test_an_element_reads_back_what_it_wrote(cpu):
    rows = numbers((37, 23), "int32")
    agrees(cpu, until_full, (37,), rows, numbers(rows.shape, "int32", seed=1))
    agrees(cpu, here_and_there, (19,), numbers((19, 70)), numbers((19, 70), seed=1))
    agrees(cpu, shuffled_rows, (37,), rows, numbers(rows.shape, "int32", 23))
    agrees(cpu, along_rows, (37,), rows.astype(np.uint8), numbers(rows.shape, "uint8", seed=1))
    agrees(cpu, turn, (37,), numbers((37, 3)))
    agrees(cpu, turn, (37,), numbers((37, 5), "int16"))


@pytest.mark.parametrize("shape", [(3, 21), (0, 21), (9, 50)])
def test_idle_lanes_write_nothing(cpu, shape):
    agrees(cpu, inside_only, (5, 40), numbers(shape, "uint8"))


def test_stores_that_cannot_meet_need_no_copies(cpu, ways):
    agrees(cpu, spread, (5, 37), numbers((38, 10)), numbers((5, 37), seed=1))
    assert ways == ["direct"]


@pytest.mark.parametrize("number", range(len(TYPES.split())))
def test_every_type_is_accumulated_and_stored(cpu, ways, number):
    dtype = np.dtype(TYPES.split()[number])
    functions = [put, *[add] * (dtype.kind != "b"), *[(least, greatest)[number % 2]] * (dtype.kind != "c")]
    for turn, function in enumerate(functions, number):
        cells, way = [(19, "dense"), (5000, "hashed")][turn % 2]
        index = numbers(101, "int32", 19) * (cells // 19)
        agrees(cpu, function, (101,), numbers(cells, dtype), index, numbers(101, dtype, seed=1))
        assert ways[-1] == way


@pytest.mark.parametrize(("elements", "cells", "way"), [(9000, 40, "dense"), (300, 10**5, "hashed")])
def test_the_last_store_stays(cpu, ways, elements, cells, way):
    index = numbers(elements, "int32", 38) + 2
    agrees(cpu, put_runs, (elements,), numbers(cells, "int32"), index, numbers(elements, "int32", seed=1))
    assert ways == [way]


def test_light_stores_all_over_a_large_array_go_in_order(cpu, ways):
    index, a = numbers(20_000, "int32", 70_000), np.arange(20_000, dtype=np.float32)
    agrees(cpu, put, index.shape, numbers(70_000), index, a)
    assert ways == ["serial"]


def test_lanes_that_share_a_cell_or_have_neighbouring_ones(cpu):
    agrees(cpu, totals, (9, 77), numbers(1), numbers(77), numbers(9), numbers((9, 77)))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_long_sum_is_rounded_once(cpu, dtype):
    a, out = np.full(10**6, 0.1, dtype), np.array([-0.0, 0.0, math.inf], dtype)
    cpu.kernel(add, shape=a.shape)(out, np.append(np.ones(a.size - 1, np.int32), np.int32(2)), a)
    assert out.tolist() == [0, np.dtype(dtype).type(math.fsum(a[1:].tolist())), math.inf]
    assert np.signbit(out[0])


def test_a_total_of_float16_is_rounded_once(cpu):
    out = np.float16([2048, 2048, 65504, 65504, 0, 0, -2048, math.nan])
    a = np.float32([1, 1 + 2**-20, 15.5, 16, 2**-25, 3 * 2**-25, -3, 1])
    with np.errstate(over="ignore"):
        expected = (out.astype(np.float64) + a).astype(np.float16)
    cpu.kernel(add, shape=(8,))(out, np.arange(8, dtype=np.int32), a)
    np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_only_the_final_total_has_to_fit(cpu, dtype):
    most, kernel = np.iinfo(dtype).max, cpu.kernel(add, shape=(4000,))
    out, index = np.array([5, 0], dtype), np.arange(4000, dtype=np.int32) // 3999
    a = np.array([most] * 1999 + [-most] * 1999 + [most - 5, 1], dtype)
    kernel(out, index, a)
    assert out.tolist() == [most, 1]
    with pytest.raises(gpukern.KernelOverflowError):
        kernel(out, index, a)
    assert out.tolist() == [most, 1]


def two_faults(out, a, b):
    out[thread.x] -= 1
    assert out[thread.x] >= 0
    out[thread.x] += a[thread.x] // b[thread.x]


def test_the_fault_does_not_depend_on_the_threads(new_cpu):
    a, kinds = np.zeros(300_000, np.int32), set()
    for threads in (1, 2, 5):
        kernel = new_cpu(THREADS=threads).kernel(two_faults)
        out, b = np.ones_like(a), np.ones_like(a)
        b[70_000], out[72_000:] = 0, 0
        for _ in range(3):
            with pytest.raises(gpukern.GpuKernError) as caught:
                kernel(out, a, b)
            kinds.add(isinstance(caught.value, ZeroDivisionError))
        assert out.sum() == 72_000
    assert kinds == {True}


def test_explain_names_the_writes_that_go_one_at_a_time(cpu):
    index, a = numbers(100, "int32"), numbers(100)
    assert "write all over `out`" in str(cpu.kernel(add, shape=(100,)).explain(numbers(7), index, a))
    text = str(cpu.kernel(along_rows, shape=(10,)).explain(*numbers((2, 10, 10), "int32")))
    assert "a[thread.x, k]" not in text.partition("checked in the machine code")[0]


@pytest.mark.parametrize("triple", ["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"])
def test_other_processors_have_code_too(cpu, monkeypatch, triple):
    from gpukern.backends.llvm import jit, routine
    from gpukern.backends.llvm.processor import Processor
    from gpukern_transpiler.llvm.target import Target

    is_x86 = triple.startswith("x86")
    features = "+avx512f,+avx512vl,+avx512bw,+avx512dq,+avx2,+fma" if is_x86 else "+neon"
    other, real = Processor(triple, "skylake-avx512" if is_x86 else "generic", features), routine.for_llvm
    jit.llvm.initialize_all_targets(), jit.llvm.initialize_all_asmprinters()
    images = []

    def both(program, facts, target, *rest):
        images.append(
            jit.object_code(real(program, facts, Target.for_features(triple, features), *rest).text, other)
        )
        return real(program, facts, target, *rest)

    monkeypatch.setattr(routine, "for_llvm", both)
    agrees(
        cpu,
        totals,
        (3, 21),
        numbers(1, "float64"),
        numbers(21, "float16"),
        numbers(3, "int64"),
        numbers((3, 21), "int8"),
    )
    agrees(cpu, here_and_there, (19,), numbers((19, 9)), numbers((19, 9), seed=1))
    assert len(images) == 2 and all(images)


def test_a_few_writes_take_little_memory(cpu):
    out = np.zeros(2**22, np.float32)
    cpu.kernel(add, shape=(3,))(out, np.int32([7, 2**22 - 1, 7]), np.float32([1, 2, 3]))
    assert out[[7, -1]].tolist() == [4, 2]
    assert cpu.memory().peak_bytes < out.nbytes + 4096
