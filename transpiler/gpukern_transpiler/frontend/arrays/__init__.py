"""Small arrays and slices, with NumPy's meaning. They are gone by the time the IR is done."""
