"""GPU.js's spellings of our methods."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any


class _Alias:
    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, instance: object, owner: type) -> Callable[..., Any]:
        method: Callable[..., Any] = getattr(owner if instance is None else instance, self.name)
        return method


class _Setter:
    """The setter of a setting that has no use here. It raises the same error as the keyword."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.setting = name[3].lower() + name[4:]

    def __get__(self, instance: Any, owner: type) -> Callable[..., Any]:
        return lambda value=None: instance._configure(**{self.setting: value})


class PictureAliases:
    __slots__ = ()
    getPixels = _Alias("get_pixels")


class TextureAliases:
    __slots__ = ()
    toArray = _Alias("to_array")


class _FunctionAliases:
    addFunction = _Alias("add_function")
    addNativeFunction = _Alias("add_native_function")


class KernelAliases(PictureAliases, _FunctionAliases):
    setDebug = _Alias("set_debug")
    setOutput = _Alias("set_output")
    setPipeline = _Alias("set_pipeline")
    setImmutable = _Alias("set_immutable")
    setGraphical = _Alias("set_graphical")
    setConstants = _Alias("set_constants")
    setLoopMaxIterations = _Alias("set_loop_max_iterations")
    setDynamicOutput = _Alias("set_dynamic_output")
    setDynamicArguments = _Alias("set_dynamic_arguments")
    setRandomSeed = _Alias("set_seed")
    setTactic = _Setter()
    setPrecision = _Setter()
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
    createKernel = _Alias("create_kernel")
    createKernelMap = _Alias("create_kernel_map")
    combineKernels = _Alias("combine_kernels")


SETTINGS = {
    "loopMaxIterations": "loop_max_iterations",
    "dynamicOutput": "dynamic_output",
    "dynamicArguments": "dynamic_arguments",
    "randomSeed": "seed",
}
