"""Each line is run with NumPy and with xp, and gives the same values, or an error of the same class."""

import copy
import math
import warnings

import numpy as np
import pytest

import gpukern
from gpukern import xp

SAME = """
a[1]; a[-1, 2]; a[:, None, ::-2]; a[..., 1]; a[5:]; a[()]; z[()]; z[None]; e[:, 1]; a[np.int64(1), k:]
a[i]; a[:, i]; a[i, i]; a[i[:, None], i]; a[[0, 2], 1:]; a[[]]; a[k]; a[k, k]; a[range(2)]; a[(0, 1), (1, 2)]
c[i % 2, :, 0]; c[0, :, i]; c[:, i, None, i]; c[:, i, ..., i]; c[None, 1, i]; a[i.astype('uint32')]
a[m]; a[m[:, 0]]; a[:, m[1]]; c[:, m]; c[1, m]; a[True]; a[False]; z[z > 0]; e[e > 0]
a[m][1:]; len(a[m]); a[m] + a[m]; a[m] * v[1]; a[m[:, 0]] * a[0]; a[m].astype('int8'); a[m] + a[~m][0]
a[3]; a[0, 0, 0]; a[..., ...]; a[1.0]; a[1.0:]; a[v]; a[[0, 3]]; a[m.T]; a[[0, 1], [0, 1, 2]]; e[i]; a['x']
a + v; 2 - a; a // 2; 7 % (a + 1); divmod(a, 5); -a; abs(a - 5); i << 2; ~i; 1 | i; i ** 2; 2 ** i; a >= 4
a + numpy.ones(4, 'f4'); numpy.ones(4, 'f4') - a; numpy.float32(2) * a; numpy.ones(4, 'f4') < a; a + [1, 2, 3]
a + None; a + 'x'; a << 1; i + 2**40; d + [0.1, 0.2]; [0] * k; 'ab' * k; [10, 20, 30][k]; list(range(k))
bool(z); bool(a); int(a[1, 1]); float(k); complex(z); round(z + 1); round(z / 3, 2); math.floor(z); range(z)
f'{z:.3f} {k:03d} {z} {v}'; str(a); len(z); iter(z); [float(x) for x in v]; [*a]; 5 in a; 50 in a; None in i
{k: 1}[1]; hash(v); sorted(v[::-1]); max(v); sum(v); list(reversed(v)); a.item(5); a.item(1, 2); a.item()
a.T; c.mT; v.mT; a.tolist(); a.nbytes; a.itemsize; a.T.tobytes(); copy.copy(a); copy.deepcopy([a])[0]
a.reshape(2, -1); a.T.reshape(6, 2); a.reshape(4, 3, order='F'); a.reshape(5); a.reshape(-1, -1)
e.reshape(-1)
a.T.ravel(); a.T.ravel('K'); a.flatten('F'); c.transpose(1, 0, 2); c.swapaxes(0, -1); a.transpose(0, 0)
a[None].squeeze(); a.squeeze(0); a.astype('int16'); a.astype('int16', casting='safe'); a.clip(2, 5); a.sum(0)
w.real; w.imag; a.imag; w[1].imag; a.flat[5]; a.T.flat[2:7]; list(a.flat); a.take([1, 5]); a.repeat(2, 0)
np.asarray([v, v + 1]); np.array([[z, 1], [2, z]], 'f4'); np.array([v, a]); np.array(v, ndmin=3); np.copy(a)
np.asarray(d); np.asarray([numpy.float64(0.1)]); np.asarray(a, 'uint8')
np.asarray(numpy.ones(2, '>f4'), '<f4')
np.zeros((2, 3), 'int8'); np.ones(2, bool); np.full((2, 4), v); np.full(2, 2.7, 'int32'); np.zeros(-1)
np.full_like(i, 7); np.zeros_like(a, shape=(2,)); np.ones_like(numpy.ones(2)); np.zeros(2.0)
np.zeros(k, 'f4'); np.eye(3, 4, 1, 'f4'); np.eye(2, k=-9, dtype='i4'); np.identity(2, 'f4')
np.tri(3, 2, dtype='f4'); np.tril(c, -1)
np.triu(v); np.diag(v, -1); np.diag(a, 1); np.diagonal(c, -1, 2, 1); np.indices((2, 3), 'i4'); np.diag(c)
np.fromfunction(lambda y, x: y * 3 + x, (2, 3), dtype='f4'); np.fromiter(range(3), 'i2'); np.from_dlpack(a)
np.arange(9, 0, -2, 'i4'); np.arange(250, 255, dtype='u1'); np.arange(0, 1, 0.1, 'f8')
np.arange(3, 3, 1, 'i4')
np.arange(0, 1, 0); np.arange(2**40, 2**40 + 3); np.linspace(0, 1, 7, dtype='f4'); np.linspace(0, 1, -1)
np.linspace(-3, 9, 5, dtype='i4'); float(np.linspace(0, 1, 4, False, True)[1])
np.linspace(0, 1, 1, dtype='f4')
np.linspace(d, 3, 3); np.logspace(0, 3, 4, dtype='f4'); np.geomspace(1, 8, 4, dtype='f4'); a[np.ix_(i, i)]
np.meshgrid(v, i); np.meshgrid(v, i, d, indexing='ij', sparse=True); np.meshgrid(v, indexing='yx')
np.mgrid[0:2, 1:4].tolist(); np.mgrid[0:1:3j, 0:2].tolist(); [x.tolist() for x in np.ogrid[:2, -1:1:5j]]
np.concatenate([a, a], 1); np.concatenate((a, v), None); np.concatenate([a, v]); np.concatenate([])
np.hstack(a); np.concatenate([v, i]); np.concatenate([v] * 40); np.stack([v] * 40, 1); np.stack([a, a], -1)
np.stack([a, v])
np.hstack([z, v]); np.vstack([a, v]); np.dstack([a, a]); np.column_stack([a.T, v]); np.append(d, [0.1])
np.concatenate([z, z]); np.concatenate([e, a]); np.concatenate([v, v], dtype='i4'); np.stack([v, v], 2)
np.split(v, 2); np.split(v, 3); np.array_split(v, 3); np.hsplit(a, [1, 9]); np.vsplit(a, 3); np.dsplit(c, 2)
np.atleast_1d(z); np.atleast_2d(v, z); np.atleast_3d(v, a); np.expand_dims(a, (0, -1)); np.expand_dims(a, 3)
np.flip(c, (0, 2)); np.flipud(a); np.fliplr(v); [np.rot90(c, n, (2, 1)) for n in range(-1, 4)]
np.rollaxis(c, 2)
np.moveaxis(c, (0, 1), (2, 0)); np.broadcast_to(v, (2, 4)); np.broadcast_to(v, 3); np.broadcast_arrays(a, z)
np.roll(a, 5); np.roll(a, (1, -9), (0, 1)); np.roll(a, (1, 2), 1); np.roll(e, 1, 0); np.roll(z, 1)
np.tile(z, 2)
np.tile(a, (2, 1, 3)); np.tile(v, 0); np.resize(v, (3, 3)); np.repeat(v, [1, 0, 2, 1]); np.repeat(a, i, 0)
np.repeat(a, 0); np.repeat(v, -1); np.repeat(v, [1, 2]); np.shape(a); np.ndim([[z]]); np.size(a, 1)
np.shape(2)
np.pad(a, 2); np.pad(a, ((1, 0), (2, 3)), constant_values=((1, 2), (3, 4))); np.pad(i, 1, constant_values=2.5)
[np.pad(a, (7, 9), mode) for mode in ('edge', 'wrap', 'reflect', 'symmetric')]; np.pad(a, -1); np.pad(a, 1.5)
[np.pad(a, (1, 2), mode) for mode in ('maximum', 'minimum', 'mean')]; np.pad(i, 2, 'mean', stat_length=2)
np.pad(a, (2, 4), 'linear_ramp', end_values=(8, -4)); np.pad(i, 2, 'linear_ramp'); np.pad(e, 1, 'edge')
np.pad(a, 1, 'edge', constant_values=1); np.pad(v[:1], 2, 'reflect'); np.pad(e, 1); np.pad(a, 1, 'other')
np.take(a, i, 1); np.take(a, [[-1], [20]], mode='wrap'); np.take(v, [-3, 9], mode='clip'); np.take(a, 1, 0)
np.take(v, [4]); np.take_along_axis(a, i[:, None], 1); np.take_along_axis(a, i, 1); np.compress(i > 0, a, 0)
np.take(a, np.array([2**32 - 1], 'u4'), mode='wrap'); np.take(a, np.array([-100], 'i1'), mode='wrap')
np.eye(N=2, M=3, dtype='f4', order='C')
np.extract(m, a); np.shares_memory(a[::2], a[1::2]); np.shares_memory(a.T, a[1]); np.shares_memory(a, a + 1)
np.shares_memory(w.real, w.imag); np.shares_memory(w.real, w); np.isscalar(a[0, 0]); isinstance(a, np.ndarray)
numpy.sqrt(a * a); numpy.roll(a, 1); numpy.add.reduce(a); numpy.multiply.outer(v, v)
numpy.concatenate([a, a])
"""

CHANGES = """
a[1] = 5; a[:, 1] = v[:3]; a[...] = [[1], [2], [3]]; a[0, 0] = z; a[0] = v[None, None]; a[0] = a; i[:] = 2.9
a[1:] += a[:-1]; a[::-1] = a; a[:3, :3] = a[:3, :3].T; a.T[1] *= 2; a.reshape(6, 2)[2] = 0
a.T.reshape(-1)[0] = 9; a[::2].ravel()[0] = 9; v[::2].reshape(2, 1)[1] = 9; i += 0.5; i /= 2; v += a; a -= v
a[0] = 1j; i[0] = math.nan; a[m] = 0; a[m] += 100; a[m] = -a[m]; a[a > 4] = a[a > 4] * 2; a[a > 4] = a[a < 7]
a[m] = np.arange(6); a[m] = v; a[m[:, 0]] = v; a[:, m[0]] = 7; a[:, m[0]] = a[:, :2]; c[1, m] = 0
c[0, :, m[0]] = v[:3]; a[m] = [8]; z[z > 0] = 0; a[numpy.asarray(m)] = 1; i[i > 0] **= i[i > 0]
i -= 1 @@ i[i >= 0] = 2 ** i[i >= 0]; i[i > 0] *= 0.5; a[True] = 1; a[i] = v; a[i, i] = [7, 8, 9]
v[[0, 0, 1]] = [5, 6, 7]; a.T[i] += 1; a[k] = 0; a[k][k] = 0; v[[4]] = 0; v[[]] = 1
t = v[0] @@ v[0] = v[1] @@ v[1] = t; v[0], v[3] = v[3], v[0]; t = k @@ t += 1; t = z @@ t += 1
t = a[1] @@ t += 1; t = a.sum() @@ u = t @@ u += 1 @@ v[0] = t; t = a[m] @@ a[...] = 0 @@ v[:] = t[:4]
t = a[m] @@ m[...] = 0 @@ a = t
t = a[m] @@ u = t @@ u += 1 @@ t[0] = 50 @@ v = u; t = a[0, 0, ...] @@ t += 5; t = np.asarray(k) @@ t += 1
t = a.copy() @@ t += 1; t = a[1] @@ a += 1 @@ v = t; t = np.asarray(a) @@ t += 1; t = np.array(a) @@ t += 1
w.real = 0; w.imag *= 2; w.imag[1:] = 9; w.real[w.real > 1] = 0; t = w.real @@ w += 1 @@ v = t; a.imag = 1
a.imag[0] = 1; np.broadcast_to(v, (2, 4))[0] = 1; t = a.diagonal() @@ t += 1; a.shape = 2, 6; del a[0]
a.fill(3); a.flat[::5] = [1, 2]; a.T.flat[1] = 50; a.flat = v; a.put([0, 5], [7, 8]); np.putmask(a, m, v + 50)
np.fill_diagonal(a, [1, 2]); np.put_along_axis(a, i[:, None], -1, 1); np.copyto(a, v, where=m)
np.copyto(i, v[:3])
np.add(a, 1, out=a, where=m); numpy.multiply(v, 2, out=a[1]); np.add(a, 1, out=v); np.add(v[:3], 1, out=i)
v = numpy.ones(4, 'f4') @@ v += a[1]; np.concatenate([v[:2], v[:2]], out=a[0]); np.take(v, i, out=a[0, :3])
np.add.at(v, i % 2, 1); numpy.subtract.at(a, (i, i), v[:3]); np.maximum.at(i, [0, 0, 1], [1, 5, -1])
np.add.at(w, [0, 0], 1j); np.logical_or.at(m, (0, [1, 1]), [True, False]); np.add.at(a, 1, 1)
np.add.at(v, i, v)
t = k.T @@ t += i @@ i = t; t = k.reshape(()) @@ t += i @@ i = t; t = k.imag[...] @@ t += 1
t = z.imag @@ t += 1; t = np.where(z > 0, z, 0) @@ t.reshape(1)[0] = 9 @@ z = t
for x in v: v[3] += x
for row in a: row += 1
"""


def _cases(text):
    return [case.strip() for line in text.splitlines() for case in line.split(";") if case.strip()]


def _names(module):
    a = np.arange(12, dtype=np.float32).reshape(3, 4)
    arrays = {
        "a": a,
        "c": np.stack([a, a + 20]),
        "d": np.array([0.1, 0.7]),
        "e": np.zeros((0, 4), np.float32),
        "i": np.array([2, 0, 1], np.int32),
        "m": (a + a // 4) % 2 == 0,
        "v": np.array([1, 2, 3, 4], np.float32),
        "w": np.array([1 + 2j, 3 - 4j], np.complex64),
        "z": np.array(2.5, np.float32),
    }
    arrays = {name: module.array(values) for name, values in arrays.items()}
    return {**arrays, "k": arrays["i"][2], "np": module, "numpy": np, "copy": copy, "math": math}


def _plain(value):
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, xp.Array | np.ndarray | np.generic):
        values = np.asarray(value)
        return values.dtype.name, values.shape, values.tolist()
    return value


def _outcome(case, module, is_statement):
    names = _names(module)
    try:
        if not is_statement:
            return _plain(eval(case, names))
        exec(case.replace(" @@ ", "\n"), names)
        return _plain([names[name] for name in "acikmvwz"])
    except (AttributeError, IndexError, OverflowError, TypeError, ValueError, ZeroDivisionError) as error:
        kinds = (AttributeError, ValueError, IndexError, OverflowError, TypeError, ZeroDivisionError)
        return next(kind for kind in kinds if isinstance(error, kind))


@pytest.fixture(scope="module")
def on_numpy():
    with gpukern.GPU("cpu", stage="numpy") as gpu, pytest.MonkeyPatch.context() as patch:
        patch.setattr(gpukern.api.default, "_default", gpu)
        yield


@pytest.mark.skipif(np.__version__ < "2", reason="the expected values are NumPy 2's")
@pytest.mark.parametrize("text", [SAME, CHANGES], ids=["expressions", "statements"])
def test_lines_mean_what_they_do_in_numpy(on_numpy, text):
    differences = []
    for case in _cases(text):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            expected = _outcome(case, np, text is CHANGES)
        if (got := _outcome(case, xp, text is CHANGES)) != expected:
            differences.append(f"{case}\n  NumPy: {expected}\n  xp:    {got}")
    assert not differences, "\n".join(differences)
