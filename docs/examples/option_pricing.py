"""Price a European call option by Monte Carlo, and compare with Black and Scholes's closed form.

The paths are made on the device and never leave it. Two numbers are read back.
"""

import math
from statistics import NormalDist

import gpukern
from gpukern import kernel, random, thread


def normal():
    """By Box and Muller's method."""
    return math.sqrt(-2 * math.log(1 - random())) * math.cos(2 * math.pi * random())


@kernel(shape=lambda paths: paths)
def start(spot, paths):
    return float(spot)


@kernel
def advance(prices, rate, volatility, dt):
    growth = (rate - volatility**2 / 2) * dt + volatility * math.sqrt(dt) * normal()
    return prices[thread.x] * math.exp(growth)


@kernel
def payoff(prices, strike, discount):
    return discount * max(prices[thread.x] - strike, 0.0)


@kernel
def squared_deviation(values, mean):
    return (values[thread.x] - mean) ** 2


@gpukern.combine
def monte_carlo(spot, strike, rate, volatility, years, paths=1_000_000, steps=12, seed=0):
    """The option's price, and the standard error of that."""
    advance.set_seed(seed)
    prices = start(spot, paths)
    for _ in range(steps):
        prices = advance(prices, rate, volatility, years / steps)
    values = payoff(prices, strike, math.exp(-rate * years))
    price = values.mean(pipeline=True)
    return price, math.sqrt(squared_deviation(values, price).mean() / (paths - 1))


def black_scholes(spot, strike, rate, volatility, years):
    spread, cdf = volatility * math.sqrt(years), NormalDist().cdf
    d = (math.log(spot / strike) + rate * years) / spread + spread / 2
    return spot * cdf(d) - strike * math.exp(-rate * years) * cdf(d - spread)


if __name__ == "__main__":
    option = {"spot": 100.0, "strike": 105.0, "rate": 0.03, "volatility": 0.2, "years": 1.0}
    price, error = monte_carlo(**option)
    print(f"Monte Carlo {price:.4f} ± {error:.4f}; closed form {black_scholes(**option):.4f}")
