"""The gallery and the GPU.js page cite only what exists."""

import functools
import re
from pathlib import Path

import pytest

import gpukern

DOCS = Path(__file__).parents[2] / "docs"
GPUJS = (DOCS / "gpujs.md").read_text(encoding="utf-8")
OUR_COLUMN = "\n".join(line.split(" | ")[-1] for line in GPUJS.splitlines() if line.startswith("|"))


def test_every_name_that_the_gpujs_page_cites_exists():
    names = set(re.findall(r"`((?:gpukern|GPU|Kernel|Texture)(?:\.\w+)+)", GPUJS))
    assert len(names) > 40
    with gpukern.GPU("cpu") as gpu:
        owners = {"gpukern": gpukern, "GPU": gpu, "Kernel": gpukern.Kernel, "Texture": gpukern.Texture}
        for name in names:
            owner, *path = name.split(".")
            assert owner != "gpukern" or path[0] in gpukern.__all__, name
            assert path[-1] in dir(functools.reduce(getattr, path[:-1], owners[owner])), name


def test_every_setting_that_the_gpujs_page_cites_exists():
    settings = set(re.findall(r"`(\w+)=", OUR_COLUMN))
    assert len(settings) > 10
    assert [name for name in settings if not hasattr(gpukern.Kernel, f"set_{name}")] == []


@pytest.mark.parametrize("page", ["gallery.md", "gpujs.md", "pictures.md"])
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([\w/.-]+)", (DOCS / page).read_text(encoding="utf-8"))
    assert targets
    assert [target for target in targets if not (DOCS / target).is_file()] == []


def test_the_pictures_stay_small():
    assert sum(path.stat().st_size for path in (DOCS / "images").iterdir()) < 1_500_000
    assert (DOCS / "images" / "hero.jpg").stat().st_size < 150_000
