"""Price a European call option by Monte Carlo, and compare with Black and Scholes's closed form.

The paths are made on the device and never leave it. Two numbers are read back.
"""

import math
from statistics import NormalDist

from gpukern import xp


def monte_carlo(spot, strike, rate, volatility, years, paths=1_000_000, steps=12, seed=0):
    """The option's price, and the standard error of that."""
    rng, dt = xp.random.default_rng(seed), years / steps
    prices = xp.full(paths, float(spot))
    for _ in range(steps):
        prices *= xp.exp(rng.normal((rate - volatility**2 / 2) * dt, volatility * math.sqrt(dt), paths))
    values = math.exp(-rate * years) * xp.maximum(prices - strike, 0)
    return float(values.mean()), float(values.std(ddof=1)) / math.sqrt(paths)


def black_scholes(spot, strike, rate, volatility, years):
    spread, cdf = volatility * math.sqrt(years), NormalDist().cdf
    d = (math.log(spot / strike) + rate * years) / spread + spread / 2
    return spot * cdf(d) - strike * math.exp(-rate * years) * cdf(d - spread)


if __name__ == "__main__":
    option = {"spot": 100.0, "strike": 105.0, "rate": 0.03, "volatility": 0.2, "years": 1.0}
    price, error = monte_carlo(**option)
    print(f"Monte Carlo {price:.4f} ± {error:.4f}; closed form {black_scholes(**option):.4f}")
