"""A long run of the functions of doubles and complex numbers, in real kernels, against mpmath.

`python -m tests.accuracy_campaign --count 20000 sin` prints the worst error of each, in each mode.
"""

import argparse

import gpukern
from tests.complex_cases import BOUNDS, COMPLEX_CASES, apply_complex, complex_trial
from tests.double_cases import DOUBLE_CASES, apply_double, trial


def report(name, sample, errors):
    worst = [
        f"{mode} {found.max():.3g} at {[x[found.argmax()].item() for x in sample.operands]}"
        for mode, found in errors.items()
    ]
    print(f"{name}, {len(sample.nearest):,} operands: {'; '.join(worst)}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="all of them, unless given")
    parser.add_argument("--count", type=int, default=20_000, help="operands from each of about ten ranges")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--modes", default="gpu,cpu")
    parser.add_argument("--complex", action="store_true", help="errors are then relative, and not in ulps")
    options = parser.parse_args()
    gpus = {mode: gpukern.GPU(mode) for mode in options.modes.split(",")}
    for name in options.names or (COMPLEX_CASES if options.complex else DOUBLE_CASES):
        if options.complex:
            apply = apply_complex
            samples = [
                complex_trial.__wrapped__(name, dtype, options.count, options.seed) for dtype in BOUNDS
            ]
        else:
            apply, samples = (
                apply_double,
                [trial.__wrapped__(DOUBLE_CASES[name], options.count, options.seed)],
            )
        for sample in samples:
            results = {mode: apply(gpu, name, sample.operands) for mode, gpu in gpus.items()}
            errors = {mode: sample.errors(got, flushes=mode == "gpu") for mode, got in results.items()}
            report(f"{name} of {sample.operands[0].dtype}", sample, errors)


if __name__ == "__main__":
    main()
