"""Where debug records go."""

import logging

from gpukern.core import debug


def test_debug_shows_on_stderr_when_logging_is_not_configured(monkeypatch, capsys):
    logger = logging.getLogger("gpukern")
    monkeypatch.setattr(logger, "propagate", False)  # away from pytest's handlers
    debug.log("shown")
    monkeypatch.setattr(logger, "level", logging.WARNING)
    debug.log("hidden")
    assert capsys.readouterr().err == "gpukern: shown\n"
