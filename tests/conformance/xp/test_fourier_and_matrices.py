"""A little of `xp.fft`, `xp.linalg` and `xp.einsum`, on every driver."""

import numpy as np
import pytest

from gpukern import xp
from tests.linear_cases import close, definite, noise, regular


def test_a_real_picture_there_and_back(gpu):
    close(gpu, lambda m, a: m.fft.irfft2(m.fft.rfft2(a) * 1j, a.shape), noise((12, 64)))


def test_a_prime_length(gpu):
    close(gpu, lambda m, a: m.fft.fft(a), noise(127, "c8"))


def test_a_transform_in_64_bits(gpu, doubles):
    close(gpu, lambda m, a: m.fft.ifft(a), noise(48, "c16"))


def test_stacks_of_small_matrices(gpu):
    close(gpu, lambda m, a: (m.linalg.inv(a), m.linalg.det(a)), regular(20, 3))
    close(gpu, lambda m, a: m.linalg.cholesky(a), definite(20, 2))


def test_a_singular_matrix_in_a_stack_raises_at_once(gpu):
    a = regular(20, 3)
    a[7, 2] = a[7, 0]
    with pytest.raises(np.linalg.LinAlgError, match="Singular"):
        xp.linalg.inv(xp.asarray(a, device=gpu))


def test_einsum(gpu):
    close(gpu, lambda m, a, b: m.einsum("...ii,ij->j...", a, b), noise((5, 4, 4)), noise((4, 3)))
