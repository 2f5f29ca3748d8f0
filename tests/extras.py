"""What the slow tests need beyond the `test` extra. In CI a missing piece is a failure, not a skip."""

import importlib
import os
import shutil

import pytest


def missing(name):
    excused = name in os.environ.get("GPUKERN_TEST_WITHOUT", "").split(",")
    stop = pytest.fail if os.environ.get("CI") == "true" and not excused else pytest.skip
    stop(f"{name} is not installed")


def need(module):
    try:
        return importlib.import_module(module)
    except ImportError:
        return missing(module.partition(".")[0])


def need_program(name):
    return shutil.which(name) or missing(name)
