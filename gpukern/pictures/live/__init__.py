"""The window of `show`: its picture, its input and its controls."""
