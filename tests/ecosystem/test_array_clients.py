"""Libraries that are written for the array API standard take our arrays, and give NumPy's answers."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpukern import xp
from tests.conftest import MODES
from tests.extras import need

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]
# On OpenGL each new expression is compiled, so it runs a few of the calls.
ON_OPENGL = {
    "scipy": ["fft", "samples' integrals", "filters of pictures", "rotations", "softmax", "t tests"],
    "sklearn": ["StandardScaler()", "Ridge", "LinearDiscriminantAnalysis", "metrics of pairs"],
}


@pytest.mark.parametrize("mode", [mode for mode in MODES if mode != "dev"])
@pytest.mark.parametrize("client", ON_OPENGL)
def test_a_sample_of_a_clients_functions(client, mode):
    need(client)
    names = ON_OPENGL[client] if mode == "gpu" else []
    settings = {"SCIPY_ARRAY_API": "1", "GPUKERN_MODE": mode, "GPUKERN_STAGE": "auto"}  # read on import
    command = [sys.executable, "-m", f"tests.ecosystem.clients.{client}_calls", *names]
    done = subprocess.run(command, cwd=ROOT, env=os.environ | settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_scipy_is_not_left_to_fill_a_copy():
    a = xp.ones((3, 3))
    with pytest.raises(TypeError, match="assign its result"):
        need("scipy.ndimage").laplace(a, output=a)
    if np.lib.NumpyVersion(np.__version__) >= "2.4.0":
        with pytest.raises(TypeError, match="assign its result"):
            need("scipy.ndimage").label(a, output=a.astype(xp.int32))


@pytest.mark.filterwarnings("ignore::gpukern.FallbackWarning")
def test_matplotlib_draws_arrays_as_it_does_numpys():
    def drawn(m):
        figure = need("matplotlib.figure").Figure(dpi=30)
        canvas = need("matplotlib.backends.backend_agg").FigureCanvasAgg(figure)
        x, y = m.meshgrid(m.arange(4), m.arange(3))
        z = (x * y % 5).astype("f4")
        figure.add_subplot(221).hist(z)
        figure.add_subplot(222).imshow(z, vmax=z.max())
        figure.add_subplot(223).errorbar(x[0], z[1], yerr=z[2])
        figure.add_subplot(224, projection="3d").plot_surface(x, y, z)
        canvas.draw()
        return np.asarray(canvas.buffer_rgba())

    assert_array_equal(drawn(xp), drawn(np))


def test_pandas_takes_arrays_as_columns():
    a = xp.arange(6, dtype="f4").reshape(3, 2)
    table = need("pandas").DataFrame(a, columns=["x", "y"]).assign(z=a[:, 0] * 2)
    assert table.dtypes.tolist() == [np.float32] * 3 and table.sum().tolist() == [6, 9, 12]
    assert xp.maximum(table.z, a[:, 1]).tolist() == [1, 4, 8]
