"""GLSL can write every type and intrinsic. That the spellings compute the right thing is test_library.py."""

import re
from dataclasses import replace

import pytest

from gpukern_transpiler.glsl.dialect import Dialect
from gpukern_transpiler.glsl.library import prelude
from gpukern_transpiler.glsl.passes.expand import is_expanded
from gpukern_transpiler.glsl.spellings import TYPE_SPELLINGS, template, type_name
from gpukern_transpiler.intrinsics import INTRINSICS
from gpukern_transpiler.native.signature import read_signature
from gpukern_transpiler.types import F32, TYPES


def is_spelt(intrinsic, dialect):
    operands = [f"operand{number}" for number in range(len(intrinsic.parameters))]
    text = template(intrinsic).format(*operands)
    library = prelude(text, dialect)
    defined = all(re.search(rf"\b{name}\b", library) for name in re.findall(r"gk_\w+", text))
    return defined and all(operand in text for operand in operands)


@pytest.mark.parametrize("dialect", [Dialect(), Dialect(400), Dialect(430, exact_maths=True)])
def test_every_intrinsic_has_a_spelling(dialect):
    assert [key for key, i in INTRINSICS.items() if not is_expanded(i) and not is_spelt(i, dialect)] == []
    assert not is_spelt(replace(INTRINSICS["sin", (F32,)], name="novel"), dialect)


def test_every_type_has_a_spelling():
    assert set(TYPE_SPELLINGS) == set(TYPES)


@pytest.mark.parametrize("type", [type for type in TYPES if type.bits < 64], ids=repr)
@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_a_native_function_is_called_with_the_types_that_it_names(type, width):
    assert read_signature(f"{type_name(type, width)} f() {{}}", None, None).result == (type, width)
