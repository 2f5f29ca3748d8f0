"""Telling a video from a picture, with no need of the library that reads it."""

from __future__ import annotations

# FFmpeg's names for the containers below. Others, such as playlists, may name further files or addresses.
DEMUXERS = "mov,matroska,avi,mpegts,mpeg,ogg,flv,asf,yuv4mpegpipe"

_STARTS = (b"\x1aE\xdf\xa3", b"\0\0\x01\xba", b"OggS", b"FLV\x01", b"0&\xb2u", b"YUV4MPEG2")
_BOXES = (b"ftyp", b"moov", b"mdat", b"wide", b"free")
_PICTURE_BRANDS = (b"avif", b"avis", b"heic", b"heix", b"mif1", b"msf1", b"crx ")


def is_video(start: bytes) -> bool:
    """From the first 512 bytes."""
    return (
        start.startswith(_STARTS)
        or (start[4:8] in _BOXES and start[8:12] not in _PICTURE_BRANDS)
        or start[8:12] == b"AVI "
        or (not start.startswith(b"GIF") and b"GGG" in (start[::188], start[4::192]))  # a transport stream
    )
