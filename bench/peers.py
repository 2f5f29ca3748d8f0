"""Times the peers that are installed, each in a process of its own: their LLVMs clash with the driver's."""

from __future__ import annotations

import importlib
import importlib.metadata
import importlib.util
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from runners import best_times, check
from workloads import STANDARD

HERE = Path(__file__).parent


def _last_line(*command: object) -> dict:
    return json.loads(subprocess.check_output(list(map(str, command)), text=True).splitlines()[-1])


def _gpujs(names: list[str], browser: str) -> dict[str, dict[str, float]]:
    with tempfile.TemporaryDirectory() as folder:
        jobs = {}
        for name in names:
            work = STANDARD[name]
            files = [f"{folder}/{name}{number}" for number in range(len(work.shapes))]
            for array, file in zip(work.inputs(), files, strict=True):
                array.tofile(file)
            jobs[name] = {
                "inputs": files,
                "shapes": work.shapes,
                "steps": work.steps,
                "result": f"{folder}/{name}",
            }
        Path(folder, "jobs.json").write_text(json.dumps(jobs))
        report = _last_line("node", HERE / "gpujs" / "run.js", f"{folder}/jobs.json", browser)
        for name in names:
            work = STANDARD[name]
            result = np.fromfile(jobs[name]["result"], np.float32).reshape(work.shapes[0])
            check(f"{name} in GPU.js", work, result, work.with_numpy(*work.inputs()))
    print(f"GPU.js ran on {report['renderer']}")
    return {f"GPU.js {report['version']}": report["times"]}


def time_peers(names: list[str]) -> dict[str, dict[str, float]]:
    """For each peer that is there, the time in ms of each of these standard workloads."""
    found = {}
    browser = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if browser and shutil.which("node") and (HERE / "gpujs" / "node_modules").exists():
        found |= _gpujs(names, browser)
    for peer in ("numba", "taichi"):
        if importlib.util.find_spec(peer):
            label = f"{peer.title()} {importlib.metadata.version(peer)}"
            found[label] = _last_line(sys.executable, __file__, peer, *names)
    return found


if __name__ == "__main__":
    module, times = importlib.import_module(f"peer_{sys.argv[1]}"), {}
    for name in sys.argv[2:]:
        work = STANDARD[name]
        inputs = work.inputs()
        run = module.prepare(name, work, inputs)
        check(f"{name} in {sys.argv[1]}", work, run(), work.with_numpy(*inputs))
        times |= best_times({name: run}, 0.5)
    print(json.dumps(times))
