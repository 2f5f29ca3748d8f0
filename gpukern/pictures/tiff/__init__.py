"""TIFF files: Pillow reads those that it gets right, and tifffile the rest."""
