"""A sample of each part of SciPy that supports the array API standard."""

import numpy as np
from scipy import (
    cluster,
    constants,
    differentiate,
    fft,
    integrate,
    interpolate,
    ndimage,
    signal,
    special,
    stats,
)
from scipy.optimize import elementwise
from scipy.spatial.transform import RigidTransform, Rotation

from tests.ecosystem.clients.comparing import main

_random = np.random.default_rng(0)
DATA = {
    "x": _random.normal(size=48),
    "y": _random.normal(size=48) + 0.5,
    "t": np.linspace(0.1, 3, 48),
    "m": _random.normal(size=(12, 9)),
    "p": _random.random(6) + 0.5,
    "image": _random.random((36, 40), np.float32),
    "sos": signal.butter(4, 0.3, output="sos"),
}


def _turns(d):
    return Rotation.from_rotvec(d.m[:, :3])


CALLS = {
    "vq": lambda d: cluster.vq.vq(cluster.vq.whiten(d.m), d.m[:3]),
    "kmeans2": lambda d: cluster.vq.kmeans2(d.m, d.m[:3], minit="matrix"),
    "linkage": lambda d: cluster.hierarchy.fcluster(cluster.hierarchy.linkage(d.m, "ward"), 3, "maxclust"),
    "constants": lambda d: [constants.convert_temperature(d.x, "C", "F"), constants.lambda2nu(d.t)],
    "derivative": lambda d: differentiate.derivative(d.xp.sin, d.p).df,
    "jacobian": lambda d: differentiate.jacobian(lambda v: d.xp.stack([v[0] * v[1], v[2] ** 2]), d.p[:3]).df,
    "fft": lambda d: [fft.fft(d.x), fft.irfft(fft.rfft(d.x)), fft.fftshift(fft.fft2(d.m))],
    "other transforms": lambda d: [fft.dct(d.x), fft.idstn(d.m), fft.hfft(d.x + 0j), fft.fht(d.t, 0.1, 0.5)],
    "samples' integrals": lambda d: [
        integrate.trapezoid(d.x, d.t),
        integrate.simpson(d.x, x=d.t),
        integrate.cumulative_trapezoid(d.m, initial=0),
        integrate.cumulative_simpson(d.x, x=d.t),
    ],
    "tanhsinh": lambda d: integrate.tanhsinh(lambda v: d.xp.exp(-v * v), 0 * d.p, d.p).integral,
    "nsum": lambda d: integrate.nsum(lambda k: 1 / k**2, 0 * d.p + 1, d.xp.floor(20 * d.p)).sum,
    "cubature": lambda d: (
        integrate.cubature(lambda v: d.xp.cos(v[:, 0] * v[:, 1]), 0 * d.p[:2], d.p[:2]).estimate
    ),
    "splines": lambda d: [
        make(d.t, d.x)(d.p)
        for make in (interpolate.make_interp_spline, interpolate.CubicSpline, interpolate.PchipInterpolator)
    ],
    "radial bases": lambda d: interpolate.RBFInterpolator(d.m[:, :2], d.m[:, 2])(d.m[:, 3:5]),
    "filters of pictures": lambda d: [ndimage.gaussian_filter(d.image, 2), ndimage.median_filter(d.image, 3)],
    "measurements": lambda d: [ndimage.label(d.image > 0.6), ndimage.distance_transform_edt(d.image > 0.1)],
    "resampling": lambda d: [ndimage.zoom(d.m, 2), ndimage.map_coordinates(d.m, d.xp.stack([d.t, d.t]))],
    "vectorized_filter": lambda d: ndimage.vectorized_filter(d.m, d.xp.max, size=3),
    "find_root": lambda d: elementwise.find_root(lambda v, c: v**3 - c, (0 * d.p, 2 + d.p), args=(d.p,)).x,
    "find_minimum": lambda d: elementwise.find_minimum(d.xp.cos, (d.p, 2 + d.p, 4.5 + d.p)).f_x,
    "bracket_root": lambda d: elementwise.bracket_root(lambda v: v - 9, d.p).bracket,
    "convolutions": lambda d: [
        signal.fftconvolve(d.image, d.m[:3, :3], "same"),
        signal.oaconvolve(d.x, d.p),
        signal.correlate(d.x, d.y),
        signal.convolve2d(d.m, d.m[:2, :2]),
    ],
    "filtering": lambda d: [
        signal.sosfiltfilt(d.sos, d.x),
        signal.lfilter(d.p[:3], d.p[3:4], d.x),
        signal.savgol_filter(d.x, 7, 2),
        signal.detrend(d.x),
        signal.medfilt(d.x),
    ],
    "spectra": lambda d: [signal.hilbert(d.x), signal.resample(d.x, 31), signal.envelope(d.x)],
    "filter design": lambda d: [
        signal.butter(3, d.p[0] / 4),
        signal.freqz(d.p, worN=16),
        signal.firwin(9, d.p[0] / 4),
        signal.bilinear_zpk(d.p[:1], -d.p[1:3], 2.0, 10.0),
    ],
    "windows": lambda d: [signal.windows.hann(9, xp=d.xp), signal.windows.kaiser(9, 5, xp=d.xp)],
    "rotations": lambda d: [(_turns(d) * _turns(d).inv()[0]).as_matrix(), _turns(d).apply(d.m[:, 3:6])],
    "angles": lambda d: [_turns(d).as_euler("zyx"), _turns(d).mean().as_matrix(), _turns(d).magnitude()],
    "rigid transforms": lambda d: RigidTransform.from_components(d.m[:, 6:], _turns(d)).inv().as_matrix(),
    "softmax": lambda d: [
        special.logsumexp(d.m, axis=1),
        special.softmax(d.image, 0),
        special.log_softmax(d.x),
    ],
    "special functions": lambda d: [
        *[f(d.t) for f in (special.erf, special.gammaln, special.expit, special.i0e, special.entr)],
        special.xlogy(d.x, d.t),
        special.betainc(d.t, 2.0, d.t / 4),
    ],
    "moments": lambda d: [
        stats.describe(d.m)[1:],
        stats.zscore(d.image),
        stats.sem(d.x),
        stats.moment(d.x, 3),
    ],
    "means": lambda d: [stats.gmean(d.t), stats.hmean(d.t), stats.tmean(d.x, (-1, 1)), stats.circmean(d.x)],
    "entropy": lambda d: [stats.entropy(d.t), stats.differential_entropy(d.x), stats.boxcox_llf(0.5, d.t)],
    "ranks": lambda d: [
        stats.rankdata(d.m, axis=0),
        stats.quantile(d.x, d.p / 2),
        stats.mode(d.xp.round(d.x)),
    ],
    "t tests": lambda d: [stats.ttest_ind(d.x, d.y), stats.ttest_rel(d.x, d.y), stats.ttest_1samp(d.m, 0.0)],
    "correlation": lambda d: [r := stats.pearsonr(d.x, d.y), r.confidence_interval()],
    "normality": lambda d: [stats.normaltest(d.x), stats.jarque_bera(d.x), stats.skewtest(d.x)],
    "several samples": lambda d: [
        test(d.x, d.y, d.t) for test in (stats.f_oneway, stats.bartlett, stats.levene, stats.kruskal)
    ],
    "other tests": lambda d: [
        stats.chisquare(d.t),
        stats.combine_pvalues(d.p / 2),
        stats.mannwhitneyu(d.x, d.y),
    ],
    "omitted nan": lambda d: stats.skew(d.xp.where(d.x > 1, np.nan, d.x), nan_policy="omit"),
}

if __name__ == "__main__":
    main(CALLS, DATA)
