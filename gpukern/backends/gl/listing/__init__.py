"""Kernels that write, below OpenGL 4.3: a shader lists the writes, and the host applies them."""
