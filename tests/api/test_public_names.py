"""The public names, and the page that lists them."""

import re
import subprocess
import sys
from operator import attrgetter
from pathlib import Path

import pytest

import gpukern

ROOT = Path(__file__).parents[2]
WORDS = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`]+)`", (ROOT / "docs/api.md").read_text("utf-8")))))


def test_every_public_name_is_in_the_api_page():
    assert set(gpukern.__all__) - WORDS == set()


@pytest.mark.parametrize("kind", [gpukern.Kernel, gpukern.Texture, gpukern.GPU, gpukern.Canvas])
def test_every_public_method_is_in_the_api_page(kind):
    assert {name for name in dir(kind) if not name.startswith("_") and name.islower()} - WORDS == set()


@pytest.mark.parametrize("name", ["fft", "linalg", "random", "testing", "lib", "lib.stride_tricks"])
def test_the_modules_of_xp_list_none_of_their_own_imports(name):
    module = attrgetter(name)(gpukern.xp)
    listed = {each for each in dir(module) if not each.startswith("_")}
    assert listed - {"stride_tricks"} == set(vars(module).get("__all__", ()))


def test_every_error_is_a_gpukern_error():
    errors = [getattr(gpukern, name) for name in gpukern.__all__ if name.endswith("Error")]
    assert len(errors) > 10
    assert [error for error in errors if not issubclass(error, gpukern.GpuKernError)] == []


def test_importing_and_decorating_load_nothing_heavy():
    program = (
        "import sys, gpukern; gpukern.kernel('lambda: 1', shape=1)\n"
        "print(*{'moderngl', 'glcontext', 'PIL', 'asyncio'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == []


def test_likely_slips_in_making_a_kernel_are_named():
    with pytest.raises(gpukern.CompileError, match="already a kernel"):
        gpukern.kernel(gpukern.kernel("lambda: 1"), shape=1)
    with pytest.raises(gpukern.ArgumentError, match=r"GPU\(mode="):
        gpukern.kernel(mode="cpu")
    with gpukern.GPU("cpu") as gpu, pytest.raises(gpukern.ArgumentError, match="list of helpers"):
        gpu.create_kernel_map(lambda v: v, "lambda: 1")
