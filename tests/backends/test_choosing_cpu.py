"""Which stage cpu mode gets, and what "fastest" takes."""

import importlib.util
import re
from pathlib import Path

import pytest

import gpukern
from gpukern import KernelValueError
from gpukern.backends import choice

HAS_EXTRA = importlib.util.find_spec("llvmlite") is not None
BEST = "llvm" if HAS_EXTRA else "numpy"
needs_extra = pytest.mark.skipif(not HAS_EXTRA, reason="llvmlite is not installed")


@pytest.mark.parametrize(
    ("mode", "stage", "expected"),
    [
        ("cpu", "auto", ("cpu", BEST)),
        ("cpu", "fragment", ("cpu", BEST)),
        ("cpu", "compute", ("cpu", BEST)),
        ("cpu", "numpy", ("cpu", "numpy")),
        ("auto", "numpy", ("cpu", "numpy")),
        ("fastest", "numpy", ("cpu", "numpy")),
        pytest.param("auto", "llvm", ("cpu", "llvm"), marks=needs_extra),
        ("dev", "llvm", ("dev", None)),
    ],
)
def test_a_stage_insists_within_its_own_mode(mode, stage, expected):
    with gpukern.GPU(mode, stage=stage) as gpu:
        assert (gpu.mode, gpu.info.stage, gpu.fallback_reason) == (*expected, None)
        assert list(gpu.kernel("lambda a: a[thread.x] + 1")([1])) == [2]


@pytest.mark.parametrize("stage", ["llvm", "numpy"])
def test_gpu_mode_refuses_a_stage_of_cpu_mode(stage):
    with pytest.raises(KernelValueError, match="stage of cpu mode"):
        gpukern.GPU("gpu", stage=stage)


@pytest.mark.parametrize(
    ("llvmlite", "cause"),
    [
        ("raise ModuleNotFoundError(name='llvmlite')", "llvmlite is not installed"),
        ("__version__ = '0.44.0'", "llvmlite 0.44.0 is too old"),
        ("raise OSError('broken')", "llvmlite does not work here: broken"),
    ],
)
def test_with_no_llvmlite_and_no_driver_it_runs_on_numpy_and_names_the_extra(
    python, tmp_path, llvmlite, cause
):
    (shadows := tmp_path / "shadows").mkdir()
    (shadows / "llvmlite.py").write_text(llvmlite)
    (shadows / "moderngl.py").write_text("raise OSError('broken')")
    script = """
        from gpukern.__main__ import main

        assert gpukern.GPU("cpu").info.stage == gpukern.GPU("fastest").info.stage == "numpy"
        assert main(["info"]) == 0
        os.environ["GPUKERN_STAGE"] = "llvm"
        gpukern.set_default_gpu(None)
        assert main(["info"]) == 1
    """
    done = python(script, path=[shadows], GPUKERN_STAGE="")
    warning, refusal = done.stderr.split('gpukern: stage="llvm"')
    for message in (warning, refusal, done.stdout):
        assert cause in message and 'pip install "gpukern[cpu]"' in message


@needs_extra
def test_with_no_driver_auto_warns_and_runs_machine_code_and_fastest_is_silent(python, tmp_path):
    (shadows := tmp_path / "shadows").mkdir()
    (shadows / "moderngl.py").write_text("raise OSError('broken')")
    script = """
        assert "llvmlite" not in sys.modules
        assert gpukern.GPU("fastest").info.stage == "llvm"
        print("after fastest", file=sys.stderr, flush=True)
        assert gpukern.GPU(stage="compute").info.stage == "llvm"
    """
    before, after = python(script, path=[shadows]).stderr.split("after fastest")
    assert not before and "running as machine code" in after


def test_fastest_passes_over_a_software_driver_only_for_machine_code(gl_gpu):
    with gpukern.GPU("fastest") as gpu:
        assert gpu.mode == ("cpu" if HAS_EXTRA and gl_gpu.info.software else "gpu")
    with gpukern.GPU("fastest", device=0) as gpu:
        assert gpu.mode == "gpu"


def test_fastest_takes_hardware(gl_gpu, monkeypatch):
    from gpukern.backends.gl import devices

    candidates, create = devices._candidates, devices._create

    def as_hardware(settings):
        context = create(settings)
        context.software = False
        return context

    monkeypatch.setattr(devices, "_candidates", lambda log: [(*c[:2], False) for c in candidates(log)])
    monkeypatch.setattr(devices, "_create", as_hardware)
    with gpukern.GPU("fastest", stage="fragment") as gpu:
        assert (gpu.mode, gpu.info.stage) == ("gpu", "fragment")


def test_the_extra_asks_for_the_llvmlite_that_the_code_does():
    project = (Path(__file__).parents[2] / "pyproject.toml").read_text()
    assert tuple(map(int, re.search(r"llvmlite>=(\d+)\.(\d+)", project).groups())) == choice.OLDEST_LLVMLITE
