"""The standard workloads in Taichi, on its CPU back end."""

import taichi as ti

ti.init(arch=ti.cpu, log_level=ti.ERROR)
Field = ti.template()


@ti.kernel
def add_one(a: Field, out: Field):
    for i in ti.grouped(a):
        out[i] = a[i] + 1


@ti.kernel
def axpb(a: Field, out: Field):
    for y, x in a:
        out[y, x] = a[y, x] * 0.5 + 1


@ti.kernel
def wave(a: Field, out: Field):
    for y, x in a:
        v = a[y, x]
        out[y, x] = ti.exp(-v * v) * ti.sin(3 * v) + ti.log(1 + v) * ti.cos(v)


@ti.kernel
def heat(u: Field, out: Field):
    for y, x in u:
        row = u[y, x] + u[y, ti.min(x + 1, 1023)] + u[y, ti.max(x - 1, 0)]
        out[y, x] = 0.2 * (row + u[ti.min(y + 1, 1023), x] + u[ti.max(y - 1, 0), x])


@ti.kernel
def matmul(a: Field, b: Field, out: Field):
    for y, x in out:
        total = 0.0
        for k in range(512):
            total += a[y, k] * b[k, x]
        out[y, x] = total


@ti.kernel
def mandelbrot(like: Field, out: Field):
    for y, x in out:
        cx, cy = x * 3 / 1024 - 2, y * 3 / 1024 - 1.5
        u, v, n = 0.0, 0.0, 0
        while n < 256 and u * u + v * v < 4:
            u, v = u * u - v * v + cx, 2 * u * v + cy
            n += 1
        out[y, x] = n


@ti.kernel
def nbody(bodies: Field, out: Field):
    for i in range(4096):
        pull = ti.Vector([0.0, 0.0, 0.0])
        for k in range(4096):
            d = ti.Vector([bodies[k, c] - bodies[i, c] for c in ti.static(range(3))])
            r = ti.rsqrt(d.dot(d) + 0.01)
            pull += d * (r * r * r)
        for c in ti.static(range(3)):
            out[i, c] = pull[c]


STEPS = {"chain": add_one, "pingpong": add_one} | {
    f.__name__: f for f in (axpb, wave, heat, matmul, mandelbrot, nbody)
}


def prepare(name, work, inputs):
    fields = [ti.field(ti.f32, array.shape) for array in inputs]
    for field, array in zip(fields, inputs, strict=True):
        field.from_numpy(array)
    step, buffers = STEPS[name], [ti.field(ti.f32, inputs[0].shape) for _ in range(2)]

    def run():
        source = fields[0]
        for number in range(work.steps):
            step(source, *fields[1:], buffers[number & 1])
            source = buffers[number & 1]
        return source.to_numpy()

    return run
