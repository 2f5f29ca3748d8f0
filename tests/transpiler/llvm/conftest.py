"""Compiles a kernel and calls its module directly, with every array against memory that cannot be touched."""

import ctypes
from dataclasses import replace

import numpy as np
import pytest

from gpukern_transpiler import ir
from gpukern_transpiler.compiler import Optimisations, apply_facts, simplify
from gpukern_transpiler.frontend import lower
from gpukern_transpiler.interface import Options, Request
from gpukern_transpiler.llvm.module import ENTRY
from gpukern_transpiler.llvm.passes.short_rows import constant_axes, short_rows
from gpukern_transpiler.llvm.pipeline import for_llvm, short_axes
from gpukern_transpiler.llvm.target import Target
from gpukern_transpiler.passes.prove import prove
from gpukern_transpiler.types import STORED_TYPES, ArrayType
from tests.campaign import fenced

AVX512 = Target.for_features("x86_64-unknown-linux-gnu", "+avx512f,+avx2,+fma")
SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64)


def array_type(value, name, double):
    if not isinstance(value, np.ndarray):
        return None
    width = value.shape[-1] if value.ndim > 1 and 2 <= value.shape[-1] <= 4 else None
    return ArrayType(STORED_TYPES[value.dtype], value.ndim, width)


class Built:
    """A kernel's module for arguments of these types. With `proved` it relies on their sizes too."""

    def __init__(
        self,
        function,
        arguments,
        shape,
        target=AVX512,
        bounds="raise",
        off=(),
        proved=False,
        dtype=None,
        rows=False,
    ):
        options = Options(
            "kernel", rank=len(shape), bounds=bounds, dtype=dtype and STORED_TYPES[np.dtype(dtype)]
        )
        self.lowered = lower(Request(function, tuple(arguments), options, array_type))
        optimisations = replace(Optimisations(), **dict.fromkeys(off, False))
        self.program = simplify(self.lowered.program, optimisations)
        sizes = [
            u for u in ir.values_read(self.program.body) if type(u) is ir.Uniform and not u.type.is_float
        ]
        sizes += [ir.extent(axis) for axis in range(len(shape))]
        known = {u.source: (self.number(u.source, arguments, shape),) * 2 for u in sizes}
        facts = prove(self.program, known).facts if proved else ()
        shapes = [arguments[path.key].shape for path in self.lowered.arrays]
        self.rows = short_rows(constant_axes(apply_facts(self.program, facts)), shapes) if rows else ()
        self.module = for_llvm(self.program, facts, target, optimisations, short_axes(shape), self.rows)

    def number(self, source, arguments, shape):
        if source.kind == "scalar":
            path = self.lowered.scalars[source.item]
            return 2**30 if path.key == "loop_limit" else arguments[path.key]
        if source.kind == "length":
            return arguments[self.lowered.arrays[source.item].key].shape[source.axis]
        return shape[-1 - source.axis]

    def load(self, jit, processor):
        self.code = jit.load(self.module.text, processor, [ENTRY])
        return self

    def __call__(self, arguments, shape, at_end=True, items=None, stop=0):
        """The first output, or the fault's code. Items run singly and backwards, unless given as a range."""
        outputs = [
            fenced(np.full((*shape, *out.shape), 77, out.type.dtype), at_end) for out in self.program.outputs
        ]
        pointed = [
            np.int32([stop]),
            *outputs,
            *[fenced(arguments[p.key], at_end) for p in self.lowered.arrays],
        ]
        frame = np.zeros(len(pointed) + len(self.module.uniforms), np.uint64)
        frame[: len(pointed)] = [array.ctypes.data for array in pointed]
        for place, uniform in enumerate(self.module.uniforms, len(pointed)):
            frame[place:].view(uniform.type.dtype)[0] = self.number(uniform.source, arguments, shape)
        run = SIGNATURE(self.code.addresses[0])
        for first, last in [items] if items else [(n, n + 1) for n in range(self.module.items(shape))][::-1]:
            if code := run(frame.ctypes.data, first, last):
                return code
        return outputs[0]


@pytest.fixture(scope="session")
def built():
    return Built


@pytest.fixture(scope="session", params=["native", "avx2", "sse2"])
def loaded(request):
    """Like `built`, but ready to call, for each instruction set that this processor has."""
    jit = pytest.importorskip("gpukern.backends.llvm.jit")
    processor = jit.host_processor()
    if request.param != "native":
        if request.param not in processor.instruction_sets:
            pytest.skip(f"this processor lacks {request.param}")
        processor = processor.limited_to(request.param)
    target = Target.for_features(processor.triple, processor.features)
    return lambda *args, **options: Built(*args, target=target, **options).load(jit, processor)
