"""What the stored kernels import. It travels by name, so these names must stay."""

OFFSET = 100


def shifted(x):
    return x + OFFSET


class Gain:
    def __init__(self, factor):
        self.factor = factor

    def apply(self, x):
        return self.factor * x
