"""GLSL from the IR."""
