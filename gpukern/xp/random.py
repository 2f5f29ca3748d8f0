"""Random arrays, with the interface of `numpy.random`. The streams are not NumPy's.

A seed gives the same uniform numbers and integers in every mode. A single number, drawn with no `size`, is
made on the host and is one of Python's.
"""

from typing import Any

import numpy as np

from gpukern_transpiler.language.synonyms import add_synonyms

from ._fallback import fallback_for
from ._generators import Generator, RandomState, default_rng

__all__ = [
    "Generator", "RandomState", "binomial", "choice", "default_rng", "exponential", "get_state", "gumbel",
    "laplace", "logistic", "lognormal", "multivariate_normal", "normal", "permutation", "rand", "randint",
    "randn", "random", "random_integers", "random_sample", "ranf", "rayleigh", "sample", "seed", "set_state",
    "shuffle", "standard_exponential", "standard_normal", "uniform",
]  # fmt: skip

_shared, _from_numpy = RandomState(), fallback_for(np.random)

binomial = _shared.binomial
choice = _shared.choice
exponential = _shared.exponential
get_state = _shared.get_state
gumbel = _shared.gumbel
laplace = _shared.laplace
logistic = _shared.logistic
lognormal = _shared.lognormal
multivariate_normal = _shared.multivariate_normal
normal = _shared.normal
permutation = _shared.permutation
rand = _shared.rand
randint = _shared.randint
randn = _shared.randn
random = random_sample = ranf = sample = _shared.random
random_integers = _shared.random_integers
rayleigh = _shared.rayleigh
seed = _shared.seed
set_state = _shared.set_state
shuffle = _shared.shuffle
standard_exponential = _shared.standard_exponential
standard_normal = _shared.standard_normal
uniform = _shared.uniform


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    """The other distributions come from the same seed, so that `seed` covers them too."""
    return (
        getattr(_shared, name) if hasattr(np.random.Generator, name) and name[0] != "_" else _from_numpy(name)
    )


add_synonyms(globals(), np.random)
