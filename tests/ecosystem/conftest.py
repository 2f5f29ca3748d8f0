import pytest

import gpukern


@pytest.fixture
def worker(new_gpu, monkeypatch):
    """A new default GPU, which is where unpickled kernels and textures arrive."""
    gpu = new_gpu()
    monkeypatch.setattr(gpukern.api.default, "_default", gpu)
    return gpu
