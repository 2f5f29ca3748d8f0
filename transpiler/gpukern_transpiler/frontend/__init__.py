"""The front end: a Python function to typed IR, by running it on values that stand for what it computes.

    the entry point     lowering
    the syntax tree     statements, expressions
    calls               calls, wrappers, library
    operations          attributes, operators, named, rows, variables, iteration, indexing, enums
    results             results
    control flow        handover, rolling, flow, lists, merging, kinds
    inputs              captures, declarations
    numbers             vectors, elements, complexes, arithmetic, choices, coordinates, numbers
    the state           context, journal, members, values, syntax

Each module imports only from those that come after it.
"""

from .lowering import lower

__all__ = ["lower"]
