"""What the processor can do at best, on every core, by loops written directly in LLVM IR."""

from __future__ import annotations

import ctypes
import os
import threading
import time
from collections.abc import Callable
from functools import cache

import llvmlite.binding as llvm
import numpy as np

from gpukern_transpiler.llvm.target import Target

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
FEATURES = llvm.get_host_cpu_features().flatten()
TARGET = Target.for_features(llvm.get_process_triple(), FEATURES)
VECTOR = f"<{TARGET.lanes} x float>"
CHAINS = 12  # independent of each other, so that no unit waits for a result

# Each pass reads one half of the numbers and writes the other, and then the halves change places.
STREAM = """
define void @run(ptr %numbers, i64 %half, i64 %passes) {
entry:
  %second = getelementptr float, ptr %numbers, i64 %half
  br label %pass
pass:
  %done = phi i64 [0, %entry], [%done.next, %swap]
  %source = phi ptr [%numbers, %entry], [%target, %swap]
  %target = phi ptr [%second, %entry], [%source, %swap]
  br label %copy
copy:
  %i = phi i64 [0, %pass], [%i.next, %copy]
  %from = getelementptr float, ptr %source, i64 %i
  %to = getelementptr float, ptr %target, i64 %i
  %values = load <64 x float>, ptr %from, align 64
  store <64 x float> %values, ptr %to, align 64
  %i.next = add i64 %i, 64
  %more = icmp ult i64 %i.next, %half
  br i1 %more, label %copy, label %swap
swap:
  %done.next = add i64 %done, 1
  %again = icmp ult i64 %done.next, %passes
  br i1 %again, label %pass, label %end
end:
  ret void
}"""


def arithmetic(step: Callable[[int], str]) -> str:
    """Each pass takes every chain from `%x<n>` to `%y<n>`, by the instruction `step(n)`."""
    chains = range(CHAINS)
    return "\n".join(
        [
            "define void @run(ptr %numbers, i64 %unused, i64 %passes) {\nentry:",
            f"%one = load {VECTOR}, ptr %numbers",
            *(f"%first{n} = load volatile {VECTOR}, ptr %numbers" for n in chains),
            "br label %pass\npass:\n%done = phi i64 [0, %entry], [%done.next, %pass]",
            *(f"%x{n} = phi {VECTOR} [%first{n}, %entry], [%y{n}, %pass]" for n in chains),
            *(f"%y{n} = {step(n)}" for n in chains),
            "%done.next = add i64 %done, 1\n%again = icmp ult i64 %done.next, %passes",
            "br i1 %again, label %pass, label %end\nend:",
            *(f"store volatile {VECTOR} %y{n}, ptr %numbers" for n in chains),
            "ret void\n}",
        ]
    )


@cache
def _engine(text: str) -> llvm.ExecutionEngine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_triple(TARGET.triple).create_target_machine(llvm.get_host_cpu_name(), FEATURES)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(text), machine)
    engine.finalize_object()
    return engine


def _seconds(text: str, half: int, passes: int) -> float:
    """The best time for every core to run the loop at once, each on numbers of its own."""
    signature = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64)
    run = signature(_engine(text).get_function_address("run"))
    arrays = [np.ones(2 * half + 16, np.float32) for _ in range(CORES)]
    times = []
    for _ in range(5):
        threads = [
            threading.Thread(target=run, args=(a.ctypes.data + 63 & -64, half, passes)) for a in arrays
        ]
        start = time.perf_counter()
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        times.append(time.perf_counter() - start)
    return min(times)


@cache
def bandwidth(footprint: int) -> float:
    """Bytes read and written in a second, when the data take so many bytes and stay in any cache they fit."""
    half = -(-footprint // (8 * CORES * 64)) * 64
    passes = max(2, (2**32 if footprint < 2**20 else 2**30) // footprint)
    return 8 * half * CORES * passes / _seconds(STREAM, half, passes)


@cache
def peak(fused: bool) -> float:
    """Float32 operations in a second: fused multiply-adds, which count as two, or each by itself."""
    if fused:
        text = arithmetic(
            lambda n: f"call {VECTOR} @llvm.fmuladd({VECTOR} %x{n}, {VECTOR} %one, {VECTOR} %one)"
        )
    else:
        text = arithmetic(lambda n: f"{'fmul' if n % 2 else 'fadd'} {VECTOR} %x{n}, %one")
    passes = 20_000_000
    return (1 + fused) * CHAINS * TARGET.lanes * CORES * passes / _seconds(text, 64, passes)
