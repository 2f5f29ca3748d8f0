"""The table that makes equal forms one object."""

import sys

from gpukern.core import form
from gpukern.core.form import form_of
from gpukern_transpiler.types import F32


def test_dropping_a_form_runs_no_code_that_could_swallow_ctrl_c():
    held, calls = [form_of((123, 457, 2), F32)], []
    before = sys.getprofile()
    sys.setprofile(lambda frame, event, arg: calls.append(frame.f_code.co_name) if event == "call" else None)
    try:
        held.clear()
    finally:
        sys.setprofile(before)
    assert calls == []


def test_dropped_forms_are_forgotten_and_held_ones_stay_the_same():
    held, before = form_of((3, 77), F32), len(form._forms)
    for length in range(3 * before + 1000):
        assert form_of((length, 78), F32).shape == (length, 78)
    assert len(form._forms) <= 2 * before + 100
    assert form_of((3, 77), F32) is held
