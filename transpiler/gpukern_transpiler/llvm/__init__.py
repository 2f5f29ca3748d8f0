"""The machine-code target: from the IR to the text of an LLVM module. Start at `pipeline.py`."""
