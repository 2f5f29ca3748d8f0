"""Other libraries take gpukern's results, and their data are arguments."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import gpukern
from gpukern import color, thread
from tests.extras import need

GRID = np.arange(15, dtype=np.float32).reshape(3, 5)
RAMP = np.uint8([[(51 * x, 85 * y, 0, 255) for x in range(5)] for y in range(3)])


def double(a):
    return 2 * a[thread.index]


def ramp():
    color(thread.x / 5, thread.y / 3, 0)


@pytest.fixture(params=["canvas", "texture"])
def picture(request, gpu):
    return gpu.kernel(ramp, output=[5, 3], graphical=True, pipeline=request.param == "texture")()


def test_numpy_functions_take_a_texture(gpu):
    texture = gpu.upload(GRID)
    assert_array_equal(np.asarray(texture), GRID, strict=True)
    assert_array_equal(np.array(texture, np.int16), GRID.astype(np.int16), strict=True)
    assert_array_equal(np.concatenate([texture, texture]), np.concatenate([GRID, GRID]))
    assert_array_equal(GRID + texture, 2 * GRID)
    assert_array_equal(np.sum(texture, axis=0), GRID.sum(axis=0))
    assert np.mean(texture) == GRID.mean()


def test_numpy_takes_a_picture(picture):
    assert_array_equal(np.asarray(picture), RAMP, strict=True)


def test_pillow_takes_a_picture(picture):
    image = Image.fromarray(picture)
    assert image.mode == "RGBA"
    assert_array_equal(np.asarray(image), RAMP)


def test_pillow_takes_a_texture_of_numbers(gpu):
    image = Image.fromarray(gpu.upload(GRID))
    assert image.mode == "F"
    assert_array_equal(np.asarray(image), GRID)


@pytest.fixture
def plt():
    need("matplotlib").use("agg")
    pyplot = need("matplotlib.pyplot")
    yield pyplot
    pyplot.close("all")


@pytest.mark.slow
def test_imshow_takes_a_picture(plt, picture):
    assert_array_equal(plt.imshow(picture).get_array(), RAMP)


@pytest.mark.slow
def test_matplotlib_takes_a_texture_of_numbers(plt, gpu):
    assert_array_equal(plt.imshow(gpu.upload(GRID)).get_array(), GRID)
    assert_array_equal(plt.plot(gpu.upload(GRID[1]))[0].get_ydata(), GRID[1])


@pytest.mark.slow
def test_pandas_data_are_arguments(gpu):
    pd = need("pandas")
    kernel = gpu.kernel(double)
    frame = pd.DataFrame({"count": [1, 2, 3], "weight": [0.5, 1.5, 2.5]}, index=[30, 10, 20])
    assert kernel(frame).tolist() == [[2, 1], [4, 3], [6, 5]]
    assert_array_equal(kernel(frame["count"]), np.int32([2, 4, 6]), strict=True)  # by position, not by label
    assert kernel(frame.index).tolist() == [60, 20, 40]
    assert kernel(frame["count"].astype("Int64")).tolist() == [2, 4, 6]
    with pytest.raises(gpukern.ArgumentError, match="`a` holds"):
        kernel(frame.assign(name=["x", "y", "z"]))


@pytest.mark.slow
def test_xarray_data_are_arguments(gpu):
    xr = need("xarray")
    kernel = gpu.kernel(double)
    field = xr.DataArray(GRID, dims=("lat", "lon"), coords={"lat": [10, 20, 30]})
    assert_array_equal(kernel(field.T), 2 * GRID.T)
    assert xr.apply_ufunc(kernel, field).identical(2 * field)


@pytest.mark.slow
def test_torch_exchanges_arrays(gpu):
    torch = need("torch")
    a = gpukern.xp.from_dlpack(torch.arange(6, dtype=torch.int16).reshape(2, 3).T, device=gpu)
    assert torch.equal(torch.from_dlpack(a + a), torch.tensor([[0, 6], [2, 8], [4, 10]], dtype=torch.int16))


@pytest.mark.slow
def test_torch_tensors_are_arguments(gpu):
    torch = need("torch")
    kernel = gpu.kernel(double)
    tensor = torch.from_numpy(GRID)
    assert_array_equal(kernel(tensor.T), 2 * GRID.T, strict=True)
    assert_array_equal(kernel(tensor.long()), 2 * GRID.astype(np.int32), strict=True)
    assert_array_equal(kernel(tensor.clone().requires_grad_()), 2 * GRID)
    scaled = gpu.kernel(lambda a, factor: a[thread.index] * factor)
    assert_array_equal(scaled(tensor, tensor.max()), 14 * GRID)
    with pytest.raises(gpukern.ArgumentError, match="`a` cannot be read as an array"):
        kernel(tensor.to("meta"))


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["uint8", "int64", "float16", "float64", "complex128"])
def test_torch_exchanges_every_type(gpu, dtype):
    torch = need("torch")
    tensor = torch.arange(5).to(getattr(torch, dtype))
    texture = gpu.upload(tensor, dtype)
    for back in (torch.from_dlpack(texture), torch.from_numpy(np.asarray(texture))):
        assert back.dtype == tensor.dtype and torch.equal(back, tensor)
