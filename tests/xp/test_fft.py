"""`xp.fft` against NumPy."""

import numpy as np
import pytest

import gpukern
from gpukern import xp
from tests.linear_cases import close, noise

ALONG = ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft")
SEVERAL = ("fftn", "ifftn", "rfftn", "irfftn", "fft2", "ifft2", "rfft2", "irfft2")


def sample(name, shape, real="f4"):
    return noise(shape, real if name.startswith(("r", "ih")) else np.result_type(real, "c8"))


def check(gpu, name, values, roundings=4, **options):
    close(gpu, lambda m, a: getattr(m.fft, name)(a, **options), values, roundings=roundings)


@pytest.mark.parametrize("name", ALONG)
def test_each_transform_with_each_norm(gpu, name):
    for norm in (None, "backward", "ortho", "forward"):
        check(gpu, name, sample(name, (3, 9)), n=16, norm=norm)


@pytest.mark.parametrize("name", SEVERAL)
def test_several_axes(gpu, name):
    check(gpu, name, sample(name, (4, 16)), s=(4, 16), axes=(0, 1), norm="ortho")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["fft", "rfft", "irfft"])
def test_every_kind_of_length(gpu, name):
    for length in (
        *range(1, 19),
        30,
        49,
        61,
        64,
        67,
        96,
        128,
        134,
        243,
        256,
        1000,
        1024,
        4093,
        2**15,
        100_003,
    ):
        check(gpu, name, sample(name, length), n=length)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_random_axes_and_lengths(gpu, doubles, seed):
    random = np.random.default_rng(seed)
    name, shape = SEVERAL[seed % 4], tuple(random.choice([1, 2, 3, 5, 8, 12, 16, 67], random.integers(1, 4)))
    axes = random.permutation(len(shape))[: random.integers(1, 3)].tolist()
    s = [int(random.integers(1, shape[axis] + 4)) for axis in axes]
    check(gpu, name, sample(name, shape, "f8" if seed % 3 == 0 else "f4"), s=s, axes=axes)


@pytest.mark.parametrize("name", ["fft2", "rfft2", "irfft2"])
def test_threads_share_the_lines_of_a_large_array(name, monkeypatch):
    monkeypatch.setenv("GPUKERN_THREADS", "3")
    with gpukern.GPU("cpu") as gpu:
        values = sample(name, (700, 601))
        array = xp.asarray(values, device=gpu)
        close(gpu, lambda m, a: getattr(m.fft, name)(a.T), values)
        getattr(xp.fft, name)(array)
        np.testing.assert_array_equal(np.asarray(array), values)


@pytest.mark.slow
def test_a_long_line_with_a_fairly_large_factor(gpu):
    check(gpu, "fft", noise((70, 999), "c8"))


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_long_lines_along_each_axis(gpu, doubles, dtype):
    for shape in ((128, 3, 64), (192, 5), (5, 384)):
        check(gpu, "ifftn", noise(shape, dtype))


@pytest.mark.slow
def test_other_lengths_need_no_other_programs(gl_gpu):
    def programs(lengths):
        for length in lengths:
            check(gl_gpu, "fft", noise((8, length), "c8"))
        return gl_gpu.memory().programs

    assert programs([512, 1024, 960, 131, 263]) == programs([2048, 4096, 448, 1920, 2304, 521, 1031, 2053])


def test_real_numbers_are_taken_for_complex_ones(gpu):
    for name in ("fft", "irfft", "hfft"):
        check(gpu, name, noise((3, 9)))
    check(gpu, "fft", noise((3, 1)))


def test_integers_are_transformed_in_64_bits(gpu, doubles):
    result = xp.fft.fft(xp.asarray([1, 2, 3, 4], device=gpu))
    assert result.dtype == np.complex128
    assert np.asarray(result).tolist() == [10, -2 + 2j, -2, -2 - 2j]


def test_empty_arrays(gpu):
    assert xp.fft.rfft(xp.zeros((0, 8), device=gpu)).shape == (0, 5)
    assert np.asarray(xp.fft.fft(xp.zeros((1, 0), device=gpu), n=2)).tolist() == [[0, 0]]


def test_out(gpu):
    values = noise((3, 16), "c8")
    array = xp.asarray(values, device=gpu)
    assert xp.fft.fft(array, out=array) is array
    np.testing.assert_allclose(np.asarray(array), np.fft.fft(values), atol=1e-5)


def test_frequencies_and_shifts(gpu):
    for n in (1, 6, 7):
        for name in ("fftfreq", "rfftfreq"):
            result = getattr(xp.fft, name)(n, d=0.1, device=gpu)
            assert result.dtype == np.float32
            np.testing.assert_allclose(np.asarray(result), getattr(np.fft, name)(n, 0.1), rtol=2e-7)
    close(gpu, lambda m, a: (m.fft.fftshift(a), m.fft.ifftshift(a, axes=1)), noise((4, 5)), roundings=0)


def test_frequencies_are_as_wide_as_their_spacing(gpu, doubles):
    result = xp.fft.fftfreq(7, xp.asarray(0.1, "f8", device=gpu))
    np.testing.assert_allclose(np.asarray(result), np.fft.fftfreq(7, 0.1), rtol=1e-15)


@pytest.mark.filterwarnings("error")
def test_numpys_functions_stay_on_the_device(gpu):
    close(gpu, lambda _, a: np.fft.fftshift(np.fft.rfft(a, n=16)), noise((3, 9)))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda a: xp.fft.fft(a, n=0), ValueError, "at least 1, not 0"),
        (lambda a: xp.fft.fft(a, n=-1), ValueError, "at least 1, not -1"),
        (lambda a: xp.fft.fft(a, n=2.0), TypeError, "integer"),
        (lambda a: xp.fft.irfft(a[:, :1]), ValueError, "at least 1, not 0"),
        (lambda a: xp.fft.fft(a, axis=2), IndexError, "axis 2"),
        (lambda a: xp.fft.fft(a, norm="unit"), ValueError, "not 'unit'"),
        (lambda a: xp.fft.rfft(a * 1j), TypeError, "real numbers"),
        (lambda a: xp.fft.fftn(a, s=(2,), axes=(0, 1)), ValueError, "1 lengths"),
        (lambda a: xp.fft.fft(a, n=1, out=a * 1j), ValueError, "`out` has shape"),
        (lambda a: xp.fft.fftfreq(2.5), ValueError, "whole number"),
    ],
)
def test_bad_arguments(gpu, call, error, message):
    with pytest.raises(error, match=message):
        call(xp.ones((2, 4), device=gpu))
