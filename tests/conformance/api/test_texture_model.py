"""Random sequences of calls, clones, deletions, scopes and setters, against a model in plain NumPy."""

from dataclasses import dataclass, field

import numpy as np
import pytest
from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from numpy.testing import assert_array_equal

import gpukern
from gpukern import DeletedTextureError, StaleTextureError, thread
from tests.gl_objects import assert_driver_agrees

POOL_LIMIT = 64
LENGTHS = st.sampled_from([4, 4, 4, 8])  # whole texels, so that no bytes are padding
KERNELS = st.integers(0, 1)
HANDLES = st.integers(0, 5)  # counted back from the newest


def blend(a, b, salt):
    return (a[(thread.x + 1) % len(a)] + 2 * b[thread.x % len(b)] + salt) % 97


@dataclass(eq=False)
class Storage:
    values: np.ndarray


@dataclass(eq=False)
class Handle:
    texture: object
    storage: Storage | None
    scope: object
    protected: bool = False
    error: type | None = None

    def end(self, error):
        if self.storage is not None:
            self.storage, self.error = None, error


@dataclass
class Settings:
    length: int = 4
    pipeline: bool = True
    immutable: bool = False
    previous: Storage | None = field(default=None)


class Model(RuleBasedStateMachine):
    def __init__(self, gpu):
        super().__init__()
        self.gpu = gpu
        self.kernels = [gpu.kernel(blend, output=[4], pipeline=True) for _ in range(2)]
        self.settings = [Settings(), Settings()]
        self.handles, self.scopes = [], []
        self.clones = gpu.memory().clones

    def holders(self, storage):
        return [handle for handle in self.handles if storage is not None and handle.storage is storage]

    def add(self, texture, storage, protected=False):
        self.handles.append(Handle(texture, storage, self.scopes[-1] if self.scopes else None, protected))

    def pick(self, age):
        return self.handles[-1 - age % len(self.handles)]

    @rule(length=LENGTHS, first=st.integers(0, 9))
    def upload(self, length, first):
        values = np.arange(first, first + length, dtype=np.int32)
        self.add(self.gpu.upload(values), Storage(values))

    @rule(number=KERNELS, ages=st.tuples(st.none() | HANDLES, st.none() | HANDLES), salt=st.integers(0, 7))
    def call(self, number, ages, salt):
        kernel, model, host = self.kernels[number], self.settings[number], np.int32([3, 1, 4, 1])
        given = [self.pick(age) if age is not None and self.handles else None for age in ages]
        arguments = [handle.texture if handle else host for handle in given]
        if errors := [handle.error for handle in given if handle and handle.error]:
            with pytest.raises(errors[0]):
                kernel(*arguments, salt)
            return
        a, b = (handle.storage.values if handle else host for handle in given)
        expected = (np.resize(np.roll(a, -1), model.length) + 2 * np.resize(b, model.length) + salt) % 97
        result = kernel(*arguments, salt)
        if not model.pipeline:
            assert_array_equal(result, expected, strict=True)
            return
        holders = self.holders(model.previous)
        if holders and len(model.previous.values) == model.length:
            if model.immutable or any(handle.protected or handle in given for handle in holders):
                self.clones += 1
            else:
                (only,) = holders
                only.end(StaleTextureError)
        model.previous = Storage(expected)
        self.add(result, model.previous)

    @rule(number=KERNELS, ages=st.tuples(st.just(0), st.none() | HANDLES) | st.just((None, None)))
    def call_again(self, number, ages):
        """Calls are what the rules are about, so they come up more often than the rest."""
        self.call(number, ages, 1)
        self.call(number, ages, 2)

    @precondition(lambda self: self.handles)
    @rule(age=HANDLES, action=st.sampled_from(["clone", "clear"]))
    def clone_or_clear(self, age, action):
        handle = self.pick(age)
        if handle.error:
            with pytest.raises(handle.error):
                getattr(handle.texture, action)()
        elif action == "clone":
            self.add(handle.texture.clone(), handle.storage, protected=True)
        else:
            handle.texture.clear()
            if len(self.holders(handle.storage)) > 1:
                handle.storage = Storage(handle.storage.values)
            handle.storage.values, handle.protected = np.zeros_like(handle.storage.values), True

    @precondition(lambda self: self.handles)
    @rule(age=HANDLES, action=st.sampled_from(["delete", "drop", "keep"]))
    def let_go_or_keep(self, age, action):
        handle = self.pick(age)
        if action == "delete":
            handle.texture.delete()
            handle.end(DeletedTextureError)
        elif action == "drop":
            handle.texture = None
            self.handles.remove(handle)
        else:
            gpukern.keep(handle.texture)
            handle.scope, handle.protected = None, True

    @rule(enter=st.booleans())
    def enter_or_leave_a_scope(self, enter):
        if enter:
            self.scopes.append(gpukern.scope().__enter__())
        elif self.scopes:
            scope = self.scopes.pop()
            scope.__exit__(None, None, None)
            for handle in self.handles:
                if handle.scope is scope:
                    handle.end(DeletedTextureError)

    @rule(
        number=KERNELS, length=LENGTHS, pipeline=st.sampled_from([True, True, False]), immutable=st.booleans()
    )
    def configure(self, number, length, pipeline, immutable):
        self.kernels[number].set_output([length]).set_pipeline(pipeline).set_immutable(immutable)
        self.settings[number] = Settings(length, pipeline, immutable, self.settings[number].previous)

    @rule()
    def read_everything(self):
        """A rule, not an invariant: reading after each step would never let draws queue up."""
        for handle in self.handles:
            if handle.error:
                with pytest.raises(handle.error):
                    handle.texture.to_array()
            else:
                assert_array_equal(handle.texture.to_array(), handle.storage.values, strict=True)

    @invariant()
    def the_counts_agree(self):
        memory, live = self.gpu.memory(), [handle for handle in self.handles if handle.storage]
        assert (memory.textures, memory.clones) == (len(live), self.clones)
        assert memory.bytes_in_use == sum(s.values.nbytes for s in {handle.storage for handle in live})
        assert memory.bytes_pooled <= POOL_LIMIT
        for handle in self.handles:
            assert handle.texture.ref_count == len(self.holders(handle.storage))
            assert handle.texture.deleted == (handle.storage is None)

    def teardown(self):
        try:
            self.read_everything()
        finally:
            while self.scopes:
                self.enter_or_leave_a_scope(False)
            gpukern.dispose([handle.texture for handle in self.handles])


def test_textures_follow_the_model(new_gpu):
    gpu = new_gpu(pool_limit=POOL_LIMIT)
    limits = settings(
        max_examples=15 if gpu.mode == "dev" else 40,
        stateful_step_count=40,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(20240611)(lambda: Model(gpu)), settings=limits)
    assert gpu.memory().bytes_in_use == 0
    assert_driver_agrees(gpu)
