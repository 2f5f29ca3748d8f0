"""Kernels that write. `plans.py` chooses how each array is written, and names the files that do it."""
