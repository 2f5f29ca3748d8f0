"""The command line."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Sequence

from . import GpuKernError, __version__
from .cli import demo, diagnosis


def _at_least(least: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"must be at least {least}")
        return int(text)

    return number


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="gpukern", description="Plain Python functions as GPU kernels.")
    parser.add_argument("--version", action="version", version=f"gpukern {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("info", help="show what kernels will run on, and test it")
    simulation = commands.add_parser("demo", help="run a simulation and save it as a picture")
    simulation.add_argument("--output", default="gpukern-demo.png", help="default: %(default)s")
    simulation.add_argument("--size", type=_at_least(1), default=320, help="default: %(default)s")
    simulation.add_argument("--steps", type=_at_least(2), default=3000, help="default: %(default)s")
    options = parser.parse_args(arguments)
    try:
        if options.command == "info":
            return 0 if diagnosis.report() else 1
        demo.run(options.output, options.size, options.steps)
    except (GpuKernError, OSError) as error:
        print(f"gpukern: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
