"""Calls that are recorded, and not run until their results are needed, so that they can be fused."""
