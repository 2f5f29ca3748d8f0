"""A pytest plugin that saves each shader that the driver accepts, under the folder $RECORD_SHADERS."""

import hashlib
import os
from pathlib import Path

import moderngl

from gpukern.backends.gl.shaders import Program
from gpukern_transpiler.glsl.dialect import ShaderStage
from gpukern_transpiler.glsl.shader import VERTEX


def pytest_configure() -> None:
    root, compile = Path(os.environ["RECORD_SHADERS"]), Program.__init__

    def compile_and_record(
        program: Program,
        gl: moderngl.Context,
        text: str,
        stage: ShaderStage = "fragment",
        corners: str = VERTEX,
    ) -> None:
        # First: some tests give it a native function with a mistake.
        compile(program, gl, text, stage, corners)
        folder = root / (text.split()[1] if stage == "fragment" else stage)  # "#version 330"
        folder.mkdir(parents=True, exist_ok=True)
        name = hashlib.sha256(text.encode()).hexdigest()[:16]
        (folder / f"{name}.{stage[:4]}").write_text(text, encoding="utf-8")
        if stage == "fragment" and corners != VERTEX:
            name = hashlib.sha256(corners.encode()).hexdigest()[:16]
            (folder / f"{name}.vert").write_text(corners, encoding="utf-8")

    Program.__init__ = compile_and_record
