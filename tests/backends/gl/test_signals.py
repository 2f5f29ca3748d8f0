"""A signal handler that raises while moderngl links a program. Untreated, that crashes the process."""

import signal
import threading

import pytest

from gpukern.backends.gl.signals import signals_deferred
from tests.injection import at_every_point

pytestmark = pytest.mark.lengthy

LINKING = """
    import signal
    import _moderngl
    from tests.gl_objects import gl_objects

    class Timeout(Exception):
        pass

    def time_out(*_):
        raise Timeout

    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, time_out)
    handlers = [signal.getsignal(number) for number in signal.valid_signals()]
    make_uniform, plan = _moderngl.make_uniform, []

    def signalled(*args):  # moderngl calls this from C, in the middle of linking
        if plan and (number := plan.pop()):
            signal.raise_signal(number)
        return make_uniform(*args)

    _moderngl.make_uniform = signalled

    def summed(a):
        total = 0
        for i in range(a[0]):
            total += a[i]
        return total

    def work(gpu):
        assert list(gpu.kernel(increment)([1])) == [2]
        assert list(gpu.kernel(summed, shape=1)([2, 5])) == [7] and gpu.info.mode == "gpu"
        assert list(gpukern.bincount(gpu.upload(np.arange(3000)))) == [1] * 3000
        gpu.upload(np.zeros(2**23, np.float32)).delete()
        gpu.trim()

    with gpukern.GPU("gpu", stage=STAGE) as gpu:
        plan[:] = [0] * 1000
        work(gpu)
        callbacks, objects = 1000 - len(plan), gl_objects(gpu)
    assert callbacks > 10
    for when in range(0, callbacks, STRIDE):
        number, expected = [(signal.SIGINT, KeyboardInterrupt), (signal.SIGTERM, Timeout)][when % 2]
        with gpukern.GPU("gpu", stage=STAGE) as gpu:
            plan[:] = [number] + [0] * when
            try:
                work(gpu)
            except expected:
                pass
            else:
                raise AssertionError("the signal was lost")
            work(gpu)
            assert gl_objects(gpu) == objects, (when, gl_objects(gpu), objects)
    assert handlers == [signal.getsignal(number) for number in signal.valid_signals()]
"""


@pytest.mark.parametrize("stride", [7, pytest.param(1, marks=pytest.mark.slow)])
@pytest.mark.parametrize("stage", ["auto", "compute"])
def test_a_signal_during_any_link_is_delivered_afterwards_and_leaks_nothing(gl_gpu, python, stage, stride):
    if stage == "compute" and gl_gpu._engine.backend.dialect.version < 430:
        pytest.skip("compute shaders need OpenGL 4.3")
    python(LINKING.replace("STAGE", repr(stage)).replace("STRIDE", str(stride)))


@pytest.fixture
def heard():
    """The signals whose handlers have run. That of SIGINT raises."""
    numbers = []

    def handle(number, frame):
        numbers.append(number)
        if number == signal.SIGINT:
            raise KeyboardInterrupt

    earlier = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    yield numbers
    for number, handler in earlier.items():
        signal.signal(number, handler)


def test_every_signal_is_delivered_in_order_when_the_outermost_block_ends_even_by_an_error(heard):
    with pytest.raises(KeyboardInterrupt), signals_deferred():
        with signals_deferred():
            signal.raise_signal(signal.SIGINT)
        signal.raise_signal(signal.SIGTERM)
        early = list(heard)
        raise ValueError
    assert (early, heard) == ([], [signal.SIGINT, signal.SIGTERM])


def test_a_signal_at_any_point_of_deferring_is_heard_once_and_leaves_the_handlers_as_they_were(heard):
    handler = signal.getsignal(signal.SIGINT)

    def block():
        with signals_deferred():
            pass

    for _ in at_every_point(block, lambda: signal.raise_signal(signal.SIGINT), before=heard.clear):
        assert heard == [signal.SIGINT]
        assert signal.getsignal(signal.SIGINT) is signal.getsignal(signal.SIGTERM) is handler


def test_another_thread_defers_nothing(heard):
    inside, done = threading.Event(), threading.Event()

    def block():
        with signals_deferred():
            inside.set()
            done.wait(60)

    worker = threading.Thread(target=block)
    worker.start()
    assert inside.wait(60)
    signal.raise_signal(signal.SIGTERM)
    early = list(heard)
    done.set()
    worker.join()
    assert early == [signal.SIGTERM]


def test_a_hook_that_c_code_put_on_a_signal_survives(gl_gpu, linux, python):
    script = """
        import faulthandler, signal

        signal.signal(signal.SIGTERM, lambda *_: print("handled"))
        faulthandler.register(signal.SIGTERM, chain=True)
        gpukern.GPU("gpu").kernel(increment)([1])
        signal.raise_signal(signal.SIGTERM)
    """
    done = python(script)
    assert done.stdout == "handled\n" and "most recent call first" in done.stderr
