"""Python to typed IR to GLSL. Private to gpukern; it imports neither gpukern nor moderngl."""
