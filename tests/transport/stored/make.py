"""Writes the pickles of one format, for this Python: `python make.py CHECKOUT FOLDER`.

CHECKOUT holds the release that writes that format. A format's pickles are made once, and never again.
Everything runs from an archive, since a pickle holds the names of files, and those in one can be relative.
"""

import linecache
import os
import runpy
import sys
import tempfile
import zipfile
from pathlib import Path

checkout, folder = (Path(argument).resolve() for argument in sys.argv[1:])
here = Path(__file__).resolve().parent
with tempfile.TemporaryDirectory() as temporary:
    os.chdir(temporary)
    with zipfile.ZipFile("release.zip", "w") as archive:
        for root, pattern in (
            (checkout, "gpukern/**/*.*"),
            (checkout / "transpiler", "gpukern_transpiler/**/*.*"),
            (here, "stored_*.py"),
        ):
            for path in root.glob(pattern):
                if path.suffix != ".pyc":
                    archive.write(path, path.relative_to(root))
    sys.path.insert(0, "release.zip")
    file, text = os.path.join("release.zip", "stored_cases.py"), (here / "stored_cases.py").read_text("utf-8")
    linecache.cache[file] = len(text), None, text.splitlines(keepends=True), file
    sys.argv[1:] = [str(folder)]
    os.environ["GPUKERN_MODE"] = "cpu"
    runpy.run_module("stored_cases", run_name="__main__", alter_sys=True)
    os.chdir(here)
