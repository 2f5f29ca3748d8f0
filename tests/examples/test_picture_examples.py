"""The gallery's programs, at small sizes, against answers worked out in NumPy or plain Python."""

import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import gpukern
from gpukern import Frame, vec3

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"


@pytest.fixture
def example(compiled_gpu, monkeypatch):
    monkeypatch.setattr(gpukern.api.default, "_default", compiled_gpu)
    return lambda name, **how: SimpleNamespace(**runpy.run_path(str(EXAMPLES / f"{name}.py"), **how))


def neighbours(array):
    return sum(np.roll(array, shift, axis) for shift in (-1, 1) for axis in (0, 1))


def test_the_mandelbrot_set_is_black_symmetric_and_of_the_right_area(example):
    height, width, span = 64, 96, 3.0
    pixels = example("mandelbrot_zoom").mandelbrot((height, width), (-0.75, 0.0), span, 200).get_pixels()
    black = ~pixels[..., :3].any(axis=2)
    y, x = np.mgrid[:height, :width] + 0.5
    c = -0.75 + (x - width / 2 + 1j * (height / 2 - y)) * span / width
    assert black[abs(c + 1) < 0.22].all()  # the disc of period two has a radius of 1/4
    assert not black[(c.real > 0.5) | (abs(c) > 2.03)].any()
    assert_array_equal(pixels, pixels[::-1])
    assert 1.35 < black.sum() * (span / width) ** 2 < 1.507  # the set's area, less its partly covered pixels


def test_the_dive_ends_on_detail(example):
    pixels = example("mandelbrot_zoom").view(1, (24, 32)).get_pixels()
    assert len(np.unique(pixels.reshape(-1, 4), axis=0)) > 24 * 32 / 4


def test_a_glider_crosses_the_edge_of_the_torus(example):
    start = np.zeros((6, 7), np.int32)
    start[3:, 4:] = [[0, 1, 0], [0, 0, 1], [1, 1, 1]]
    life = example("game_of_life").Life(gpukern.upload(start))
    for _ in range(8):
        picture = life.draw(Frame())
    expected = np.roll(start, (2, 2), (0, 1))
    assert_array_equal(life.cells, expected)
    assert_array_equal(picture[..., 0] == 255, np.kron(expected, np.ones((4, 4))))


def test_dragging_sows_cells_under_the_pointer(example):
    module = example("game_of_life")
    module.sow.set_seed(0)
    life = module.Life(gpukern.upload(np.zeros((20, 40), np.int32)))
    life.draw(Frame(mouse=(30 * 4, 8 * 4), pressed=True))
    alive = np.argwhere(life.cells.to_array())
    assert len(alive) > 0
    assert abs(alive - (8, 30)).max() <= 4


def test_gray_scott_follows_its_equations_and_spreads(example):
    dish = example("gray_scott").Dish((30, 37), drops=1, seed=0)
    u, v = np.moveaxis(dish.state.to_array().astype(float), 2, 0)
    reached = (v > 0.05).sum()
    for _ in range(200):
        u, v = (
            u + 0.2 * (neighbours(u) - 4 * u) - u * v * v + 0.0545 * (1 - u),
            v + 0.1 * (neighbours(v) - 4 * v) + u * v * v - (0.0545 + 0.062) * v,
        )
    picture = dish.draw(Frame(), steps=200)
    assert_allclose(dish.state, np.dstack([u, v]), atol=1e-4)
    assert (v > 0.05).sum() > reached
    assert (picture[..., 0] > picture[..., 2])[v > 0.25].all()


def test_the_blur_is_gaussian(example):
    pixels = np.random.default_rng(0).integers(0, 256, (9, 11, 4), np.uint8)
    weights = np.exp(-0.5 * np.arange(-3, 4) ** 2)
    padded = np.pad(pixels / 255, [(3, 3), (3, 3), (0, 0)], "edge")
    windows = np.lib.stride_tricks.sliding_window_view(padded, (7, 7), (0, 1))
    expected = (windows * np.outer(weights, weights)).sum((3, 4)) / weights.sum() ** 2
    assert_allclose(example("photo_edges").blur(Image.fromarray(pixels), 1).to_array(), expected, atol=1e-6)


def test_ink_follows_the_edge_and_nothing_else(example):
    photo = np.full((7, 31), 255, np.uint8)
    photo[:, 20:] = 60
    red = example("photo_edges").sketch(Image.fromarray(photo)).get_pixels()[..., 0]
    assert (red[:, 19:21] < 40).all()
    assert (np.delete(red, np.s_[15:25], axis=1) > 140).all()


def test_rays_stop_at_the_ball_and_at_the_floor(example, compiled_gpu):
    march = example("ray_march").march

    def distances(origins, rays):
        return march(origins[gpukern.thread.x], rays[gpukern.thread.x], 0.0)

    origins, rays = [(0, 1.05, -1), (9, 3, 0), (0, 5, 0)], [(0, 0, 1), (0.8, -0.6, 0), (0, 1, 0)]
    found = compiled_gpu.kernel(distances)(np.float32(origins), np.float32(rays))
    assert_allclose(found, [1 - 0.48, 3 / 0.6, 30], atol=5e-4)  # the marcher's own threshold


def test_the_scene_is_what_plain_python_traces(example):
    module = example("ray_march")
    pixels = module.render(0.0, (15, 21)).get_pixels()
    eye = vec3(0, 1.9, 4.4)
    centre = module.trace(eye, gpukern.normalize(vec3(0, 0.9, 0) - eye), 0.0) ** (1 / 2.2)
    assert_allclose(pixels[7, 10, :3], np.asarray(centre) * 255, atol=1)
    assert centre.r > 2 * centre.g  # the red ball


def test_pressure_takes_out_the_part_of_a_flow_that_compresses(example):
    """Of a wave along x, the part across survives. The part along shrinks by what the stencils predict."""
    module, k = example("stable_fluids"), 2 * np.pi / 16
    wave = np.tile(np.sin(k * np.arange(16)), (5, 1))
    velocity, pressure = np.dstack([wave, wave]), np.zeros((5, 16))
    outflow = module.divergence(velocity)
    for _ in range(400):
        pressure = module.relax(pressure, outflow)
    expected = np.dstack([wave * np.sin(k / 2) ** 2, wave])
    assert_allclose(module.project(velocity, pressure), expected, atol=1e-5)


def test_a_steady_wind_carries_the_dye_round_the_box(example):
    fluid = example("stable_fluids").Fluid((6, 9))
    dye = np.random.default_rng(0).random((6, 9, 3))
    fluid.dye, fluid.velocity = gpukern.upload(dye), gpukern.upload(np.full((6, 9, 2), (2.25, -1)) / 0.998)
    fluid.step()
    moved = 0.75 * np.roll(dye, (-1, 2), (0, 1)) + 0.25 * np.roll(dye, (-1, 3), (0, 1))
    assert_allclose(fluid.dye, 0.992 * moved, atol=1e-5)


def test_the_fluid_runs_in_constant_memory(example):
    fluid = example("stable_fluids").Fluid((12, 16))
    allocations = []
    for number in range(8):
        fluid.draw(Frame(number, mouse=(number, 3), pressed=True))
        allocations.append(gpukern.memory().allocations)
    assert allocations[3] == allocations[-1]


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["game_of_life", "gray_scott", "mandelbrot_zoom", "ray_march", "stable_fluids"]
)
def test_each_program_writes_an_animation(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [name, "--frames", "2"])
    runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    (path,) = tmp_path.iterdir()
    with Image.open(path) as film:
        first = np.asarray(film.convert("RGB"))
        film.seek(1)
        assert (path.stem, film.n_frames) == (name, 2)
        assert (np.asarray(film.convert("RGB")) != first).any()


def test_the_photo_program_reads_a_file_or_says_why_not(example, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["photo_edges", "photo.jpg", "drawing.jpg"])
    with pytest.raises(SystemExit):
        example("photo_edges", run_name="__main__")
    assert "there is no file 'photo.jpg'" in capsys.readouterr().err
    Image.new("CMYK", (13, 7)).save("photo.jpg")
    example("photo_edges", run_name="__main__")
    assert gpukern.load_image("drawing.jpg").size == (13, 7)
