"""What is proved of integers near the ends of int32 is true, for more kernels than a target has time for."""

import random

import pytest
from numpy.testing import assert_array_equal

import gpukern
from tests.generated_types import generate_types


def test_narrowed_kernels_agree_with_python():
    compared = 0
    with gpukern.GPU("cpu", stage="numpy") as gpu:
        for number in range(60):
            case = generate_types(random.Random(number), ranges=True)
            kernel = gpu.kernel(case.source, **case.settings)
            for arguments in case.calls:
                expected, errors = case.in_python(*arguments)
                if errors:
                    with pytest.raises(errors):
                        kernel(*arguments)
                else:
                    assert_array_equal(kernel(*arguments), expected, f"kernel {number}", strict=True)
                    compared += 1
    assert compared > 100
