"""What only dev mode does: the user's own function runs, under the user's own tools."""

import gc
import io
import math
import pdb
import runpy
import sys
import traceback
from bdb import BdbQuit
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpukern
from gpukern import thread


@pytest.fixture
def dev():
    with gpukern.GPU("dev") as gpu:
        yield gpu


@pytest.fixture
def debugger(monkeypatch):
    """Types commands at `breakpoint()`, and gives what pdb prints."""
    output, tracer = io.StringIO(), sys.gettrace()

    def type_commands(commands):
        session = pdb.Pdb(stdin=io.StringIO(commands), stdout=output, nosigint=True, readrc=False)
        session.use_rawinput = False
        monkeypatch.setattr(sys, "breakpointhook", lambda: session.set_trace(sys._getframe(1)))
        return output

    yield type_commands
    sys.settrace(tracer)


def test_print_shows_python_numbers_in_c_order(dev, capsys):
    def show(a, b):
        print(thread.index, repr(a[thread.index]), repr(b[thread.x]))
        return 0

    dev.kernel(show, shape=(2, 2))(np.float32([[0.5, 1], [2, 3]]), np.array([True, False]))
    assert capsys.readouterr().out == "(0, 0) 0.5 True\n(0, 1) 1.0 False\n(1, 0) 2.0 True\n(1, 1) 3.0 False\n"


STOPPING = """
def total(a):
    n = 0
    while n < a[thread.x]:
        n += 1
    if thread.x == 1:
        breakpoint()
    return n
"""


def test_a_breakpoint_shows_lines_and_variables(dev, debugger):
    output = debugger("p ('seen', n, thread.x, a[0], int(np.sum(a)))\nlist\ncontinue\n")
    assert_array_equal(dev.kernel(STOPPING)(np.int32([2, 3])), [2, 3])
    assert "('seen', 3, 1, 2, 5)" in output.getvalue()
    assert "while n < a[thread.x]:" in output.getvalue()


def test_quitting_the_debugger_leaves_the_gpu_usable(dev, debugger):
    debugger("quit\n")
    kernel = dev.kernel(STOPPING)
    with pytest.raises(BdbQuit):
        kernel(np.int32([2, 3]))
    assert_array_equal(kernel(np.int32([2])), [2])
    with pytest.raises(gpukern.GpuKernError, match="inside a running kernel"):
        _ = thread.x


def test_a_tracer_sees_the_lines_that_plain_python_runs(dev):
    def collatz(n):
        def half(m: int):
            return m // 2

        steps = 0
        while True:
            if n == 1:
                return steps
            while n % 2 == 0:
                n = half(n)
                steps += 1
            if n > 1:
                n = 3 * n + 1
        return -1

    def lines(call):
        seen, outer = [], sys.gettrace()

        def trace(frame, event, _):
            if event == "line" and frame.f_code.co_name in ("collatz", "half"):
                seen.append((frame.f_code.co_filename, frame.f_lineno))
            return trace

        sys.settrace(trace)
        try:
            call(6)
        finally:
            sys.settrace(outer)
        return [place for place, previous in zip(seen, [None, *seen], strict=False) if place != previous]

    assert lines(dev.kernel(collatz, shape=1)) == lines(collatz)


@pytest.mark.parametrize(
    ("function", "kind"),
    [
        (lambda x: math.sqrt(x) + int(x), ValueError),
        (lambda x: 1 / (x + 1) + 1 // int(x), ZeroDivisionError),
        (lambda x: math.exp(-1000 * x) + int(x), OverflowError),
    ],
)
def test_pythons_own_errors_pass_through(dev, function, kind):
    with pytest.raises(kind) as error:
        dev.kernel(function, shape=1)(-1.0)
    assert type(error.value) is kind
    assert "<lambda>" in [frame.name for frame in traceback.extract_tb(error.tb)]


def test_a_twins_error_is_not_the_kernels_fault(dev):
    broken = gpukern.native("int f(int i) { return i; }", python=lambda i: [][i])
    with pytest.raises(IndexError) as error:
        dev.kernel(lambda: broken(thread.x), shape=1)()
    assert type(error.value) is IndexError


def test_an_index_fault_gives_the_index(dev):
    with pytest.raises(gpukern.KernelIndexError, match="index 7 is outside axis 1 of a, of length 5"):
        dev.kernel(lambda a: a[0][thread.x + 7], shape=1)(np.zeros((2, 5)))


def test_a_fraction_is_not_stored_as_an_integer(dev):
    with pytest.raises(gpukern.KernelValueError, match=r"0\.5"):
        dev.kernel(lambda k: 2**k, shape=1)(-1)


def test_threads_run_side_by_side():
    barrier = Barrier(2, timeout=30)
    meet = gpukern.native("int meet() { return 0; }", python=lambda: barrier.wait() * 0)

    def run(n):
        with gpukern.GPU("dev") as gpu:
            return gpu.kernel(lambda: meet() + thread.x * gpukern.constants.n, shape=3, constants={"n": n})()

    with ThreadPoolExecutor(2) as pool:
        assert_array_equal(list(pool.map(run, (1, 10))), [[0, 1, 2], [0, 10, 20]])


def test_a_fault_follows_source_that_has_moved_in_its_file(dev, tmp_path):
    path = tmp_path / "moved.py"
    path.write_text("def f(a):\n    first = a[0]\n    return a[9]\n")
    function = runpy.run_path(str(path))["f"]
    path.write_text("\n\n" + path.read_text())
    with pytest.raises(gpukern.KernelIndexError, match=r"line 5, in f\n +return a\[9\]"):
        dev.kernel(function, shape=1)(np.zeros(5))


def test_a_call_keeps_no_texture_for_the_collector(dev):
    kernel = dev.create_kernel_map(["def first(a): return a[0]"], "lambda a: first(a) + 1", shape=1)
    kernel(dev.upload(np.zeros(5)))
    gc.collect()
    gc.disable()
    try:
        kernel(dev.upload(np.zeros(5)))
        assert dev.memory().textures == 0
    finally:
        gc.enable()
