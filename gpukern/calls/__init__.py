"""The way from a call of a kernel to a draw: bind, plan, launch."""
