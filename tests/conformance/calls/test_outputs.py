"""Several outputs from one call."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpukern
from gpukern import thread, vec3

DATA = np.arange(35, dtype=np.int32).reshape(5, 7)


def test_a_dict_of_mixed_types_and_widths(gpu):
    def several(a):
        value = a[thread.index]
        return {"half": value / 2, "odd": value % 2 == 1, "point": vec3(value, 0, 1), "pair": (value, -value)}

    result = gpu.kernel(several)(DATA)
    assert list(result) == ["half", "odd", "point", "pair"]
    assert_array_equal(result["half"], np.float32(DATA / 2), strict=True)
    assert_array_equal(result["odd"], DATA % 2 == 1, strict=True)
    assert_array_equal(result["point"], np.dstack([DATA, DATA * 0, DATA * 0 + 1]))
    assert_array_equal(result["pair"], np.dstack([DATA, -DATA]), strict=True)


def fibonacci(a, b):
    return {"a": b[thread.index], "b": (a[thread.index] + b[thread.index]) % 1000}


@pytest.mark.parametrize("immutable", [False, True])
def test_state_that_feeds_itself_runs_in_constant_memory(new_gpu, immutable):
    gpu = new_gpu()
    step, state = gpu.kernel(fibonacci, pipeline=True, immutable=immutable), {"a": DATA, "b": DATA}
    a = b = DATA
    for _ in range(200):
        state, (a, b) = step(**state), (b, (a + b) % 1000)
    assert_array_equal([state["a"], state["b"]], [a, b])
    assert (gpu.memory().allocations, step.stats.clones) == (4, 2 * 199)


def test_each_output_follows_the_clone_rules_on_its_own(gpu):
    step = gpu.kernel(fibonacci, pipeline=True)
    first = step(DATA, DATA)
    second = step(first["b"], DATA)
    assert step.stats.clones == 1
    assert_array_equal([first["b"], second["b"]], [2 * DATA, 3 * DATA])
    with pytest.raises(gpukern.StaleTextureError):
        first["a"].to_array()


def test_a_fault_spoils_every_output(gpu):
    result = gpu.kernel(lambda a: {"safe": 1.0, "vector": (1, a[thread.x + 1])}, pipeline=True)(DATA[0])
    for texture in result.values():
        with pytest.raises(gpukern.KernelIndexError):
            texture.to_array()


def square(value):
    return value * value


def test_a_kernel_map_gives_each_helpers_last_value(gpu):
    def twice(a):
        return square(square(a[thread.x])) + 0.5

    result = gpu.create_kernel_map({"squared": square}, twice)(DATA[0])
    assert set(result) == {"result", "squared"}
    assert_array_equal([result["squared"], result["result"]], [DATA[0] ** 4, DATA[0] ** 4 + 0.5])
    assert_array_equal(
        gpu.createKernelMap([square], "lambda a: -square(a[thread.x])")(DATA[0])["square"], DATA[0] ** 2
    )
    with pytest.raises(gpukern.ArgumentError, match="result"):
        gpu.create_kernel_map({"result": square}, twice)
