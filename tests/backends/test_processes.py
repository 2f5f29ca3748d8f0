"""Forking, exiting, and the memory of the whole process."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.lengthy

FORK = """
    import signal, warnings

    warnings.simplefilter("ignore", DeprecationWarning)  # Python's own, about forking with threads

    def in_a_child(*attempts):
        if (child := os.fork()) == 0:
            signal.alarm(30)  # a hang ends as a failure
            for attempt in attempts:
                try:
                    print(attempt(), flush=True)
                except gpukern.BackendError as error:
                    print("use spawn" if "spawn" in str(error) else error, flush=True)
            sys.exit()
        assert os.waitpid(child, 0)[1] == 0

    def on(mode):
        return lambda: gpukern.GPU(mode).kernel(increment)([1]).tolist()
"""


def test_a_child_forked_after_gl_was_used_is_told_to_spawn(gl_gpu, linux, python):
    script = """
    in_a_child(on("gpu"))  # before any use of GL, a child may do as it likes
    gpu = gpukern.GPU("gpu")
    k = gpu.kernel(increment, pipeline=True)
    t = k([1])
    in_a_child(lambda: k(t), t.to_array, on("gpu"), on("auto"), gpu.reset, on("cpu"), t.delete, gpu.destroy)
    print(k(t).to_array().tolist())
    """
    done = python(FORK + script)
    assert done.stdout.splitlines() == ["[2]", *["use spawn"] * 5, "[2]", "None", "None", "[3]"]
    assert done.stderr == ""


def test_so_is_one_whose_parent_used_moderngl_itself(gl_gpu, linux, python):
    script = """
    import moderngl
    gl = moderngl.create_context(standalone=True, backend="egl")
    in_a_child(on("gpu"), gpukern.is_gpu_supported)
    """
    assert python(FORK + script).stdout.splitlines() == ["use spawn", "False"]


def test_recorded_work_goes_on_in_a_child_only_on_the_cpu(gl_gpu, linux, python):
    script = """
    ramps = [gpukern.xp.arange(2000, device=gpukern.GPU(mode)) for mode in ("cpu", "gpu")]
    on_cpu, on_gl = (ramp.device.kernel(increment)(ramp) * 2 for ramp in ramps)
    in_a_child(lambda: int(on_cpu[-1]), lambda: int(on_gl[-1]))
    print(int(on_cpu[-1]), int(on_gl[-1]))
    """
    assert python(FORK + script).stdout.splitlines() == ["4000", "use spawn", "4000 4000"]


def test_a_child_goes_on_with_numpy_though_another_thread_was_in_a_call(linux, python):
    script = """
    import threading

    warnings.simplefilter("ignore", gpukern.FallbackWarning)
    gpu, inside, forked = gpukern.GPU(), threading.Event(), threading.Event()
    t = gpu.upload([1])
    gpu._engine.backend.finish = lambda: (inside.set(), forked.wait())
    threading.Thread(target=gpu.finish, daemon=True).start()
    inside.wait()
    in_a_child(lambda: gpu.kernel(increment)(t).tolist(), on("auto"))
    forked.set()
    """
    done = python(FORK + script, __EGL_VENDOR_LIBRARY_FILENAMES="none")
    assert done.stdout.splitlines() == ["[2]", "[2]"]


def test_the_interpreter_exits_silently_with_textures_alive(gl_gpu, python):
    script = """
        import atexit, threading

        class Holder:
            def __del__(self):
                self.texture.delete()

        k = gpukern.kernel(increment, pipeline=True, immutable=True)
        alive, holder = [k([1.0]) for _ in range(3)], Holder()
        holder.texture, holder.cycle = k([2.0]), holder
        unread_fault = gpukern.kernel(lambda a: a[a[thread.x]], pipeline=True)([7])
        on_numpy = gpukern.GPU("cpu").upload([1.0])
        gpukern.scope().__enter__()
        atexit.register(lambda: print(alive[0].to_array().tolist()))

        def for_ever():
            while True:
                k(alive[1]).to_array()

        threading.Thread(target=for_ever, daemon=True).start()
        queued = k(alive[2])
    """
    done = python(script, GPUKERN_MODE="gpu", PYTHONDEVMODE="1")
    assert (done.stdout, done.stderr) == ("[2.0]\n", "")


@pytest.mark.slow
def test_with_no_pool_the_processs_memory_levels_off(gl_gpu, linux, python):
    script = """
        gpu = gpukern.GPU("gpu", pool_limit=0)
        k, image = gpu.kernel(lambda a: a[thread.index] + 1, pipeline=True), np.zeros((512, 1024), np.float32)
        sizes = []
        for _ in range(250):  # 4 MiB each time, and no read that would make the driver catch up
            k(image)
            sizes.append(resident())
        print(max(sizes[50:]) - max(sizes[:50]))
    """
    assert int(python(script, MALLOC_MMAP_THRESHOLD_="131072").stdout) < 48 * 2**20


@pytest.mark.parametrize("stage", ["auto", "fragment", "compute"])
@pytest.mark.parametrize("length", [16, 2**24], ids=["small result", "large result"])
def test_trim_gives_back_the_textures_of_the_last_draw(gl_gpu, linux, python, stage, length):
    if "llvmpipe" not in gl_gpu.info.renderer or gl_gpu._engine.backend.dialect.version < 430:
        pytest.skip("it needs compute shaders, and textures in the process's memory")
    script = f"""
        gpu = gpukern.GPU("gpu", stage="{stage}")
        fill = gpu.kernel(lambda value: value, shape=2**24, pipeline=True, immutable=True)
        pair = gpu.kernel(lambda a, b: (a[thread.x], b[thread.x]), shape={length}, pipeline=True)
        before = resident()
        with gpukern.scope():
            pair(fill(1.0), fill(2.0))  # 64 MiB each
            gpu.finish()
            print(resident() - before)
        gpu.trim()
        print(resident() - before)
    """
    held, left = map(int, python(script).stdout.split())
    assert held >= 128 * 2**20 and left < 48 * 2**20


def test_trim_gives_back_the_textures_of_draws_that_were_pending(gl_gpu, linux, python):
    if "llvmpipe" not in gl_gpu.info.renderer:
        pytest.skip("it needs textures in the process's memory")
    script = """
        gpu = gpukern.GPU("gpu", stage="fragment", pool_limit=2**30)
        def slow(a):
            value = a[thread.y][thread.x]
            for _ in range(60):
                value = value * 1.0001 + 1
            return value
        step, ones = gpu.kernel(slow, pipeline=True, immutable=True), np.ones((4096, 4096), np.float32)
        step(ones).to_array()
        gpu.trim()
        before, left = resident(), []
        for _ in range(2):
            source = gpu.upload(ones)
            results = [step(source) for _ in range(8)]  # 64 MiB each
            del source, results
            gpu.trim()
            left.append(resident() - before)
        print(max(left))
    """
    assert int(python(script).stdout) < 48 * 2**20


@pytest.mark.slow
@pytest.mark.parametrize(("limit", "status"), [("10", 0), ("-100", 1)])
def test_the_soak_run_plots_and_judges(gl_gpu, linux, tmp_path, limit, status):
    soak, plot = Path(__file__).parents[2] / "bench" / "soak.py", tmp_path / "soak.png"
    command = [sys.executable, soak, "--launches=4000", f"--limit={limit}", f"--plot={plot}"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == status and "growth after warm-up" in done.stdout, done.stderr
    assert plot.read_bytes().startswith(b"\x89PNG")
