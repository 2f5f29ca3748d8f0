"""Kernels in a real Jupyter kernel."""

import base64
import io
import re

import numpy as np
import pytest
from PIL import Image

from tests.extras import need

pytestmark = pytest.mark.slow

CELLS = {
    "import": "import numpy as np\nfrom gpukern import color, kernel, thread\na = np.float32([1, 2, 3])",
    "helper": "def bend(x):\n    return x + 1",
    "define": "@kernel\ndef k(a):\n    return bend(a[thread.x])\n\nk(a).tolist()",
    "redefine": "@kernel\ndef k(a):\n    return 10 * bend(a[thread.x])\n\nk(a).tolist()",
    "redefine helper": "def bend(x):\n    return -x\n\nk(a).tolist()",
    "timed": "%%time\n@kernel\ndef square(a):\n    return a[thread.x] ** 2\nsquares = square(a)",
    "timed result": "squares.tolist()",
    "canvas": "@kernel(output=[2, 1], graphical=True)\ndef paint():\n    color(thread.x, 0, 1)\n\npaint()",
    "texture": "paint.set_pipeline(True)()",
    "numbers": "k.set_pipeline(True)(a)",
    "array": "from gpukern import xp\nsquare(xp.asarray(a)) + 1",
    "mistake": "@kernel\ndef wrong(a):\n    x = thread.x\n    return a[x / 2]\n\nwrong(a)",
    "fault": "@kernel\ndef beyond(a):\n    return a[thread.x + 1]\n\nbeyond(a)",
    "pickle": (
        "import pickle, subprocess, sys\n"
        "worker = 'import pickle, sys; print(pickle.load(sys.stdin.buffer)([1, 2])[:].tolist())'\n"
        "subprocess.check_output([sys.executable, '-c', worker], input=pickle.dumps(k)).decode().strip()"
    ),
}


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    """The last output of each cell."""
    nbclient, nbformat, _ = need("nbclient"), need("nbformat"), need("ipykernel")
    folder = tmp_path_factory.mktemp("notebook")
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(text) for text in CELLS.values()])
    with pytest.MonkeyPatch.context() as patch:
        for name in (
            "IPYTHONDIR",
            "JUPYTER_DATA_DIR",
        ):  # none of the developer's own kernels or start-up files
            patch.setenv(name, str(folder))
        client = nbclient.NotebookClient(notebook, kernel_name="python3", timeout=120, allow_errors=True)
        client.execute(cwd=folder)
    return {name: cell.outputs[-1] for name, cell in zip(CELLS, notebook.cells, strict=True) if cell.outputs}


def shown(output):
    assert output.output_type == "execute_result", output
    return output.data["text/plain"]


def test_defining_and_redefining(outputs):
    assert shown(outputs["define"]) == "[2.0, 3.0, 4.0]"
    assert shown(outputs["redefine"]) == "[20.0, 30.0, 40.0]"
    assert shown(outputs["redefine helper"]) == "[-10.0, -20.0, -30.0]"
    assert shown(outputs["timed result"]) == "[1.0, 4.0, 9.0]"


@pytest.mark.parametrize("cell", ["canvas", "texture"])
def test_a_picture_shows_itself(outputs, cell):
    image = Image.open(io.BytesIO(base64.b64decode(outputs[cell].data["image/png"])))
    assert np.asarray(image).tolist() == [[[0, 0, 255, 255], [255, 0, 255, 255]]]


def test_a_texture_of_numbers_shows_as_text(outputs):
    assert shown(outputs["numbers"]).startswith("<Texture (3,) float32")
    assert "image/png" not in outputs["numbers"].data


def test_an_array_shows_its_values(outputs):
    assert shown(outputs["array"]) == "Array([ 2.,  5., 10.], dtype=float32)"


@pytest.mark.parametrize(
    ("cell", "error", "line"), [("mistake", "CompileError", 4), ("fault", "KernelIndexError", 3)]
)
def test_an_error_points_at_the_line_of_the_cell(outputs, cell, error, line):
    output, text = outputs[cell], CELLS[cell].split("\n")[line - 1].strip()
    assert output.ename == error
    assert re.search(rf"line {line}, in \w+\n +{re.escape(text)}\n +\^", output.evalue), output.evalue


def test_a_notebook_kernel_runs_in_another_process(outputs):
    assert shown(outputs["pickle"]) == "'[-10, -20]'"
