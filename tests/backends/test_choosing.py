"""Which mode and device a GPU gets, and what it says when there is no OpenGL."""

import json
from types import SimpleNamespace

import pytest

import gpukern
from gpukern import BackendError

WITHOUT_GL = """
    import json, warnings

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        supported = gpukern.is_gpu_supported()
        result = gpukern.kernel(increment)([1, 2]).tolist()
        second = gpukern.GPU()
        second.reset()
        asked = gpukern.GPU("cpu")
    try:
        gpukern.GPU("gpu")
    except gpukern.BackendError as error:
        refusal = str(error)
    print(json.dumps({
        "facts": [supported, result, gpukern.default_gpu().mode, second.mode, asked.fallback_reason],
        "warnings": [(w.category.__name__, w.filename == __file__, str(w.message)) for w in caught],
        "reason": second.fallback_reason,
        "refusal": refusal,
    }))
"""


@pytest.mark.parametrize(
    ("missing", "cause", "cure"),
    [
        ("libEGL.so.1", "libEGL.so.1", "apt install libegl1"),
        ("driver", "EGL: ", "libgl1-mesa-dri"),
        ("moderngl.py", "moderngl could not be imported: broken", "pip install"),
        ("glcontext.py", "glcontext could not be imported: broken", "pip install"),
    ],
)
def test_with_no_gl_auto_warns_once_and_gpu_lists_its_attempts(linux, python, tmp_path, missing, cause, cure):
    shadows = tmp_path / "shadows"
    shadows.mkdir()
    if missing == "driver":
        done = python(WITHOUT_GL, __EGL_VENDOR_LIBRARY_FILENAMES=str(shadows / "none.json"))
    else:
        (shadows / missing).write_text("raise OSError('broken')")
        done = python(WITHOUT_GL, path=[shadows], LD_LIBRARY_PATH=str(shadows))
    report = json.loads(done.stdout)
    assert report["facts"] == [False, [2, 3], "cpu", "cpu", None]
    ((category, at_the_users_line, warning),) = report["warnings"]
    assert (category, at_the_users_line) == ("FallbackWarning", True)
    for message in (warning, report["reason"], report["refusal"]):
        assert cause in message and cure in message
    assert missing.endswith(".py") or "GLX: there is no display" in report["refusal"]


@pytest.mark.parametrize("failure", [RuntimeError, MemoryError, gpukern.ContextLostError])
@pytest.mark.parametrize("step", ["session.Session.start", "memory.Memory.allocate"])
def test_auto_falls_back_from_any_failure_while_gl_starts(gl_gpu, monkeypatch, step, failure):
    def fail(*args, **kwargs):
        raise failure("it broke")

    monkeypatch.setattr(f"gpukern.backends.gl.{step}", fail)
    monkeypatch.setattr("gpukern.runtime.device._warned", set())
    with pytest.warns(gpukern.FallbackWarning, match="failed while starting.*it broke"):
        gpu = gpukern.GPU()
    assert (gpu.mode, gpu.kernel("lambda a: a[thread.x] + 1")([1]).tolist()) == ("cpu", [2])
    with pytest.raises(BackendError, match="it broke"):
        gpukern.GPU("gpu")


def test_a_driver_that_lacks_limits_which_moderngl_asks_for_works(gl_gpu, linux, python):
    script = """
        gpu = gpukern.GPU()
        assert gpu.mode == gpu.info.mode == "gpu" and list(gpu.kernel(increment)([1])) == [2]
    """
    lacking = {"MESA_GL_VERSION_OVERRIDE": "3.3", "MESA_EXTENSION_OVERRIDE": "-GL_ARB_ES2_compatibility"}
    python(script, **lacking)


def test_importing_decorating_and_cpu_mode_touch_no_gl(python):
    script = """
        k = gpukern.kernel(increment)
        assert list(gpukern.GPU("cpu").kernel(increment)([1])) == [2]
        assert not {"moderngl", "glcontext"} & set(sys.modules)
    """
    python(script)


@pytest.fixture
def default_from(monkeypatch):
    """Gives a new default GPU under these environment variables."""
    made = []

    def make(**variables):
        monkeypatch.setattr(gpukern.api.default, "_default", None)
        for name in ("GPUKERN_MODE", "GPUKERN_DEVICE"):
            monkeypatch.setenv(name, variables.get(name, ""))
        made.append(gpukern.default_gpu())
        return made[-1]

    yield make
    for gpu in made:
        gpu.destroy()


def test_gpukern_mode_sets_the_default_gpus_mode_and_no_others(default_from, gpu):
    assert default_from(GPUKERN_MODE=gpu.mode.upper()).mode == gpu.mode
    assert gpukern.GPU("cpu").mode == "cpu"


@pytest.mark.parametrize(("name", "value"), [("GPUKERN_MODE", "cuda"), ("GPUKERN_DEVICE", "first")])
def test_a_bad_variable_is_named(default_from, name, value):
    with pytest.raises(ValueError, match=f"{name}.*{value}"):
        default_from(**{name: value})


def test_with_a_driver_auto_is_gpu(default_from, gl_gpu, recwarn):
    gpu = default_from()
    assert (gpu.mode, gpu.fallback_reason, recwarn.list) == ("gpu", None, [])
    gpu.destroy()
    assert gpukern.is_gpu_supported() is True


@pytest.mark.parametrize("device", [-1, 99])
def test_a_bad_device_lists_the_devices_even_in_auto_mode(default_from, gl_gpu, device):
    with pytest.raises(BackendError, match=f"no device {device}") as refusal:
        default_from(GPUKERN_DEVICE=str(device))
    renderer = gl_gpu.info.renderer
    number = next(line.split(":")[0] for line in str(refusal.value).splitlines() if renderer in line)
    assert default_from(GPUKERN_DEVICE=number).info.renderer == renderer


@pytest.mark.parametrize(
    ("machine", "chosen"),
    [
        (["llvmpipe", "card", "other card"], "card"),
        (["broken", "unlabelled llvmpipe", "card"], "card"),
        (["broken", "llvmpipe"], "llvmpipe"),
        (["llvmpipe", "GLX card"], "GLX card"),
        (["llvmpipe", "GLX llvmpipe"], "llvmpipe"),
    ],
)
def test_hardware_is_preferred_and_every_other_context_is_closed(gl_gpu, monkeypatch, machine, chosen):
    from gpukern.backends.gl import devices

    open_contexts = []

    def create(settings):
        name = settings["name"]
        if name == "broken":
            raise Exception("eglInitialize failed")
        open_contexts.append(name)
        system = SimpleNamespace(name="GLX" if "GLX" in name else "EGL")
        return SimpleNamespace(
            renderer=name,
            software="llvmpipe" in name,
            system=system,
            close=lambda: open_contexts.remove(name),
        )

    monkeypatch.setattr(
        devices, "_candidates", lambda _: [(n, {"name": n}, n == "llvmpipe") for n in machine]
    )
    monkeypatch.setattr(devices, "_create", create)
    assert devices.open_context(None).renderer == chosen
    assert open_contexts == [chosen]
