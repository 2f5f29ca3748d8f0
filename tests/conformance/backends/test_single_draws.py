"""A draw that `reruns.may_rerun` refuses is made once. No kernel is refused, so here its answer is forced."""

import signal
from collections import Counter

import numpy as np
import pytest

import gpukern
from gpukern import BackendError, KernelIndexError, thread
from gpukern.backends import reruns
from gpukern.backends.gl.draws import Draw
from tests.conftest import STAGE
from tests.injection import at_every_point


def add(a, amount):
    return a[thread.x] + amount


def pick(a, places):
    return a[places[thread.x]]


@pytest.fixture(params=[True, False], ids=["allowed", "refused"])
def allowed(request, monkeypatch):
    """Each test also shows that the second draw does happen where it is allowed."""
    monkeypatch.setattr(reruns, "may_rerun", lambda program: request.param)
    return request.param


@pytest.fixture
def own_gpu(gl_gpu, allowed):
    with gpukern.GPU("gpu", stage=STAGE) as gpu:
        yield gpu


@pytest.fixture
def draws(monkeypatch):
    """How often a draw was begun, by the `amount` that it was given."""
    counts, words = Counter(), Draw.words

    def counted(draw, scalars):
        counts.update(scalars)
        return words(draw, scalars)

    monkeypatch.setattr(Draw, "words", counted)
    return counts


@pytest.fixture
def ctrl_c():
    """A real signal, since what is under test is that signals are held back."""
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: signal.raise_signal(signal.SIGINT)
    signal.signal(signal.SIGINT, earlier)


def test_the_queue_after_ctrl_c(own_gpu, allowed, draws, ctrl_c, monkeypatch):
    kernel, a = own_gpu.kernel(add, pipeline=True, immutable=True), own_gpu.upload(np.zeros(8, np.float32))
    gpukern.dispose([kernel(a, 0.5) for _ in range(3)])  # this fills the pool: allocating would run the queue
    own_gpu.finish()
    draws.clear()
    counted = Draw.words

    def interrupted(draw, scalars):
        words = counted(draw, scalars)
        if scalars == (2.5,) and draws[2.5] == 1:
            ctrl_c()
        return words

    monkeypatch.setattr(Draw, "words", interrupted)
    results = [kernel(a, amount) for amount in (1.5, 2.5, 3.5)]
    with pytest.raises(KeyboardInterrupt):
        own_gpu.finish()
    assert [result.tolist() for result in results] == [[1.5] * 8, [2.5] * 8, [3.5] * 8]
    assert draws == {1.5: 1, 2.5: 2 if allowed else 1, 3.5: 1}


@pytest.mark.parametrize("combined", [False, True], ids=["plain", "combined"])
def test_ctrl_c_anywhere_in_a_call_and_its_read(own_gpu, allowed, draws, ctrl_c, combined, monkeypatch):
    monkeypatch.setattr("gpukern.backends.gl.signals._SIGNALS", (signal.SIGINT,))  # for fewer points
    kernel, a = own_gpu.kernel(add, pipeline=True), own_gpu.upload(np.zeros(8, np.float32))
    results, most = [], 0

    def call():
        results.append(kernel(a, 1.5))
        results[0].to_array()

    def start_afresh():
        results.clear()
        own_gpu.memory()  # which releases them, so that every run takes the same path
        draws.clear()

    action = gpukern.combine(call) if combined else call
    action()
    for _ in at_every_point(action, ctrl_c, start_afresh):
        assert all(result.tolist() == [1.5] * 8 for result in results)
        own_gpu.finish()
        most = max(most, draws[1.5])
    assert most == (2 if allowed else 1)


def test_the_profiler(own_gpu, allowed, draws):
    with gpukern.profile() as profile:
        assert own_gpu.kernel(add)([1.0], 1.5).tolist() == [2.5]
    assert draws == {1.5: 2 if allowed else 1}
    assert profile.kernels["add"].calls == 1 and profile.kernels["add"].run > 0


def test_combine_draws_a_refused_call_even_if_nothing_reads_it(own_gpu, allowed, draws):
    kernel, a = own_gpu.kernel(add), own_gpu.upload([1.0])
    gpukern.combine(lambda: kernel(a, 1.5).shape)()
    own_gpu.finish()
    put_off = allowed and own_gpu._engine.backend.optimisations.fusion
    assert draws[1.5] == (0 if put_off else 1)


def test_faults_are_reported_without_a_second_draw_or_refused(own_gpu, allowed):
    kernel = own_gpu.kernel(pick)
    if allowed or own_gpu._engine.backend.dialect.storage_buffers:
        with pytest.raises(KernelIndexError, match=r"a\[places"):
            kernel([1.0, 2.0], [0, 2])
    else:
        with pytest.raises(BackendError, match="pick can fault and must run only once.*OpenGL 4.3"):
            kernel([1.0, 2.0], [0, 1])
        assert own_gpu.memory().bytes_in_use == 0
    assert own_gpu.kernel(lambda: 1.5, shape=1)().tolist() == [1.5]  # this one cannot fault
