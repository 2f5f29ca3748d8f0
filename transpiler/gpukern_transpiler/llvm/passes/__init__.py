"""The rewrites of the IR that only machine code needs."""
