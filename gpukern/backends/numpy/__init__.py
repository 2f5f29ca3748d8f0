"""The NumPy back end: the IR, evaluated on whole arrays."""
