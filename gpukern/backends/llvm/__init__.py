"""Kernels as vector machine code, on every core. Only `jit.py` imports llvmlite."""
