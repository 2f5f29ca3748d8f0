"""Writing to the arrays that a kernel is given, in the three ways that cannot race."""
