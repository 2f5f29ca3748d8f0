"""How arrays lie in textures."""

import pytest

from gpukern_transpiler.glsl.layout import lay_out


@pytest.mark.parametrize("length", [4000, 4096, 8196, 12_000, 16384, 16388, 100_000])
def test_a_long_array_is_several_tiles_wide_with_little_padding(length):
    width, height = lay_out((length,), 16384).size
    assert width >= 128
    assert length <= 4 * width * height <= length * 17 / 16
