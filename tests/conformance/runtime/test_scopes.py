"""`scope`, `keep`, `tidy`, `dispose` and `assert_no_leaks`."""

import asyncio
import contextvars
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest

import gpukern
from gpukern import ArgumentError, DeletedTextureError, thread
from gpukern.testing import assert_no_leaks
from tests.gl_objects import gl_objects

PATIENCE = 60


def increment(v):
    return v[thread.x] + 1


@dataclass
class State:
    field: object


def test_a_step_that_raises_leaks_nothing_while_its_traceback_is_kept(new_gpu):
    gpu = new_gpu(pool_limit=0)
    k = gpu.kernel(increment, pipeline=True, immutable=True)
    k([0.0]).to_array()
    objects = gl_objects(gpu)

    def step():
        first = k([0.0])
        second = k(first)
        raise KeyError(first, second, second.clone())

    with pytest.raises(KeyError) as kept, gpukern.scope():
        step()
    assert (gpu.memory().textures, gpu.memory().bytes_in_use) == (0, 0)
    assert gl_objects(gpu) == objects
    with pytest.raises(DeletedTextureError, match=r"(?s)end of the scope at .*test_scopes.py.*keep"):
        kept.value.args[0].to_array()


def test_a_scope_leaves_older_textures_alone(gpu):
    older = gpu.upload([1.0])
    with gpukern.scope():
        twin = older.clone()
    assert twin.deleted and list(older) == [1]


def test_a_kept_texture_outlives_every_enclosing_scope(gpu):
    with gpukern.scope(), gpukern.scope():
        with gpukern.scope() as inner:
            value = {"a": [(gpu.upload([1.0]),)], "b": State(gpu.upload([2.0]))}
            assert inner.keep(value) is value
            other = gpu.upload([3.0])
        assert other.deleted
    assert (list(value["a"][0][0]), list(value["b"].field)) == ([1], [2])


def test_tidy_hands_its_result_to_the_enclosing_scope(gpu):
    made = []

    @gpukern.tidy
    def work(given):
        """Its docstring."""
        made.append(gpu.upload([1.0]))
        return State([gpu.upload([2.0]), given])

    given = gpu.upload([3.0])
    with gpukern.scope():
        result = work(given).field[0]
        assert made[0].deleted and list(result) == [2]
    assert result.deleted and not given.deleted
    assert list(work(given).field[0]) == [2]
    assert (work.__name__, work.__doc__) == ("work", "Its docstring.")


def test_tidy_refuses_what_it_could_not_tidy():
    def generator():
        yield

    for function in (generator, 3):
        with pytest.raises(ArgumentError):
            gpukern.tidy(function)


def test_dispose_looks_into_everything_even_a_cycle(gpu):
    textures = [gpu.upload([0.0]) for _ in range(4)]
    value = [textures[0], (textures[1], "text"), {"key": textures[2]}, State(textures[3]), State]
    value.append(value)
    gpukern.dispose(value)
    assert [texture.deleted for texture in textures] == [True] * 4


def test_interleaved_tasks_never_free_each_others_textures(gpu):
    k, temporaries = gpu.kernel(increment, pipeline=True, immutable=True), []

    @gpukern.tidy
    async def count(start, steps):
        t = gpu.upload([start])
        for _ in range(steps):
            temporaries.append(t)
            await asyncio.sleep(0)
            t = k(t)
        return t

    async def main():
        return await asyncio.gather(count(0.0, 2), count(10.0, 6), count(20.0, 4))

    assert [list(t) for t in asyncio.run(main())] == [[2], [16], [24]]
    assert [t.deleted for t in temporaries] == [True] * 12


def test_a_task_started_inside_another_tasks_scope_is_not_in_it(gpu):
    async def child():
        t = gpu.upload([1.0])
        await asyncio.sleep(0)
        return list(t)

    async def main():
        with gpukern.scope():
            task = asyncio.create_task(child())
            await asyncio.sleep(0)
        return await task

    assert asyncio.run(main()) == [1]


def test_a_scope_around_an_event_loop_has_what_its_tasks_make(gpu):
    async def main():
        return gpu.upload([1.0])

    with gpukern.scope():
        t = asyncio.run(main())
        assert list(t) == [1]
    assert t.deleted


def test_threads_never_free_each_others_textures(gpu):
    made, closed = threading.Event(), threading.Event()

    def other():
        unscoped = gpu.upload([1.0])
        with gpukern.scope():
            scoped = gpu.upload([2.0])
            made.set()
            assert closed.wait(PATIENCE)
            return [*unscoped, *scoped], scoped

    with ThreadPoolExecutor(1) as pool:
        with gpukern.scope():
            future = pool.submit(contextvars.copy_context().run, other)  # as asyncio.to_thread does
            assert made.wait(PATIENCE)
            mine = gpu.upload([3.0])
        closed.set()
        values, scoped = future.result(PATIENCE)
    assert values == [1, 2] and scoped.deleted and mine.deleted


def test_a_generators_scope_may_close_out_of_turn(gpu):
    def frames():
        with gpukern.scope():
            yield gpu.upload([1.0])

    with gpukern.scope():
        with gpukern.scope():
            generator = frames()
            frame = next(generator)
        generator.close()
        later = gpu.upload([2.0])
    assert frame.deleted and later.deleted


def test_the_leak_check_says_where_each_survivor_was_made(gpu):
    with pytest.raises(AssertionError) as failure, assert_no_leaks():
        survivors = [gpu.upload([1.0, 2.0]) for _ in range(2)]
        survivors.append(gpu.kernel(increment, pipeline=True)([1]))
    line = test_the_leak_check_says_where_each_survivor_was_made.__code__.co_firstlineno + 2
    assert str(failure.value).splitlines() == [
        "3 texture(s) outlived the block:",
        f"  2 x (2,) float32 texture, made at {__file__}:{line}",
        f"  1 x (1,) int32 texture, made at {__file__}:{line + 1}",
    ]


def test_the_leak_check_passes_what_is_older_deleted_garbage_or_elsewhere(gpu):
    older = gpu.upload([1.0])
    with gpukern.GPU("cpu") as other, assert_no_leaks(gpu):
        deleted, elsewhere = older.clone(), other.upload([1.0])
        deleted.delete()
        cycle = [gpu.upload([1.0])]
        cycle.append(cycle)
        del cycle
        assert not elsewhere.deleted
