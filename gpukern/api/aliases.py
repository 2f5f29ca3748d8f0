"""GPU.js's spellings of our methods."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..core.alias import Alias


class _Setter:
    """The setter of a setting that has no use here. It raises the same error as the keyword."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.setting = name[3].lower() + name[4:]

    def __get__(self, instance: Any, owner: type) -> Callable[..., Any]:
        return lambda value=None: instance._configure(**{self.setting: value})


class TextureAliases:
    __slots__ = ()
    toArray = Alias("to_array")


class _FunctionAliases:
    addFunction = Alias("add_function")
    addNativeFunction = Alias("add_native_function")


class KernelAliases(_FunctionAliases):
    getPixels = Alias("get_pixels")
    setDebug = Alias("set_debug")
    setOutput = Alias("set_output")
    setPipeline = Alias("set_pipeline")
    setImmutable = Alias("set_immutable")
    setGraphical = Alias("set_graphical")
    setConstants = Alias("set_constants")
    setLoopMaxIterations = Alias("set_loop_max_iterations")
    setDynamicOutput = Alias("set_dynamic_output")
    setDynamicArguments = Alias("set_dynamic_arguments")
    setRandomSeed = Alias("set_seed")
    setPrecision = Alias("set_precision")
    setTactic = _Setter()
    setOptimizeFloatMemory = _Setter()
    setFixIntegerDivisionAccuracy = _Setter()
    setStrictIntegers = _Setter()
    setUseLegacyEncoder = _Setter()
    setArgumentTypes = _Setter()
    setConstantTypes = _Setter()
    setReturnType = _Setter()
    setCanvas = _Setter()
    setContext = _Setter()
    setFunctions = _Setter()
    setNativeFunctions = _Setter()


class GPUAliases(_FunctionAliases):
    createKernel = Alias("create_kernel")
    createKernelMap = Alias("create_kernel_map")
    combineKernels = Alias("combine_kernels")
