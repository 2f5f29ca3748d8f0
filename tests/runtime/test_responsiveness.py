"""An event loop keeps running while the device works."""

import asyncio
import random
import threading

import numpy as np
import pytest

import gpukern
from gpukern import thread


def orbit(start):
    value = start[thread.y][thread.x]
    for _ in range(1500):
        value = (value * 5 + 1) & 1023
    return value


async def turns_during(awaitable):
    """A turn that is held up by the GIL counts once, however long that lasts."""
    task, turns = asyncio.ensure_future(awaitable), 0
    while not task.done():
        await asyncio.sleep(0.001)
        turns += 1
    return turns, task.result()


@pytest.mark.parametrize("pipeline", [False, True])
def test_the_loop_turns_while_a_software_driver_draws(gl_gpu, pipeline):
    start = np.ones((768, 768), np.int32)
    expected = 1
    for _ in range(1500):
        expected = (expected * 5 + 1) & 1023
    kernel = gl_gpu.kernel(orbit, pipeline=pipeline)
    np.asarray(kernel(start[:8, :64]))  # so that the turns counted are not those of compiling

    async def main():
        return await turns_during(kernel(start).to_array_async() if pipeline else kernel.call_async(start))

    turns, result = asyncio.run(main())
    assert (result == expected).all()
    assert turns > 20 or not gl_gpu.info.software  # hardware is done before the loop has turned


def test_the_loop_turns_while_a_software_driver_compiles_in_the_first_draw(gl_gpu):
    unique = random.randrange(2, 2**20)  # so that no cache of the driver's has it
    terms = " + ".join(f"math.sin(a[thread.x] * {unique + n})" for n in range(12))
    kernel = gl_gpu.kernel(f"lambda a: {terms}").build(np.zeros(4, np.float32))
    turns, result = asyncio.run(turns_during(kernel.call_async(np.zeros(4, np.float32))))
    assert (result == 0).all()
    assert turns > 20 or "llvmpipe" not in gl_gpu.info.renderer


def test_the_default_gpu_starts_off_the_loop(new_gpu, monkeypatch):
    threads = []
    monkeypatch.setattr(gpukern.api.default, "_default", None)
    monkeypatch.setattr(
        gpukern.api.default,
        "_from_environment",
        lambda: threads.append(threading.current_thread()) or new_gpu(),
    )
    assert asyncio.run(gpukern.kernel(lambda: 7, shape=1).call_async())[0] == 7
    assert len(threads) == 1 and threads[0] is not threading.current_thread()
