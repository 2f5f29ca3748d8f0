"""Kernels that write, below OpenGL 4.3. A shader cannot write to an array there, so it lists its writes."""
