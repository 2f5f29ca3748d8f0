"""Shaders of kernels that write to arrays."""
