"""Ctrl-C, other signals, forks and the end of the process, each in a process of its own."""

import textwrap

import pytest

ENDLESS = """
    import signal, threading, time
    gpu = gpukern.GPU("cpu", stage="llvm")

    def spin(passes):
        x = 0.5
        for _ in range(passes[0]):
            for _ in range(passes[1]):
                x = 3.9 * x * (1 - x)
        return passes[0] if 0 < x < 1 else -1

    def until(passes):
        x, n = 0.5, 0
        while n < passes[0] or x > 2:
            x, n = 3.9 * x * (1 - x), n + 1
        return n

    BRIEF, FOREVER = np.int32([1, 1]), np.int32([2**31 - 9, 2**31 - 9])
    one, many = gpu.kernel(spin, shape=1), gpu.kernel(spin, shape=100_000)
    waiting = gpu.kernel(until, shape=1, loop_max_iterations=2**31 - 3)
    step = gpu.kernel(increment, overflow="wrap")
"""


@pytest.fixture
def run(linux, python):
    return lambda script: python(textwrap.dedent(ENDLESS) + textwrap.dedent(script), GPUKERN_THREADS="3")


def test_ctrl_c_ends_any_loop_at_once_and_leaves_nothing_running(run):
    run("""
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        large = np.zeros(10**6, np.int32)
        for call, warm_up in [
            (lambda: one(FOREVER), lambda: one(BRIEF)),
            (lambda: many(FOREVER), lambda: many(BRIEF)),
            (lambda: waiting(FOREVER), lambda: waiting(BRIEF)),
            (lambda: step.repeat(10**15, BRIEF), lambda: step.repeat(2, BRIEF)),
            (lambda: step.repeat(10**15, large), lambda: step.repeat(2, large)),
        ]:
            for warm_ups in (30, 0):  # so that it is first expected to be short, and then long
                for _ in range(warm_ups):
                    warm_up()
                # The clock is the process's own, so a busy machine does not count.
                start = time.process_time()
                try:
                    signal.setitimer(signal.ITIMER_REAL, 0.02)
                    call()
                    raise AssertionError("it finished")
                except KeyboardInterrupt:
                    stopped = time.process_time()
                assert stopped - start < 3 * 0.22
                time.sleep(0.05)
                assert time.process_time() - stopped < 0.02
        assert (many(BRIEF) == 1).all() and gpu.memory().bytes_in_use == 0
    """)


def test_a_handler_that_returns_runs_during_the_call_and_may_use_another_gpu(run):
    run("""
        other = gpukern.GPU("cpu", stage="llvm").kernel(increment)
        values, answers = np.arange(300_000, dtype=np.int32), []
        other(values), one(BRIEF)

        def handler(*_):
            answers.append((other(values) == values + 1).all())
            signal.setitimer(signal.ITIMER_REAL, 0.01)

        signal.signal(signal.SIGALRM, handler)
        signal.setitimer(signal.ITIMER_REAL, 0.01)
        result = one(np.int32([20_000, 10_000]))
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        assert list(result) == [20_000] and len(answers) >= 3 and all(answers)
    """)


def test_other_threads_run_during_a_call_and_the_process_can_end_in_one(run):
    run("""
        many(BRIEF)
        threading.Thread(target=many, args=[FOREVER], daemon=True).start()
        start = time.process_time()
        while time.process_time() - start < 0.2:
            time.sleep(0.01)
        values = np.arange(10**6, dtype=np.int32)  # the workers are all taken
        assert (gpukern.GPU("cpu", stage="llvm").kernel(increment)(values) == values + 1).all()
    """)


def test_a_child_forked_during_a_call_or_a_compile_has_workers_of_its_own(run):
    run("""
        values = np.arange(10**6, dtype=np.int32)
        step(values)

        def compile_for_ever():
            own = gpukern.GPU("cpu", stage="llvm")
            for number in range(10**9):
                own.kernel(f"lambda a: a[thread.x] * {number}.5")([1.0])

        threading.Thread(target=many, args=[FOREVER], daemon=True).start()
        threading.Thread(target=compile_for_ever, daemon=True).start()
        for number in range(5):
            time.sleep(0.03 * number)
            if not (child := os.fork()):
                signal.alarm(60)
                right = (step.repeat(50, values) == values + 50).all()
                right &= gpu.kernel(f"lambda: {number}.25", shape=1)()[0] == number + 0.25
                os._exit(int(not right or len(os.listdir("/proc/self/task")) < 4))
            assert os.waitpid(child, 0)[1] == 0
    """)


def test_a_child_forked_by_a_signal_handler_finishes_the_call_itself(run):
    run("""
        step(BRIEF)
        children = []
        signal.signal(signal.SIGALRM, lambda *_: children.append(os.fork()))
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        assert list(step.repeat(10**8 + 1, BRIEF)) == [10**8 + 2] * 2
        if children != [0]:
            assert os.waitpid(children[0], 0)[1] == 0
    """)


def test_small_calls_start_no_thread_and_the_affinity_limits_large_ones(linux, python):
    script = """
        import time
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        gpu = gpukern.GPU("cpu", stage="llvm")
        assert gpu.info.limits["threads"] == 1
        before = set(os.listdir("/proc/self/task"))
        assert list(gpu.kernel(increment)([1, 2])) == [2, 3]
        deadline = time.monotonic() + 30
        while set(os.listdir("/proc/self/task")) - before:  # the compiler's ends by itself
            assert time.monotonic() < deadline
    """
    python(script, GPUKERN_THREADS="")


def test_a_kernel_can_be_compiled_while_the_process_exits(python):
    script = """
        import atexit
        gpu = gpukern.GPU("cpu", stage="llvm")
        atexit.register(lambda: print(gpu.kernel(increment)(np.zeros(10**6, int)).sum()))
    """
    assert python(script).stdout.strip() == "1000000"


def test_ctrl_c_does_not_wait_for_a_compile(linux, python):
    script = """
        import signal, threading
        from gpukern.backends.llvm import jit

        gpu, go_on, object_code = gpukern.GPU("cpu", stage="llvm"), threading.Event(), jit.object_code

        def held_up(*args):
            os.kill(os.getpid(), signal.SIGINT)
            assert go_on.wait(60)
            return object_code(*args)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        k, jit.object_code = gpu.kernel(increment), held_up
        try:
            k([1])
            raise AssertionError("it finished")
        except KeyboardInterrupt:
            jit.object_code = object_code
            go_on.set()
        assert list(k([1])) == [2]
        jit.sweep()
        assert len(jit._loaded) == 2  # with the launcher
    """
    python(script, GPUKERN_CACHE_DIR="off")


def test_cancelling_a_task_stops_its_call_and_no_other(run):
    run("""
        import asyncio

        async def main():
            for kernel in (one, many, waiting):
                await kernel.call_async(BRIEF)
                endless = asyncio.create_task(kernel.call_async(FOREVER))
                await asyncio.sleep(0.05)
                behind = asyncio.create_task(one.call_async(np.int32([1000, 1000])))
                await asyncio.sleep(0.01)
                assert endless.cancel() and (await behind)[0] == 1000
            assert gpu.memory().bytes_in_use == 0
            signal.setitimer(signal.ITIMER_REAL, 0.05)
            await many.call_async(FOREVER)

        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
        signal.signal(signal.SIGALRM, lambda *_: signal.raise_signal(signal.SIGINT))
        try:
            asyncio.run(main())  # it waits for its threads
            raise AssertionError("it finished")
        except KeyboardInterrupt:
            assert (many(BRIEF) == 1).all()
    """)


def test_a_kernel_that_writes_is_stopped_and_undone_or_else_runs_once(run):
    run("""
        def own(out, passes):
            out[thread.x] += 1
            out[thread.x] += spin(passes)

        def shared(out, passes):
            out[0] += 1
            out[1] += spin(passes)

        signal.signal(signal.SIGALRM, signal.default_int_handler)
        for function, expected in (own, [20_001] * 2), (shared, [2, 40_000]):
            kernel, out = gpu.kernel(function, shape=2), np.zeros(2, np.int32)
            for _ in range(30):  # so that it is expected to be short
                kernel(out, BRIEF)
            out[:], start = 0, time.process_time()
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.02)
                kernel(out, FOREVER)
                raise AssertionError("it finished")
            except KeyboardInterrupt:
                assert time.process_time() - start < 3 * 0.22 and not out.any()
            for _ in range(30):
                kernel(out.copy(), BRIEF)
            kernel(out, np.int32([20_000, 2000]))  # it outlasts the deputy's tick
            assert out.tolist() == expected
    """)
