"""Generated kernels give, bit for bit, what Python gives, or raise an error that Python raises.

GPUKERN_TEST_PROGRAMS=5000 makes a long run of it, and GPUKERN_TEST_SEED a different one.
"""

import os
import random
from dataclasses import fields

import pytest
from hypothesis import HealthCheck, Phase, given, note, seed, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import gpukern
from gpukern_transpiler.compiler import Optimisations
from tests.conftest import STAGE
from tests.generated_kernels import generate
from tests.generated_types import generate_types

PROGRAMS = int(os.environ.get("GPUKERN_TEST_PROGRAMS", "25"))
SEED = int(os.environ.get("GPUKERN_TEST_SEED", "0"))


def compare_with_python(gpu, programs, salt="", generate=generate):
    compared = []

    @seed(f"{SEED}{salt}")
    @settings(
        max_examples=programs,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(st.integers(0, 2**64))
    def one(number):
        case = generate(random.Random(number))
        note(f"{case.settings}\n{case.source}")
        kernel = gpu.kernel(case.source, **case.settings)
        for arguments in case.calls:
            try:
                expected, errors = case.in_python(*arguments)
            except FloatingPointError:
                continue
            if errors:
                with pytest.raises(errors) as raised:
                    kernel(*case.given(gpu, arguments))
                assert isinstance(raised.value, gpukern.GpuKernError)
            else:
                assert_array_equal(kernel(*case.given(gpu, arguments)), expected, strict=True)
                compared.append(number)

    one()
    assert len(compared) >= programs, "most calls should give values, not errors"


@pytest.mark.timeout(300 + PROGRAMS)
def test_generated_kernels_agree_with_python(compiled_gpu):
    compare_with_python(compiled_gpu, PROGRAMS)


def in_precision(double):
    def generate(random):
        while (case := generate_types(random)).double != double:
            pass
        return case

    return generate


@pytest.mark.timeout(300 + PROGRAMS)
def test_generated_kernels_of_every_type_in_single(compiled_gpu):
    compare_with_python(compiled_gpu, PROGRAMS // 5, "single", in_precision(False))


@pytest.mark.timeout(300 + PROGRAMS)
def test_generated_kernels_of_every_type_in_double(compiled_gpu, doubles):
    compare_with_python(compiled_gpu, PROGRAMS // 2, "double", in_precision(True))


@pytest.mark.slow
@pytest.mark.timeout(300 + PROGRAMS)
@pytest.mark.parametrize("name", [field.name for field in fields(Optimisations) if field.name != "fusion"])
def test_generated_kernels_agree_without_each_optimisation(gl_gpu, monkeypatch, name):
    monkeypatch.setenv("GPUKERN_DISABLE", name)
    with gpukern.GPU("gpu", stage=STAGE) as gpu:
        compare_with_python(gpu, PROGRAMS // 2, name)
