"""Whole-array algorithms on the device."""
