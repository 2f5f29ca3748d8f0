"""What is read must be what the draws before it wrote, however far behind the driver's threads are."""

import numpy as np

from gpukern import thread


def add(a, number):
    return a[thread.y][thread.x] + number


def test_a_texture_that_was_read_and_then_drawn_on_is_awaited(gl_gpu):
    """llvmpipe looks only at the first of its pending scenes that has the texture, which here only reads."""
    zeros = gl_gpu.upload(np.zeros((256, 512), np.float32))
    before, draw, after = (gl_gpu.kernel(add, pipeline=True) for _ in range(3))
    drawn = draw(zeros, 0.0)
    for number in np.arange(1.0, 30.0):
        before(drawn, number)
        drawn = draw(zeros, number)
        after(zeros, number)
        assert (drawn.to_array() == number).all()
