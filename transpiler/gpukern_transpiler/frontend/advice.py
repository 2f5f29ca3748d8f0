"""What to write instead of something that a kernel cannot call. Each hint keeps the program's meaning."""

from __future__ import annotations

from types import ModuleType

from ..errors import CompileError
from ..language.distributions import DRAWS
from ..language.synonyms import meaning_of
from .context import Context
from .descriptions import describe
from .values import Host

THREAD = (
    "a kernel computes one element and has no loop over them: its position is `thread.x`, or "
    "`i, j = thread.index`, and the output's size is `thread.shape`; `return` the element's value"
)
# How other libraries find a thread's place, and the names under which they are usually imported.
PLACES = {
    "numba.cuda": ("grid", "gridsize", "threadIdx", "blockIdx", "blockDim", "gridDim"),
    "cupyx.jit": ("grid", "gridsize", "threadIdx", "blockIdx", "blockDim", "gridDim"),
    "taichi": ("ndrange", "grouped"),
    "warp": ("tid",),
}
ALIASES = ("cuda", "ti", "wp", "threadIdx", "blockIdx", "gl_FragCoord", "gl_GlobalInvocationID")

_DEBUGGING = 'use `GPU(mode="dev")`, which runs the function as plain Python'
_SPACING = "the spacing of floats depends on the kernel's precision: work it out with `frexp` and `ldexp`"
ARGSORT = "write `sorted(range(len(a)), key=lambda k: a[k])`; `a.argmin()` gives the first of them"
_PERCENTILE = "write `np.interp({} * (len(a) - 1), np.arange(len(a)), np.sort(a))`"
_INSTEAD = {
    "print": _DEBUGGING,
    "breakpoint": _DEBUGGING,
    "map": "write a generator expression",
    "filter": "write a generator expression with `if`",
    "ulp": _SPACING,
    "nextafter": _SPACING,
    "map_coordinates": "for `order=1`, use gpukern's `sample(a, y, x)`, and set `bounds` in place of `mode`",
    "array_equal": "write `(a == b).all()`",
    "average": "write `a.mean()`, or with weights `(a * w).sum() / w.sum()`",
    "argsort": ARGSORT,
    "percentile": _PERCENTILE.format("q / 100"),
    "quantile": _PERCENTILE.format("q"),
    "nansum": "write `np.where(np.isnan(a), 0, a).sum()`",
    "nanmean": "write `np.where(np.isnan(a), 0, a).sum() / (~np.isnan(a)).sum()`",
    "pad": "index outside the array, and say what lies there with `bounds`",
    "at": "write `a[i] += v` or `a[i] = np.minimum(a[i], v)`: no two elements can race in those",
    "copyto": "write `a[:] = b`",
    "ndindex": "write `itertools.product(range(...), range(...))`, or `thread.index` for the output's own",
    "combinations": "nest loops, as in `for i in range(n)` and `for j in range(i + 1, n)`",
}
_OTHERWISE = "write it as a plain Python function, which is inlined, or call it outside and pass the result"
_ON_THE_HOST = "draw the numbers outside the kernel, and pass them as an array"
_SEEDING = "give the kernel a `seed` setting, which makes all of its draws repeatable"
_DRAWN_INSTEAD = {
    "seed": _SEEDING,
    "default_rng": f"call `np.random.normal()` and the like directly; {_SEEDING}",
    "choice": f"for equal chances, write `a[np.random.randint(len(a))]`; otherwise {_ON_THE_HOST}",
    "integers": f"write `np.random.randint(low, high)`, which leaves out `high`; {_SEEDING}",
    "ranf": "write `np.random.random()`",
    "binomial": "write `sum(np.random.random() < p for _ in range(n))`",
}


def package_of(value: object) -> str:
    return str(getattr(value, "__module__", None) or type(value).__module__).partition(".")[0]


def generator_module(value: object) -> str | None:
    """The key of `DRAWS`, if this is a random generator or belongs to one."""
    owner = getattr(value, "__self__", value)
    for module in (meaning_of(type(owner)).__module__, str(getattr(value, "__module__", ""))):
        if module == "random" or module.startswith("numpy.random"):
            return "random" if module == "random" else "numpy.random"
    return None


def not_drawn(ctx: Context, module: str, name: str) -> CompileError:
    """For the method of that name of a generator on the host."""
    if name in DRAWS[module]:
        hint = f"write `{module.replace('numpy', 'np')}.{name}(...)`; {_SEEDING}"
        return ctx.error("a random generator of your own runs only on the host", hint)
    return ctx.error(f"`{name}` runs only on the host", _DRAWN_INSTEAD.get(name, _ON_THE_HOST))


def not_callable(ctx: Context, function: Host) -> CompileError:
    value, name = function.value, function.name
    if module := generator_module(value):
        return not_drawn(ctx, module, getattr(value, "__name__", name))
    if not callable(value):
        return ctx.error(f"{describe(function)} cannot be called", None, function)
    if type(value).__name__ == "Kernel":
        hint = (
            "move the shared code into a plain function with no decorator, or chain the kernels from Python"
        )
        return ctx.error(f"`{name}` is a kernel, and one kernel cannot call another", hint)
    if hasattr(value, "__wrapped__") and package_of(value) not in ("numpy", "scipy"):
        hint = f"remove the decorator, or call `{name}.__wrapped__`"
        return ctx.error(f"`{name}` is wrapped by a decorator, which a kernel cannot run", hint)
    hint = _INSTEAD.get(getattr(value, "__name__", ""), _OTHERWISE)
    return ctx.error(f"`{name}` cannot be called in a kernel", hint)


def refuse_place(ctx: Context, module: object, name: str, full_name: str) -> None:
    """For `cuda.grid` and its like, as attributes."""
    if isinstance(module, ModuleType) and name in PLACES.get(module.__name__, ()):
        raise ctx.error(f"`{full_name}` belongs to another library's kernels", THREAD)
