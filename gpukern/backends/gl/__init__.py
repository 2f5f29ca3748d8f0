"""The OpenGL back end. This is the only package that imports moderngl."""
