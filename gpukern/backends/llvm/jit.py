"""From the text of a module to code in memory. It changes none of the settings of LLVM that Numba shares."""

from __future__ import annotations

import functools
import weakref
import zlib
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm

from . import cache, ternary_logic
from .aside import aside
from .processor import Processor

VERSION = f"{'.'.join(map(str, llvm.llvm_version_info))} (llvmlite {llvmlite.__version__})"

# Modules arrive vectorised, unrolled and without repeated work. LLVM's own lists of passes take five times as
# long as this one, and give code that is no faster.
_PASSES = ("always_inliner", "sroa", "instruction_combine", "simplify_cfg", "aggressive_dce")
_LEVEL = 2  # of the code generator

# The engine reserves all of a module's memory at once, but forgets the table through which it calls
# functions such as memset, and then aborts. This alignment makes it reserve a writable page too many.
_SPARE_PAGE = "\n@gk_spare = global i64 0, align 4096\n"


class Code:
    """Functions in memory. They are freed by the first `load` or `sweep` after it is dropped."""

    def __init__(self, addresses: Sequence[int], image: bytes) -> None:
        self.addresses, self.image = addresses, image  # the object file


_loaded: dict[weakref.ref[Code], tuple[Any, Any]] = {}  # an execution engine, and its context
_dropped: deque[weakref.ref[Code]] = deque()


@functools.cache
def host_processor() -> Processor:
    return aside(_start)


def _start() -> Processor:
    llvm.check_jit_execution()
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    host = Processor(
        llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    )
    if not host.is_supported:
        raise OSError(f"it needs an x86-64 or 64-bit ARM processor, and this is {host.triple}")
    return host


def load(
    text: str, processor: Processor, names: Sequence[str], imports: Mapping[str, int] | None = None
) -> Code:
    """The functions of these names. `imports` has the address of each that the module only declares."""
    entry = cache.Entry(text, processor, VERSION, _recipe())
    cached = entry.read()
    code = aside(_compile_and_link, text, cached, processor, names, imports or {})
    if cached is None:
        entry.write(code.image)
    return code


def reload(image: bytes, processor: Processor, names: Sequence[str]) -> Code:
    """The same code again, without a compile."""
    return aside(_compile_and_link, "", image, processor, names, {})


@functools.cache
def _recipe() -> int:
    """A checksum of the files that decide how a module is compiled."""
    return zlib.crc32(b"".join(Path(file).read_bytes() for file in (__file__, ternary_logic.__file__)))


def sweep() -> None:
    """Free the code that has been dropped."""
    if _dropped:
        aside(_free_dropped)


def _compile_and_link(
    text: str, image: bytes | None, processor: Processor, names: Sequence[str], imports: Mapping[str, int]
) -> Code:
    _free_dropped()
    image = image or object_code(text, processor)
    for name, address in imports.items():
        llvm.add_symbol(name, address)
    # An engine frees its code only all at once, so each module gets one.
    context = llvm.create_context()
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly("", context), _machine(processor), use_lmm=True)
    with llvm.ObjectFileRef.from_data(image) as file:
        engine.add_object_file(file)
    engine.finalize_object()
    code = Code([engine.get_function_address(name) for name in names], image)
    _loaded[weakref.ref(code, _dropped.append)] = engine, context
    return code


def _free_dropped() -> None:
    while _dropped:
        for resource in _loaded.pop(_dropped.popleft()):
            resource.close()


def _machine(processor: Processor) -> Any:
    # On x86 the usual model spends an instruction and a register on the address of each constant. The small
    # one needs them near the code, which `use_lmm` sees to. On Windows, the engine links only ELF.
    triple, model = processor.triple, ("default", "jitdefault")
    if processor.is_x86:
        triple, model = triple + "-elf" * ("windows" in triple), ("pic", "small")
    target = llvm.Target.from_triple(triple)
    return target.create_target_machine(processor.name, processor.features, _LEVEL, *model, jit=True)


def object_code(text: str, processor: Processor) -> bytes:
    with ExitStack() as stack:
        own = stack.enter_context
        machine = own(_machine(processor))
        context = own(llvm.create_context())  # LLVM frees constants and types only with their context
        module = own(llvm.parse_assembly(text + _SPARE_PAGE, context))
        module.triple, module.data_layout = machine.triple, str(own(machine.target_data))
        module.verify()
        tuning = own(llvm.create_pipeline_tuning_options(_LEVEL))
        builder = own(llvm.create_pass_builder(machine, tuning))
        passes = llvm.create_new_module_pass_manager()
        stack.callback(_free_passes, passes)
        for name in _PASSES:
            getattr(passes, f"add_{name}_pass")()
        passes.run(module, builder)
        optimised = str(module) if "+avx512f" in processor.features else None  # emitting changes it
        image: bytes = machine.emit_object(module)
        if optimised is not None and ternary_logic.may_be_wrong(image):
            fenced = ternary_logic.with_choices_fenced(optimised)
            image = machine.emit_object(own(llvm.parse_assembly(fenced, context)))
            if ternary_logic.may_be_wrong(image):
                return object_code(text, processor.limited_to("avx2"))
        return image


def _free_passes(passes: Any) -> None:
    """Its own `close` frees nothing, because a base class hides this method. That loses 100 KiB a module."""
    llvm.NewPassManager._dispose(passes)
    passes.detach()
