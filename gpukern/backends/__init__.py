"""What runs a program: OpenGL, NumPy, or the function itself."""
