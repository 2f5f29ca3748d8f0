"""Random programs of operations, views and assignments, which must give the same on xp as on NumPy.

The numbers are small integers, so every type and every driver gives them exactly. For a longer campaign, run
`python -m tests.generated_array_programs FIRST COUNT` with the GPUKERN_ variables of the mode to try.
"""

import argparse
import random
import traceback
import warnings
from contextlib import suppress
from functools import partial

import numpy as np

import gpukern
from gpukern import xp

DTYPES = ["float32", "int32", "float32", "int32", "int16", "uint8", "complex64", "int64", "float64", "bool"]
LARGE = 2**14  # elements, past which an array is assigned in place and is not kept on the host
VARIETIES = [{}, {"length": 30}, {"longest": 20}, {"large": True}, {"loops": True}]
VARIETIES += [{"loops": True, "longest": 20}, {"loops": True, "large": True}]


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
        mask = f"numpy.random.default_rng({rng.randrange(99)}).random({shape[start:stop]}) < 0.6"
        items[start:stop] = [somewhere.format(mask)]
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
    element, other = (tuple(rng.randrange(n or 1) for n in shape) for _ in range(2))
    value = rng.choice([k, b, f"{b}[{_basic_key(rng, arrays[b].shape)}]", f"{a}[{_basic_key(rng, shape)}]"])
    with suppress(IndexError, ValueError):
        if np.broadcast(arrays[a], eval(str(value), dict(arrays))).size > 8 * LARGE:
            value = k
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
        f"np.triu({a}{'[:20]' * (len(shape) == 1)}, {k - 2})",
        f"{a}.sum({rng.choice([axis, None])}, {a}.dtype, keepdims={k == 1})",
        f"{a} - {a}.min({axis}, keepdims=True)",
        f"({a}[..., None] - {b}.ravel()[:{k + 2}]).sum({axis}, {a}.dtype)",
        f"{a}.cumsum({axis}, {a}.dtype)",
        f"np.sort({a}, {axis})",
        f"np.take_along_axis({a}, np.argsort({a}.real % 3, {axis}, 'stable'), {axis})",
        f"{a}.argmax({axis}).astype({a}.dtype)",
        f"np.unique({a})",
        f"np.{rng.choice(['zeros', 'ones'])}_like({a})",
        f"{a} + count({a}.size).reshape({a}.shape).astype({a}.dtype) % 3",
        f"{a} * {b}.ravel()[{k - 2}]",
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
        f"{a}[{element}] = {rng.choice([k, f'{a}[{other}] + 1', f'{b}.max()'])}",
        f"{a}[{element}], {a}[{other}] = {a}[{other}], {a}[{element}]",
        f"{a}[...] = {a}[::-1]",
        f"np.maximum({a}, {value}, out={a}, where={mask})",
        f"for k in range({rng.choice([3, 7, 40])}): {a}[k % len({a})] = {a}[-1] % 5 + k % 3",
    ]
    reads = [f"seen.append({a}[{element}].item())", f"seen.append(numpy.array({a}[{basic}]))"]
    made = [f"{new} = ({rng.choice(results)}).copy()", f"{new} = {rng.choice(views)}"]
    return rng.choice([*made, *made, *made, *rng.sample(assignments, 5), rng.choice(reads)])


def _names(module, **device):
    put, count = partial(module.array, **device), partial(module.arange, **device)
    return {"np": module, "numpy": np, "put": put, "count": count, "seen": []}


def _arrays(names):
    return {name: value for name, value in names.items() if name[0] == "a"}


def _run(lines):
    names = _names(np)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for line in lines:
            exec(line, names)
    return names


def _first_shape(rng, longest, large):
    if large:
        before = [rng.choice([2, 3, 5, 19, 130]) for _ in range(rng.randint(0, 1))]
        shape = [*before, *rng.sample([1, 2, 4, 7], rng.randint(0, 1))]
        shape.append(LARGE // int(np.prod(shape)) + rng.randint(1, 9))
        return tuple(rng.sample(shape, len(shape)))
    shortest, fewest = (0, 0) if rng.random() < 0.15 else (2, 1)
    return tuple(rng.randint(shortest, longest) for _ in range(rng.randint(fewest, 3)))


def _is_fit(array, dtype, most):
    """Whether it keeps the program's precision and size, and any sum of its elements is exact."""
    is_alike = array.dtype == dtype or (dtype, array.dtype) == ("complex64", "float32")
    is_exact = array.dtype.kind in "biu" or np.abs(array).sum() < 2**20
    return is_alike and is_exact and array.size <= most and array.ndim <= 5


def _loop(rng, lines):
    """Some earlier lines, again and again for longer than a batch, or None if they would change a shape."""
    body = "; ".join(rng.choices([line for line in lines if not line.startswith(("for", "seen"))], k=4))
    once, twice = ({k: v.shape for k, v in _arrays(_run([*lines, *[body] * n])).items()} for n in (1, 2))
    return (
        f"for k in range({rng.randint(30, 90)}): {body}" if once == twice and "add.at" not in body else None
    )


def generate(seed, length=12, longest=6, large=False, loops=False, dtypes=DTYPES):
    """Its lines, and the names that NumPy has at its end."""
    rng, lines = random.Random(seed), []
    dtype, most = rng.choice(dtypes), 8 * LARGE if large else 4 * longest**3
    for n in range(2):
        shape = _first_shape(rng, longest, large and not n)
        values = f"numpy.arange({int(np.prod(shape))}).reshape({shape}) * 5 % {11 + 2 * n}"
        lines.append(f"a{n} = put({values}, {dtype!r})")
    names = _run(lines)
    while len(lines) < length:
        line = _line(rng, _arrays(names))
        if "add.at" in line and not names[line[10:12]].flags.writeable:  # which NumPy does not check
            continue
        try:
            if loops and len(lines) > 5 and rng.random() < 0.5:
                line = _loop(rng, lines) or line
            after = _run([*lines, line])
        except (IndexError, ValueError, TypeError, ZeroDivisionError, OverflowError, Warning):
            continue
        made = after[line[:2]] if line[2:5] == " = " else None
        if made is not None and not made.size and rng.random() < 0.8:  # or most would soon be empty
            continue
        if all(_is_fit(each, dtype, most) for each in _arrays(after).values()):
            lines, names = [*lines, line], after
    return lines, names


def check(gpu, seed, **sizes):
    offered = xp.__array_namespace_info__().dtypes(device=gpu)
    lines, expected = generate(
        seed, dtypes=[each if each in offered else "float32" for each in DTYPES], **sizes
    )
    names = _names(xp, device=gpu)
    program = "\n".join([f"# seed {seed}, {sizes}", *[line[:900] for line in lines]])
    try:
        for number, line in enumerate(lines):
            exec(line, names)
            if seed % 3 == 0 and number == len(lines) // 2:
                gpu.finish()
        results = {name: np.asarray(array) for name, array in _arrays(names).items()}
    except Exception as error:
        raise AssertionError(f"{program}\nfailed at: {line[:300]}") from error
    np.testing.assert_equal(names["seen"], expected["seen"], f"what was read by\n{program}")
    for name, result in results.items():
        wanted = np.asarray(expected[name])
        np.testing.assert_array_equal(result, wanted, f"{name} of\n{program}", strict=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("count", type=int)
    options, failures = parser.parse_args(), 0
    for seed in range(options.first, options.first + options.count):
        sizes = VARIETIES[seed % len(VARIETIES)]
        try:
            check(gpukern.default_gpu(), seed, **sizes)
        except AssertionError:
            traceback.print_exc()
            failures += 1
    print(f"{failures} of {options.count} programs failed")
    return bool(failures)


if __name__ == "__main__":
    raise SystemExit(main())
