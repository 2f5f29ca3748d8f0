"""Dev mode runs the user's own code on NumPy's arrays, which must not wrap where a kernel does not."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gpukern

PIXELS = np.uint8([[200, 100, 250, 255], [3, 250, 250, 0]])
ROWS = np.uint8([[200, 100, 250, 255, 7, 0], [3, 250, 250, 0, 129, 128]])
TURN = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 2]])


@pytest.fixture(scope="module", params=["dev", "cpu"])
def device(request):
    with gpukern.GPU(request.param, stage="numpy" if request.param == "cpu" else "auto") as gpu:
        yield gpu


WIDE, LONG = PIXELS.astype(int), ROWS.astype(int)
CASES = {
    "p[:3] * 2 - r[:3] * 3": WIDE[:, :3] * 2 - LONG[:, :3] * 3,
    "r[0] + r[1:].max() + r.copy()[2]": LONG[:, 0] + LONG[:, 1:].max(1) + LONG[:, 2],
    "(r @ r, np.dot(r[1:], r[1:]), sum(r[::2]))": [(r @ r, r[1:] @ r[1:], r[::2].sum()) for r in LONG],
    "np.square(r) - np.sqrt(r)": LONG**2 - np.sqrt(LONG),
    "np.uint8(p * 2) + np.uint8(r[:4] + 9)": WIDE * 2 % 256 + (LONG[:, :4] + 9) % 256,
    "(r * 1.5).astype(np.uint8) * 2": (LONG * 1.5).astype(int) % 256 * 2,
    "TURN @ p[:3]": WIDE[:, :3] @ TURN.T,
    "mat3(TURN) @ p[1:] + p.rgb": WIDE[:, 1:] @ TURN.T + WIDE[:, :3],
    "((p - 9).min(), (p * 1.0).mean(), (p + p)[1:].sum())": [
        ((p - 9).min(), p.mean(), 2 * p[1:].sum()) for p in WIDE
    ],
    "((p == (3, 0, 250, 9)).sum(), (p != p).any(), p == p, (p > 99).all())": [[1, 0, 1, 1], [2, 0, 1, 0]],
    "vec4(p[:3], length(r[4:]))": np.c_[WIDE[:, :3], np.hypot(*LONG[:, 4:].T)],
    "(vec3(1, 2, 3) + r[:3]).sum()": LONG[:, :3].sum(1) + 6,
    "clamp(r[:3], 5, 201) + saturate(r[3:] * 2)": LONG[:, :3].clip(5, 201) + (LONG[:, 3:] * 2).clip(0, 255),
    "np.array([np.uint32(r[0]), 1]) * 2654435761 >> 8": np.c_[LONG[:, 0], [1, 1]] * 2654435761 % 2**32 >> 8,
}


@pytest.mark.parametrize("expression", CASES)
def test_values(device, expression):
    kernel = device.kernel(source_of(expression), shape=2)
    assert_allclose(kernel(PIXELS, ROWS, TURN), CASES[expression], rtol=1e-6)


def source_of(expression):
    return f"def f(ps, rs, TURN):\n    p, r = ps[thread.x], rs[thread.x]\n    return {expression}"


@pytest.mark.parametrize(
    ("expression", "error"),
    [
        ("r[thread.x : 1].max()", ValueError),
        ("(r[thread.x :] + r).sum()", ValueError),
        ("r[5 * thread.x : 5 * thread.x + 3]", ValueError),
        ("vec3(r[4 * thread.x : 4 * thread.x + 3])", ValueError),
        ("(r << thread.x - 1).sum()", ValueError),
        ("r[1:][thread.x + 4]", IndexError),
        ("(100 // r).sum()", ZeroDivisionError),
        ("(r * 1e30).astype(np.int32).max()", OverflowError),
        ("(r + 1000).prod()", OverflowError),
        ("np.linalg.inv(TURN * thread.x)", ValueError),
    ],
)
def test_faults_name_the_line(device, expression, error):
    with pytest.raises(error, match="line 3") as raised:
        device.kernel(source_of(expression), shape=2)(PIXELS, ROWS, TURN)
    assert isinstance(raised.value, gpukern.GpuKernError)
