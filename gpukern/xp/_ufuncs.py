"""The class of element-wise functions, which has the keywords and methods of NumPy's ufuncs."""

from __future__ import annotations

from functools import partial
from inspect import Parameter, Signature
from typing import Any

import numpy as np

from gpukern_transpiler.types import Type

from ..lazy.moves import reshape
from ..lazy.nodes import Node
from ._apply import ALIASES, RECORDERS, apply_ufunc, number_of
from ._arithmetic import to_bool
from ._array import PYTHON_NUMBERS, Array, recorded, wrap
from ._casts import cast
from ._fallback import fall_back
from ._indexing import combine_at
from ._operands import deliver, mapped, mask_of, nodes_of, operands_of, sort_of
from ._promotion import WIDEST, as_real, level_of, promote, stored_type
from ._reducers import IDENTITIES
from ._reductions import Reduction
from ._rules import Rule
from ._scans import accumulated, cumprod, cumsum
from ._windows import axis_from

NUMPY_NAMES = {name: alias for alias, name in ALIASES.items()}
_KEYWORDS = {"out": None, "where": True, "dtype": None, "casting": "same_kind", "order": "K", "subok": True}


def of_numbers(rule: Rule, numbers: tuple[Any, ...]) -> Any:
    """With no array among the operands, the result is a Python number too, and has all of its digits.

    A truth is NumPy's bool, since `~` of Python's is not its opposite.
    """
    loop = rule.loop_for([WIDEST[level_of(type(x))] for x in numbers])
    with np.errstate(all="ignore"):
        result = np.asarray(
            rule.numpy(*[np.asarray(x, to.dtype) for x, to in zip(numbers, loop, strict=True)])
        )
    return result[()] if result.dtype.kind == "b" else as_real(result.item())


def _as_type(operand: Any, to: Type, casting: Any, name: str) -> Node:
    is_node = type(operand) is Node
    source = operand.form.element if is_node else promote([to, type(operand)])
    if not np.can_cast(source.dtype, to.dtype, casting):
        raise TypeError(f"cannot cast an operand of {name} from {source} to {to} under the rule {casting!r}")
    return cast(operand if is_node else number_of(operand, source), to)


def _is_signed(operand: Any) -> bool:
    return type(operand) is Node and operand.form.element.is_signed


class Ufunc:
    """An element-wise function. Its operands are arrays, textures, lists or numbers, and are broadcast."""

    def __init__(self, name: str, *outputs: str) -> None:
        self.__module__ = __package__  # where pickle finds it
        self.__name__ = self.__qualname__ = name
        self._tables = [RECORDERS[each] for each in outputs or [name]]
        self._numpy: np.ufunc = getattr(np, NUMPY_NAMES.get(name, name))
        self.nin, self.nout, self.identity = self._numpy.nin, len(self._tables), self._numpy.identity
        self.nargs = self.nin + self.nout

    def __repr__(self) -> str:
        return f"<gpukern ufunc {self.__name__!r}>"

    def __reduce__(self) -> str:
        return self.__name__

    @property
    def __signature__(self) -> Signature:
        names = ["x"] if self.nin == 1 else ["x1", "x2"]
        kinds = dict.fromkeys(_KEYWORDS, Parameter.KEYWORD_ONLY) | {"out": Parameter.POSITIONAL_OR_KEYWORD}
        keywords = [Parameter(name, kind, default=_KEYWORDS[name]) for name, kind in kinds.items()]
        return Signature([*[Parameter(name, Parameter.POSITIONAL_ONLY) for name in names], *keywords])

    def __call__(self, *operands: Any, **keywords: Any) -> Any:
        if keywords or len(operands) != self.nin or self.nout > 1:
            return self._call(operands, **keywords)
        if (result := recorded(self._tables[0], operands)) is not None:
            return result
        if type(operands[0]) in PYTHON_NUMBERS and type(operands[-1]) in PYTHON_NUMBERS:
            return of_numbers(self._tables[0].rule, operands)
        return mapped(partial(apply_ufunc, self.__name__), *operands)

    def _call(
        self,
        operands: tuple[Any, ...],
        out: Any = None,
        where: Any = True,
        dtype: Any = None,
        casting: Any = "same_kind",
        order: Any = "K",
        subok: bool = True,
        **unknown: Any,
    ) -> Any:
        """`order` and `subok` change nothing, since arrays have one layout and no subclasses."""
        if unknown:
            raise TypeError(f"{self.__name__} takes no keyword {next(iter(unknown))!r}")
        out = None if out is ... else out
        if len(operands) != self.nin:
            if len(operands) != self.nargs or out is not None:
                raise TypeError(f"{self.__name__} takes {self.nin} operands, but was given {len(operands)}")
            operands, out = operands[: self.nin], operands[self.nin :]
        outs = (None,) * self.nout if out is None else out if type(out) is tuple else (out,)
        if len(outs) != self.nout:
            raise ValueError(f"{self.__name__} has {self.nout} results, but `out` has {len(outs)}")
        if (
            out is None
            and dtype is None
            and where is True
            and all(type(x) in PYTHON_NUMBERS for x in operands)
        ):
            results = [of_numbers(table.rule, operands) for table in self._tables]
        else:
            targets = [each for each in (*outs, where) if type(each) is Array]
            engine, nodes = operands_of(*operands, *targets)
            if where is not True and self.__name__ == "pow" and _is_signed(nodes[1]):
                # A negative exponent that is left out is no fault.
                nodes[1] = apply_ufunc("where", mask_of(engine, where), nodes[1], 0)
            results = [self._record(table.rule, nodes[: self.nin], dtype, casting) for table in self._tables]
            pairs = zip(results, outs, strict=True)
            results = [deliver(engine, node, target, where, casting) for node, target in pairs]
        return results[0] if self.nout == 1 else tuple(results)

    def _record(self, rule: Rule, operands: list[Any], dtype: Any, casting: Any) -> Node:
        if dtype is None:
            return apply_ufunc(rule.name, *operands)
        to = stored_type(dtype)
        if rule.result is None and not rule.name.startswith("logical"):
            operands = [_as_type(each, to, casting, self.__name__) for each in operands]
        elif rule.result not in (None, to_bool):  # `abs` or `ldexp`, whose first operand decides the type
            is_complex = level_of(sort_of(operands[0])) == level_of(complex)
            working = promote([to, complex]) if is_complex else to
            operands = [_as_type(operands[0], working, casting, self.__name__), *operands[1:]]
        result = apply_ufunc(rule.name, *operands)
        if result.form.element is not to:
            raise TypeError(f"{self.__name__} cannot give {to}")
        return result

    def _need_two(self, method: str) -> None:
        if (self.nin, self.nout) != (2, 1):
            raise ValueError(f"{method} is only for functions with two operands and one result")

    def reduce(
        self,
        array: Any,
        axis: Any = 0,
        dtype: Any = None,
        out: Any = None,
        keepdims: bool = False,
        initial: Any = None,
        where: Any = True,
    ) -> Any:
        """Merge the elements along some axes."""
        self._need_two("reduce")
        out = out[0] if type(out) is tuple else out
        if self.__name__ not in IDENTITIES:
            given = {"axis": axis, "dtype": dtype, "out": out, "keepdims": keepdims, "where": where}
            return self._on_host(
                "reduce", array, **given, **({} if initial is None else {"initial": initial})
            )
        return Reduction(array, axis, keepdims, out, where).give(self.__name__, dtype, initial)

    def accumulate(self, array: Any, axis: Any = 0, dtype: Any = None, out: Any = None) -> Any:
        """The result of `reduce` so far, at each place along an axis."""
        self._need_two("accumulate")
        name, out = self.__name__, out[0] if type(out) is tuple else out
        if axis is None and np.ndim(array) > 1:
            raise ValueError("accumulate goes along one axis")
        axis = 0 if axis is None else axis
        if name in ("add", "multiply"):
            return (cumsum if name == "add" else cumprod)(array, axis, dtype, out)
        if name not in IDENTITIES:
            return self._on_host("accumulate", array, axis=axis, dtype=dtype, out=out)
        engine, (node,) = nodes_of(array)
        to = node.form.element if dtype is None else stored_type(dtype)
        node = cast(node, self._tables[0].rule.loop_for((to, to))[0])
        return deliver(engine, accumulated(engine, name, node, axis_from(axis, len(node.form.shape))), out)

    def reduceat(self, array: Any, indices: Any, axis: int = 0, dtype: Any = None, out: Any = None) -> Any:
        """`reduce` of the stretches that start at those indices. It runs on the host."""
        return self._on_host("reduceat", array, indices, axis=axis, dtype=dtype, out=out)

    def _on_host(self, method: str, *operands: Any, **keywords: Any) -> Any:
        return fall_back(f"{self.__name__}.{method}", getattr(self._numpy, method), operands, keywords)

    def at(self, a: Any, indices: Any, b: Any = None, /) -> None:
        """`a[indices] = f(a[indices], b)`, but once for each time that an element is named."""
        if isinstance(a, np.ndarray):
            operands = (a, indices) if b is None else (a, indices, b)
            fall_back(f"{self.__name__}.at of an ndarray", self._numpy.at, operands, {})
        else:
            combine_at(self._numpy.__name__, a, indices, b)

    def outer(self, a: Any, b: Any, /, **keywords: Any) -> Any:
        """The function of every pair. The result has the axes of `a`, and then those of `b`."""
        self._need_two("outer")
        engine, (left, right) = nodes_of(a, b)
        left = reshape(left, left.form.shape + (1,) * len(right.form.shape))
        return self(wrap(engine, left), wrap(engine, right), **keywords)
