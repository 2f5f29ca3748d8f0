"""The OpenGL target: shaders from the IR. `pipeline.py` lists its passes."""
