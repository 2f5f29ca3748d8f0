"""Random programs of operations, views and assignments, which must give the same on xp as on NumPy.

The numbers are small integers, so every type and every driver gives them exactly.
"""

import random
import warnings

import numpy as np

from gpukern import xp

DTYPES = ["float32", "int32", "float32", "int32", "int16", "uint8", "complex64"]


def _slice(rng, length):
    if rng.random() < 0.3:
        return rng.choice([":", "::-1"])
    start, stop = (rng.choice(["", rng.randint(-length - 1, length + 1)]) for _ in range(2))
    return f"{start}:{stop}:{rng.choice([1, 1, 1, 2, -1, -2, 3])}"


def _basic_items(rng, shape):
    return [str(rng.randrange(-n, n)) if n and rng.random() < 0.25 else _slice(rng, n) for n in shape]


def _finished(rng, items):
    if items and rng.random() < 0.3:
        start = rng.randrange(len(items))
        items[start : start + rng.randint(0, 2)] = ["..."]
    elif rng.random() < 0.3:
        items = items[: rng.randint(0, len(items))]
    if rng.random() < 0.2:
        items.insert(rng.randint(0, len(items)), "None")
    return ", ".join(items) or rng.choice(["...", "()"])


def _basic_key(rng, shape):
    return _finished(rng, _basic_items(rng, shape))


def _advanced_key(rng, shape):
    items, numbers = _basic_items(rng, shape), np.random.default_rng(rng.getrandbits(32))
    somewhere = rng.choice(["put({})", "put({})", "{}"])
    if not shape or rng.random() < 0.05:
        items.insert(rng.randint(0, len(items)), somewhere.format(rng.random() < 0.8))
    elif rng.random() < 0.4:
        start = rng.choice([0, rng.randrange(len(shape))])
        stop = rng.randint(start + 1, len(shape))
        items[start:stop] = [somewhere.format((numbers.random(shape[start:stop]) < 0.6).tolist())]
    else:
        count = rng.randint(1, 3)
        for axis in rng.sample(range(len(shape)), rng.randint(1, min(len(shape), 2))):
            own, length = rng.choice([(count,), (count,), (2, 1), ()]), max(shape[axis], 1)
            items[axis] = somewhere.format(numbers.integers(-length, length, own).tolist())
    return _finished(rng, items)


def _factors(rng, size):
    shape = []
    for _ in range(rng.randint(0, 2)):
        shape.append(rng.choice([n for n in range(1, size + 1) if size % n == 0] or [1]))
        size //= shape[-1]
    return (*shape, size)


def _line(rng, arrays):
    a, b, new = rng.choice(list(arrays)), rng.choice(list(arrays)), f"a{rng.randrange(6)}"
    shape, k = arrays[a].shape, rng.randint(1, 3)
    axis, sign = rng.randrange(len(shape) or 1), rng.choice("+-")
    basic, advanced = _basic_key(rng, shape), _advanced_key(rng, shape)
    value = rng.choice([k, b, f"{b}[{_basic_key(rng, arrays[b].shape)}]", f"{a}[{_basic_key(rng, shape)}]"])
    mask, mode = f"{a}.real % 3 < {k}", rng.choice(["constant", "edge", "wrap", "reflect", "symmetric"])
    # NumPy lays a result out as its operands are, and ours is in C order, so a copy makes them alike.
    results = [
        f"{a} {sign} {value}",
        f"{a}[{advanced}]",
        f"{a}[{mask}] * 2",
        f"np.where({mask}, {a}, {value})",
        f"np.roll({a}, {rng.randint(-7, 7)}, {rng.choice([axis, None])})",
        f"np.pad({a}, ({rng.randint(0, 2)}, {k}), {mode!r})",
        f"np.concatenate([{a}, {value}, {a}], {axis})",
        f"np.stack([{a}, {a}[::-1]], {axis})",
        f"np.tile({a}, {k})",
        f"np.repeat({a}, {k}, {axis})",
        f"{a}.max({axis}, keepdims={k == 1})",
        f"np.triu({a}, {k - 2})",
    ]
    views = [
        f"{a}[{basic}]",
        f"{a}[{basic}]",
        f"{a}.transpose({rng.sample(range(len(shape)), len(shape))})",
        f"{a}.reshape({_factors(rng, arrays[a].size)})",
        f"{a}.{rng.choice(['ravel()', 'real', 'imag', 'diagonal()', 'squeeze()'])}",
        f"np.broadcast_to({a}, {(2, *shape)})",
    ]
    assignments = [
        f"{a}[{basic}] = {value}",
        f"{a}[{basic}] {sign}= {value}",
        f"{a} {sign}= {value}",
        f"{a}[{advanced}] = {rng.choice([k, f'{a}[{advanced}][::-1] + 1'])}",
        f"{a}[{advanced}] {sign}= {k}",
        f"{a}[{mask}] = 7 - {a}[{mask}]",
        f"{a}[1:] += {a}[:-1]",
        f"np.add.at({a}, np.s_[{advanced}], {a}.dtype.type({k}))",
    ]
    made = [f"{new} = ({rng.choice(results)}).copy()", f"{new} = {rng.choice(views)}"]
    return rng.choice([*made, *made, *rng.sample(assignments, 3)])


def _names(module, put):
    return {"np": module, "numpy": np, "put": put}


def _arrays(names):
    return {name: value for name, value in names.items() if name[0] == "a"}


def _run(lines):
    names = _names(np, np.array)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for line in lines:
            exec(line, names)
    return _arrays(names)


def generate(seed, length=12, longest=6):
    """Its lines, and the arrays that NumPy has at its end."""
    rng, lines = random.Random(seed), []
    dtype = rng.choice(DTYPES)
    for n in range(2):
        shape = tuple(rng.randint(2, longest) for _ in range(rng.randint(1, 3)))
        lines.append(f"a{n} = put(numpy.arange({np.prod(shape)}).reshape({shape}) % {11 + n}, {dtype!r})")
    arrays = _run(lines)
    while len(lines) < length:
        line = _line(rng, arrays)
        if "add.at" in line and not arrays[line[10:12]].flags.writeable:  # which NumPy does not check
            continue
        try:
            after = _run([*lines, line])
        except (IndexError, ValueError, TypeError, Warning):
            continue
        sizes = [
            (0 < each.size or rng.random() < 0.2) and each.size <= longest**3 * 4 for each in after.values()
        ]
        if all(sizes) and all(each.dtype == dtype or dtype == "complex64" for each in after.values()):
            if all(
                each.ndim <= 5 and each.itemsize <= np.dtype(dtype).itemsize and each.dtype != float
                for each in after.values()
            ):
                lines, arrays = [*lines, line], after
    return lines, arrays


def check(gpu, seed, **sizes):
    lines, expected = generate(seed, **sizes)
    names = _names(xp, lambda values, dtype=None: xp.asarray(values, dtype, device=gpu))
    program = "\n".join([f"# seed {seed}", *lines])
    try:
        for number, line in enumerate(lines):
            exec(line, names)
            if seed % 3 == 0 and number == len(lines) // 2:
                gpu.finish()
        results = {name: np.asarray(array) for name, array in _arrays(names).items()}
    except Exception as error:
        raise AssertionError(f"{program}\nfailed at: {line}") from error
    for name, result in results.items():
        np.testing.assert_array_equal(result, expected[name], f"{name} of\n{program}", strict=True)
