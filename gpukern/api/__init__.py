"""What users call: kernels, GPUs, textures, `combine`, and GPU.js's spellings of them."""
