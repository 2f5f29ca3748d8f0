"""Reads the source of a user's native function: its signature, its declarations and its state.

That source is GLSL, but here it is an input like the kernel's Python. Every mode reads it, and none of this
writes a shader.
"""
