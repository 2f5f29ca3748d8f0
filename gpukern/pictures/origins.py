"""How a photo's colour profile and depth pass to what is made from it, and a warning where they cannot."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ..core.origin import ORDINARY, Origin
from ..core.sites import warn
from ..errors import KernelWarning
from . import profiles

FILE_DEPTH = "file_depth"  # a key of `Image.info`, which Pillow hands on to an image that has lost the bits


def profile_in(image: Any, *spaces: bytes) -> bytes | None:
    """A Pillow image's profile, if it is for one of these spaces. Viewers ignore a damaged one too."""
    profile = image.info.get("icc_profile")
    fits = isinstance(profile, bytes) and profiles.space_of(profile) in spaces
    return profile if fits and profiles.is_sound(profile) else None


def origin_of_image(image: Any, depth: int) -> Origin:
    """CMYK and Lab become sRGB as they are read, so their profiles end there."""
    is_converted = image.mode in ("CMYK", "LAB")
    return Origin(None if is_converted else profile_in(image, profiles.RGB, profiles.GREY), depth)


def origin_on(operand: object) -> Origin:
    """Of a handle or a host array."""
    return getattr(operand, "origin", ORDINARY)


def inherited(operands: Iterable[Any]) -> Origin:
    """That of a picture that a kernel draws from these."""
    return merged(origin_on(operand) for operand in operands if operand.form.picture)


def merged(sources: Iterable[Origin]) -> Origin:
    """The greatest depth and the first profile, with a colour one before a grey one."""
    origins = [origin for origin in sources if origin != ORDINARY]
    if len(origins) < 2:
        return origins[0] if origins else ORDINARY
    found = [origin.profile for origin in origins if origin.profile]
    found = [profile for profile in found if profiles.space_of(profile) == profiles.RGB] or found
    if not all(profiles.alike(found[0], other) for other in found):
        warn(
            "pictures with different colour profiles are mixed here, and the result has the first one's.\n"
            'Hint: load each with load_image(path, convert="srgb").',
            KernelWarning,
        )
    return Origin(found[0] if found else None, max(origin.depth for origin in origins))


class LatestPhoto:
    """Arrays carry no origin, so this notices when one is saved that may have come from an unusual photo."""

    def __init__(self) -> None:
        self._photo: tuple[str, Origin, list[int]] | None = None

    def remember(self, name: str, origin: Origin, size: tuple[int, int]) -> None:
        if origin.profile and profiles.alike(origin.profile, None):
            origin = origin._replace(profile=None)
        self._photo = None if origin == ORDINARY else (name, origin, sorted(size))

    def forget(self) -> None:
        self._photo = None

    def check(self, size: tuple[int, ...] | None, without_profile: bool, in_bytes: bool) -> None:
        """Warn once. A picture that gives its `size` is suspected only if that is the photo's."""
        if (photo := self._photo) is None:
            return
        name, origin, own_size = photo
        lost = ["colour profile"] * (without_profile and origin.profile is not None)
        lost += [f"{origin.depth} bits"] * (in_bytes and origin.depth > 8)
        if lost and (size is None or sorted(size) == own_size):
            self.forget()
            warn(
                f"this picture is saved without the {' and the '.join(lost)} of {name}, which arrays do not "
                "carry.\nHint: if it was made from that photo, start from image_to_array(photo) and save "
                'with like=photo; if not, give profile="srgb" and depth=8.',
                KernelWarning,
            )

    def check_played(self, size: tuple[int, ...]) -> None:
        """The same, for an array in a window or an animation, where all is sRGB."""
        if (photo := self._photo) and photo[1].profile and sorted(size) == photo[2]:
            self.forget()
            warn(
                f"this array is taken as sRGB, but {photo[0]} has another colour profile.\n"
                'Hint: if it was made from that photo, load it with load_image(path, convert="srgb").',
                KernelWarning,
            )


latest_photo = LatestPhoto()
