"""The front end: a Python function to typed IR, by running it on values that stand for what it computes.

    lowering                    the entry point, and the attempts that it makes
    statements, expressions     one handler for each kind of syntax
    calls, library              inlined helpers, and the built-in functions
    iteration, indexing, attributes, operators, variables, declarations, results, syntax
    lists                       tuples and local lists
    flow, merging               branches, loops and jumps; what variables hold where paths meet
    captures, coordinates       what comes from the host, and `thread`
    vectors, arithmetic, numbers
    context, cells, values      the state, and the compile-time values

Each line imports only from those below it.
"""

from .lowering import lower

__all__ = ["lower"]
