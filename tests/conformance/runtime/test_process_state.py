"""Compiling leaves the process as it was, whatever threads, interrupts and forks come meanwhile."""

import ast
import gc
import importlib.util
import os
import runpy
import subprocess
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

from gpukern import thread
from gpukern.core.compiling import with_deep_recursion
from tests.injection import at_every_point, interrupt


class Yielding:
    """Garbage that lets another thread run wherever it is collected, such as inside `ast.parse`."""

    def __init__(self):
        self.cycle = self

    def __del__(self):
        time.sleep(0.0002)


def test_threads_that_read_source_at_once_leave_the_warnings_alone(gpu, tmp_path):
    def work(number):
        path = tmp_path / f"module{number}.py"
        path.write_text(f"def f(): return {number}\n" + "TABLE = [(1, [2, (3,)])]\n" * 100)
        function = runpy.run_path(str(path))["f"]
        Yielding()
        return gpu.kernel(function, shape=1)

    filters, contents, thresholds = warnings.filters, list(warnings.filters), gc.get_threshold()
    gc.set_threshold(200)
    try:
        with ThreadPoolExecutor(8) as pool:
            kernels = list(pool.map(work, range(48)))
    finally:
        gc.set_threshold(*thresholds)
    assert warnings.filters is filters and filters == contents
    assert kernels[47]()[0] == 47


def test_a_tree_that_the_program_builds_meanwhile_does_no_harm(gpu):
    class Parsing(Yielding):
        def __del__(self):
            ast.parse("[[1]]")

    for number in range(5):
        gc.collect(0)
        Parsing()
        k = gpu.kernel("TABLE = [(1, [2, (3,)])]\n" * 200 + f"lambda: {number} + 1000", shape=1)
    assert k()[0] == 1004


def test_reading_source_repeats_none_of_its_warnings(gpu, tmp_path):
    path = tmp_path / "noisy.py"
    path.write_text('PATTERN = "\\d"\ndef f():\n    assert (1, 2)\n    return 3\n')
    with pytest.warns(Warning):
        function = runpy.run_path(str(path))["f"]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        gpu.kernel(function, shape=1)


def test_an_interrupt_anywhere_restores_the_recursion_limit():
    limit = sys.getrecursionlimit()
    for _ in at_every_point(lambda: with_deep_recursion(int), interrupt):
        assert sys.getrecursionlimit() == limit


def test_a_recursion_limit_set_during_a_compile_stays(gpu):
    limit = sys.getrecursionlimit()

    class Setting:
        @property
        def gain(self):
            sys.setrecursionlimit(4321)
            return 2.0

    setting = Setting()
    try:
        assert gpu.kernel(lambda a: setting.gain * a[thread.x]).build([1.0]) is not None
        assert sys.getrecursionlimit() == 4321
    finally:
        sys.setrecursionlimit(limit)


CPU_MODULE = "llvm.aside" if importlib.util.find_spec("llvmlite") else "numpy.translate"
FORK_DURING_IMPORT = """
import os, pickle, signal, sys, threading
import gpukern

gpukern.set_default_gpu(gpukern.GPU("{mode}"))
double = gpukern.kernel("lambda a: 2 * a[thread.x]")
reached, forked, parent = threading.Event(), threading.Event(), os.getpid()

class Pause:
    def find_spec(self, name, path, target=None):
        if name == "{module}" and os.getpid() == parent:
            sys.settrace(self.wait)  # not here, where Python holds the lock that a fork takes

    def wait(self, frame, event, arg):
        if frame.f_code.co_name == "<module>":
            sys.settrace(None)
            reached.set()
            forked.wait()

def use():
    assert {use}

sys.meta_path.insert(0, Pause())
threading.Thread(target=use, daemon=True).start()
assert reached.wait(60)
if (child := os.fork()) == 0:
    signal.alarm(60)
    use()
    os._exit(sys.getrecursionlimit() != 1000)
os._exit(os.waitpid(child, 0)[1] != 0)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
@pytest.mark.parametrize(
    ("mode", "module", "use"),
    [
        ("dev", f"gpukern.backends.{CPU_MODULE}", "gpukern.GPU('cpu').kernel('lambda: 4', shape=1)() == 4"),
        ("cpu", "gpukern.backends.dev.stage", "gpukern.GPU('dev').kernel('lambda: 4', shape=1)() == 4"),
        ("cpu", "gpukern.algorithms.reduce", "gpukern.upload([1, 2]).sum() == 3"),
        ("cpu", "cloudpickle.cloudpickle", "pickle.loads(pickle.dumps(double))([2])[0] == 4"),
        ("cpu", "asyncio.queues", "__import__('asyncio').run(double.call_async([2]))[0] == 4"),
        ("cpu", "PIL.ImageMode", "gpukern.Canvas(np.zeros((1, 2, 4), 'u1')).to_image().size == (2, 1)"),
    ],
)
def test_a_child_forked_during_another_threads_first_use(mode, module, use):
    program = "import numpy as np" + FORK_DURING_IMPORT.format(mode=mode, module=module, use=use)
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
