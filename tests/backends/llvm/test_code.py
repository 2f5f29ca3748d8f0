"""Where compiled code is kept, when it is freed, and which processors it is made for."""

import gc
import importlib
import os

import numpy as np
import pytest

from gpukern import KernelIndexError, KernelValueError, thread
from gpukern.backends.llvm import cache
from tests.extras import need


def increment(v):
    return v[thread.x] + 1


@pytest.fixture
def jit():
    return importlib.import_module("gpukern.backends.llvm.jit")


@pytest.fixture
def compiles(jit, new_cpu, monkeypatch, tmp_path):
    """Runs a kernel on a new GPU, with the cache in `tmp_path`, and says how often LLVM compiled."""
    new_cpu(CACHE_DIR="off")  # for the launcher's own code
    monkeypatch.setenv("GPUKERN_CACHE_DIR", str(tmp_path))
    modules, object_code = [], jit.object_code
    monkeypatch.setattr(jit, "object_code", lambda *args: modules.append(args) or object_code(*args))

    def run(added=1, **variables):
        modules.clear()
        k = new_cpu(**variables).kernel(f"lambda v: v[thread.x] + {added}")
        assert list(k([1, 2])) == [1 + added, 2 + added]
        return len(modules)

    return run


def test_the_cache_serves_the_same_code_and_no_other(compiles, jit, monkeypatch):
    assert [compiles(), compiles(), compiles(added=2), compiles(added=2)] == [1, 0, 1, 0]
    least = jit.host_processor().instruction_sets[0]
    assert [compiles(CPU=least), compiles()] == [1, 0]
    monkeypatch.setattr(jit, "VERSION", "another")
    assert compiles() == 1


def test_cached_code_names_the_line_of_the_kernel_that_is_running(new_cpu, tmp_path):
    def first(a, i):
        return a[i[thread.x]]

    def second(a, i):
        return a[i[thread.x]]

    for function in (first, second):
        with pytest.raises(KernelIndexError) as fault:
            new_cpu(CACHE_DIR=tmp_path).kernel(function)([1.0], [1])
        assert fault.value.lineno == function.__code__.co_firstlineno + 1


@pytest.mark.parametrize("damage", ["empty", "short", "flipped", "swapped"])
def test_a_damaged_entry_is_a_miss_and_is_replaced(compiles, tmp_path, damage):
    compiles()
    (entry,) = tmp_path.glob("*/*")
    compiles(added=2)
    (other,) = set(tmp_path.glob("*/*")) - {entry}
    data = entry.read_bytes()
    flipped = data[:150] + bytes([data[150] ^ 1]) + data[151:]
    entry.write_bytes({"empty": b"", "short": data[:-1], "flipped": flipped}.get(damage, other.read_bytes()))
    assert [compiles(), compiles()] == [1, 0]


def test_a_cache_that_is_off_or_cannot_be_written_is_a_miss(compiles, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    for place in ("off", "", tmp_path / "file" / "below"):
        assert [compiles(CACHE_DIR=place), compiles()] == [1, 1]
    assert os.listdir(tmp_path) == ["file"]


def test_the_cache_keeps_to_its_size_and_removes_only_its_own_files(tmp_path, monkeypatch):
    monkeypatch.setenv("GPUKERN_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(cache, "MOST_BYTES", 64_000)
    for digit in "0123456789abcdef":
        (tmp_path / digit).mkdir()
        (tmp_path / digit / "notes.o").write_bytes(bytes(5000))
    for number in range(300):
        cache.Entry(number).write(bytes(968))
    notes = list(tmp_path.glob("*/notes.o"))
    assert len(notes) == 16
    assert 48_000 < sum(path.stat().st_size for path in {*tmp_path.glob("*/*")} - {*notes}) <= 64_000


def test_by_default_the_cache_is_the_users(linux, tmp_path, monkeypatch):
    monkeypatch.delenv("GPUKERN_CACHE_DIR")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert cache.folder() == str(tmp_path / "gpukern")


def test_code_is_freed_with_its_kernel_and_with_its_gpu(jit, new_cpu):
    gpu = new_cpu()
    jit.sweep()
    before = set(jit._loaded)
    kernels = [gpu.kernel(f"lambda: {n}", shape=1).build() for n in range(3)]
    assert len(set(jit._loaded) - before) == 3
    kernels[0].destroy()
    assert len(set(jit._loaded) - before) == 2
    gpu.destroy()
    assert not set(jit._loaded) - before


def test_a_dropped_kernels_code_is_freed_and_comes_back_without_a_compile(jit, new_cpu, monkeypatch):
    gpu = new_cpu(CACHE_DIR="off")
    jit.sweep()
    before = set(jit._loaded)
    kept = gpu.kernel("lambda: 5", shape=1).build()
    for sweep in (gpu.trim, gpu.kernel("lambda: 6", shape=1).build):
        assert [list(gpu.kernel(increment)([1] * n)) for n in (5, 6)] == [[2] * 5, [2] * 6]
        loaded = set(jit._loaded) - before
        gc.collect()
        sweep()
        assert len(loaded) == 2 and len(loaded & set(jit._loaded)) == 1

    monkeypatch.setattr(jit, "object_code", None)
    assert kept()[0] == 5 and list(gpu.kernel(increment)([2] * 5)) == [3] * 5
    monkeypatch.setattr(jit, "reload", None)  # a kernel that is defined anew finds the code still loaded
    gc.collect()
    assert list(gpu.kernel(increment)([7] * 6)) == [8] * 6


@pytest.mark.slow
def test_kernels_that_are_made_and_dropped_leave_memory_flat(linux, python):
    script = """
        import gc
        gpu, sizes = gpukern.GPU("cpu", stage="llvm"), []
        for number in range(1, 1001):
            assert gpu.kernel(f"lambda: {number}.5", shape=1)()[0] == number + 0.5
            if number % 500 == 0:
                gc.collect()
                sizes.append(resident())
        assert sizes[1] - sizes[0] < 500 * 8192, sizes
    """
    python(script, GPUKERN_CACHE_DIR="off")


@pytest.mark.parametrize(("name", "lanes"), [("sse2", 4), ("avx2", 8), ("avx512", 16), ("neon", 4)])
def test_gpukern_cpu_chooses_among_the_instruction_sets_that_the_processor_has(jit, new_cpu, name, lanes):
    if name not in jit.host_processor().instruction_sets:
        with pytest.raises(KernelValueError, match=f"GPUKERN_CPU.*{name}"):
            new_cpu(CPU=name)
        return
    gpu = new_cpu(CPU=name)
    assert gpu.info.limits["lanes"] == lanes and name.upper() in gpu.info.renderer
    assert list(gpu.kernel(increment)(np.arange(37))) == list(range(1, 38))


@pytest.mark.parametrize("fences_work", [True, False])
def test_a_masked_merge_of_bits_is_right_and_keeps_to_avx512_if_fences_work(
    jit, new_cpu, monkeypatch, fences_work
):
    def merge(a, b):
        p, q = a[thread.x], b[thread.x]
        return q if p > q else (p & 1) | (q & ~1), p

    if not fences_work:
        monkeypatch.setattr(jit.ternary_logic, "with_choices_fenced", str)
    gpu, names, object_code = new_cpu(CACHE_DIR="off"), [], jit.object_code
    monkeypatch.setattr(jit, "object_code", lambda *args: names.append(args[1].name) or object_code(*args))
    a, b = np.random.default_rng(0).integers(-4000, 4000, (2, 64))
    assert (gpu.kernel(merge)(a, b)[:, 0] == np.where(a > b, b, (a & 1) | (b & ~1))).all()
    assert len(names) == 1 or not fences_work


@pytest.mark.parametrize("threads", ["0", "-1", "two", "1.5"])
def test_a_bad_number_of_threads_is_named(new_cpu, threads):
    with pytest.raises(KernelValueError, match="GPUKERN_THREADS"):
        new_cpu(THREADS=threads)


@pytest.mark.parametrize(
    ("triple", "start"),
    [("aarch64-unknown-linux-gnu", b"\x7fELF"), ("arm64-apple-darwin23.0.0", b"\xcf\xfa\xed\xfe")],
)
def test_the_launcher_compiles_for_arm(jit, triple, start):
    from llvmlite import binding

    from gpukern.backends.llvm import launcher, processor

    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    image = jit.object_code(launcher.source(is_x86=False), processor.Processor(triple, "generic", "+neon"))
    assert image.startswith(b"\x7fELF" if os.name == "nt" else start)  # there llvmlite makes nothing else
    assert b"gk_launch" in image


@pytest.mark.slow
@pytest.mark.parametrize("numba_first", [True, False])
def test_numba_works_in_the_same_process(python, numba_first):
    need("numba")
    script = f"""
        values = np.arange(10**6, dtype=np.float32)

        def theirs():
            import numba
            assert numba.njit(lambda a: (a > 5).sum(), parallel=True)(values) == 10**6 - 6

        def ours():
            with gpukern.GPU("cpu", stage="llvm") as gpu:
                assert (gpu.kernel(increment)(values) == values + 1).all()

        for run in 2 * [theirs, ours][::{1 if numba_first else -1}]:
            run()
    """
    python(script, GPUKERN_CACHE_DIR="off")
