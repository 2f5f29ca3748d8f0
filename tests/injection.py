"""Makes something happen at each point in turn of gpukern's part in a call."""

import inspect
import itertools
import linecache
import os
import sys

import gpukern

PACKAGE = os.path.dirname(gpukern.__file__) + os.sep
# These run the kernel itself, and touch nothing but its output.
EVALUATORS = tuple(os.path.join(PACKAGE, "backends", name) for name in ("numpy", "dev"))


def at_every_point(action, event, before=lambda: None, stride=1):
    """Runs `action` again and again, with `event` one point later each time, and yields after each run.

    The points are the starts of functions and of lines, and the returns from C functions. Left out are `with`
    and `try:` lines, and the first after `try:` or `finally:`, since Python handles no signal there.
    """
    for target in itertools.count(0, stride):
        before()
        if not _run(action, event, target):
            assert target > 10, "the tracing saw next to nothing"
            return
        yield target


def _run(action, event, target):
    points, reached = itertools.count(), []

    def is_ours(frame):
        file = frame.f_code.co_filename
        return file.startswith(PACKAGE) and not file.startswith(EVALUATORS)

    def arrive():
        if next(points) == target:
            reached.append(True)
            event()

    def trace(frame, kind, _):
        if reached or not is_ours(frame):
            return None
        if kind == "line":
            file, number = frame.f_code.co_filename, frame.f_lineno
            above, line = (linecache.getline(file, n).strip() for n in (number - 1, number))
            if not line.startswith(("try:", "with ")) and not above.startswith(("try:", "finally:")):
                arrive()
        elif kind == "call" and not frame.f_code.co_flags & inspect.CO_GENERATOR:
            arrive()
        return trace

    def profile(frame, kind, _):
        if kind == "c_return" and not reached and is_ours(frame):
            arrive()

    earlier = sys.gettrace(), sys.getprofile()
    try:
        sys.settrace(trace)
        sys.setprofile(profile)
        action()
    except KeyboardInterrupt:
        if not reached:
            raise
    finally:
        sys.settrace(earlier[0])
        sys.setprofile(earlier[1])
    return bool(reached)


def interrupt():
    raise KeyboardInterrupt
