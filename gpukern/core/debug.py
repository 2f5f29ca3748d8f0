"""What a kernel with `debug=True` logs."""

from __future__ import annotations

import sys


def log(message: str) -> None:
    """One INFO record on the `gpukern` logger, or on stderr if logging is not configured.

    Asking for `debug` is asking for the record, so only a level set on that very logger can hide it.
    """
    import logging  # here, to keep it out of start-up

    logger = logging.getLogger("gpukern")
    if logger.level > logging.INFO or logger.manager.disable >= logging.INFO:
        return
    if logger.hasHandlers():
        logger.handle(logger.makeRecord(logger.name, logging.INFO, __file__, 0, message, (), None))
    else:
        print(f"gpukern: {message}", file=sys.stderr)
