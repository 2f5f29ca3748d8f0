"""The functions beyond the standard that read their operands in unusual ways, on every driver."""

import pytest

from tests.everyday_cases import check_case


@pytest.mark.parametrize("name", ["convolve", "gradient", "interp", "sliding windows"])
def test_each_gives_numpys_answer(gpu, name):
    check_case(gpu, name)
