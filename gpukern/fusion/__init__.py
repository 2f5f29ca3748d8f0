"""`combine`: ordinary Python around kernels, with everything kept on the device and fused where it can be."""
