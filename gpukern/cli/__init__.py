"""The commands of `python -m gpukern`."""
