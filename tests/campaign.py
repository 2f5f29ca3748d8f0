"""Runs generated kernels as machine code, and compares every bit of each result with plain Python's.

    python -m tests.campaign --count 20000 --cpu avx2
    python -m tests.campaign --count 5000 --types
    python -m tests.campaign --count 2000 --arrays
    python -m tests.campaign --count 2000 --writes

Kernel number N is the same everywhere, so `--first N --count 1` repeats a failure. Each argument lies against
memory that cannot be read, so a stray load or store is a crash, which is reported like any other failure.
"""

import argparse
import collections
import ctypes
import faulthandler
import mmap
import multiprocessing
import os
import random
import sys
import time
import traceback

import numpy as np
from numpy.testing import assert_array_equal

import gpukern
from tests.generated_arrays import generate_arrays
from tests.generated_kernels import generate
from tests.generated_tiles import generate_tiles
from tests.generated_types import generate_types
from tests.generated_writes import generate_writes

FAULTS = (IndexError, OverflowError, ZeroDivisionError)
FAMILIES = {"types": generate_types, "arrays": generate_arrays, "writes": generate_writes}
FOR_PYTHON = 64  # elements; for more, it is asked only if the NumPy back end disagrees with machine code


def fenced(argument, at_end):
    """A copy of an array that starts or ends at a page which cannot be read."""
    if not isinstance(argument, np.ndarray) or sys.platform == "win32":
        return argument
    page = mmap.PAGESIZE
    size = argument.nbytes + -argument.nbytes % page
    memory = np.frombuffer(mmap.mmap(-1, size + 2 * page), np.uint8)
    for fence in (0, page + size):
        assert (
            ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + fence), ctypes.c_size_t(page), 0)
            == 0
        )
    start = page + (size - argument.nbytes) * at_end
    copy = memory[start : start + argument.nbytes].view(argument.dtype).reshape(argument.shape)
    copy[...] = argument
    return copy


def outcome(kernel, arguments):
    try:
        return kernel(*arguments)
    except FAULTS as error:
        assert isinstance(error, gpukern.GpuKernError)
        return error.with_traceback(None)


def bits(result):
    """Tells zeros apart, but not NaNs."""
    if result.dtype.kind not in "fc":
        return result
    floats = np.stack([result.real, result.imag])
    return np.where(floats != floats, floats.dtype.type("nan"), floats).view(f"u{floats.itemsize}")


def agree(got, other):
    if isinstance(got, Exception) or isinstance(other, Exception):
        return type(got) is type(other)
    return got.dtype == other.dtype and np.array_equal(bits(got), bits(other))


def case_of(number, family=None):
    return (FAMILIES[family] if family else generate_tiles if number % 3 else generate)(random.Random(number))


def check(number, machine, numpy, family=None):
    """Fails unless the kernel is right. Gives, for each call, "values" or "faults": what was compared."""
    case, compared = case_of(number, family), []
    if family == "arrays":
        return ["values"] * case.check(machine, lambda argument: fenced(argument, number % 2))
    if family == "writes":
        return [case.check(gpu, lambda argument: fenced(argument, number % 2)) for gpu in (machine, numpy)]
    kernel, twin = (gpu.kernel(case.source, **case.settings) for gpu in (machine, numpy))
    # Other sizes often mean another compile, which takes as long as another kernel.
    for call, arguments in enumerate(case.calls if number % 5 == 0 else case.calls[:1]):
        got = outcome(kernel, case.given(machine, [fenced(a, (number + call) % 2) for a in arguments]))
        compared.append("faults" if isinstance(got, Exception) else "values")
        if arguments[0].size > FOR_PYTHON and agree(got, outcome(twin, case.given(numpy, arguments))):
            continue
        expected, errors = case.in_python(*arguments, denormals="ignore")
        if errors:
            assert isinstance(got, errors), f"call {call} should have raised one of {errors}"
        else:
            assert not isinstance(got, Exception), f"call {call} raised {got!r}"
            assert_array_equal(got, expected, f"call {call}", strict=True)
            assert agree(got, expected), f"call {call} has a zero of the wrong sign"
    return compared


def report(number, family, cause):
    case = case_of(number, family)
    shapes = [arguments[0].shape for arguments in case.calls]
    print(
        f"Kernel {number} failed, with bounds={case.bounds!r} and shapes {shapes}:",
        case.source,
        cause,
        sep="\n",
    )
    sys.stdout.flush()


def work(numbers, family, deadline, results):
    faulthandler.enable()
    machine, numpy = gpukern.GPU("cpu", stage="llvm"), gpukern.GPU("cpu", stage="numpy")
    for number in numbers:
        if time.time() > deadline:
            return
        faulthandler.dump_traceback_later(300, exit=True)
        try:
            results.send(["passed", *check(number, machine, numpy, family)])
        except Exception:
            report(number, family, traceback.format_exc(limit=-3))
            results.send(["failed"])


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--count", type=int, default=20_000)
    parser.add_argument("--first", type=int, default=0, help="the number of the first kernel")
    parser.add_argument("--cpu", default="native", help="native, avx2 or sse2")
    for family, kinds in (
        ("types", "mix element types and precisions"),
        ("arrays", "use arrays and records"),
        ("writes", "write to their arguments, or race"),
    ):
        parser.add_argument(
            f"--{family}", action="store_const", const=family, dest="family", help=f"kernels that {kinds}"
        )
    parser.add_argument("--minutes", type=float, default=float("inf"), help="stop early after so long")
    options = parser.parse_args()
    os.environ.update(GPUKERN_CPU=options.cpu, GPUKERN_CACHE_DIR="")
    deadline, counts = time.time() + 60 * options.minutes, collections.Counter()
    number, stop = options.first, options.first + options.count
    while number < stop and time.time() < deadline:
        results, sender = multiprocessing.Pipe(duplex=False)
        worker = multiprocessing.Process(
            target=work, args=(range(number, stop), options.family, deadline, sender), daemon=True
        )
        worker.start()
        sender.close()
        try:
            while True:
                counts.update(results.recv())
                number += 1
                if number % 500 == 0:
                    print(f"Before kernel {number}: {dict(counts)}", flush=True)
        except EOFError:
            worker.join()
        if worker.exitcode:
            report(number, options.family, f"The process ended with the status {worker.exitcode}.")
            counts["failed"] += 1
            number += 1
    print(
        f"{options.cpu}: {counts['passed']:,} kernels passed and {counts['failed']:,} failed. "
        f"{counts['values']:,} calls gave values, and {counts['faults']:,} raised the right error."
        + (f" {counts['refusals']:,} were refused as races." if counts["refusals"] else "")
    )
    return bool(counts["failed"])


if __name__ == "__main__":
    sys.exit(main())
