"""Small ICC profiles whose meaning is known, and the colours that they should give in sRGB."""

import itertools
import struct

import numpy as np

GAMMA = 563 / 256
WHITE = (0.9642, 1.0, 0.8249)
# The columns are red, green and blue in XYZ under D50, for Adobe RGB (1998) and for sRGB.
WIDE_XYZ = np.array([[0.60974, 0.20528, 0.14919], [0.31111, 0.62567, 0.06322], [0.01947, 0.06087, 0.74457]])
SRGB_XYZ = np.array([[0.43607, 0.38515, 0.14307], [0.22249, 0.71687, 0.06061], [0.01392, 0.09708, 0.71410]])


def encoded(light):
    light = np.clip(light, 0, 1)
    return np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def light_of_wide(colours):
    return colours**GAMMA @ np.linalg.solve(SRGB_XYZ, WIDE_XYZ).T


def _fixed(numbers):
    return np.rint(np.multiply(numbers, 65536)).astype(">i4").tobytes()


def _profile(kind, space, connection, tags):
    tags = {b"wtpt": b"XYZ \0\0\0\0" + _fixed(WHITE), **tags}
    table, data, start = struct.pack(">I", len(tags)), b"", 132 + 12 * len(tags)
    for name, content in tags.items():
        table += struct.pack(">4sII", name, start + len(data), len(content))
        data += content + bytes(-len(content) % 4)
    header = struct.pack(
        ">I4xI4s4s4s12x4s28x", start + len(data), 0x02100000, kind, space, connection, b"acsp"
    )
    return (header + _fixed(WHITE)).ljust(128, b"\0") + table + data


def _power(gamma):
    return struct.pack(">4s4xIH", b"curv", 1, round(gamma * 256))


def _rgb(matrix):
    columns = {bytes([c]) + b"XYZ": b"XYZ \0\0\0\0" + _fixed(matrix[:, n]) for n, c in enumerate(b"rgb")}
    curves = dict.fromkeys((b"rTRC", b"gTRC", b"bTRC"), _power(GAMMA))
    return _profile(b"mntr", b"RGB ", b"XYZ ", columns | curves)


def _inks():
    """Every ink is grey, and takes 25 from the paper's lightness of 100."""
    lab = [(65280 * (1 - sum(inks) / 4), 32768, 32768) for inks in itertools.product((0, 1), repeat=4)]
    table = struct.pack(">4s4x4B", b"mft2", 4, 3, 2, 0) + _fixed(np.eye(3)) + struct.pack(">HH", 2, 2)
    numbers = np.rint(np.concatenate([[0, 65535] * 4, np.ravel(lab), [0, 65535] * 3]))
    return _profile(b"scnr", b"CMYK", b"Lab ", {b"A2B0": table + numbers.astype(">u2").tobytes()})


WIDE, NARROW, INKS = _rgb(WIDE_XYZ), _rgb(SRGB_XYZ @ (0.7 * np.eye(3) + 0.1)), _inks()
GREY = _profile(b"mntr", b"GRAY", b"XYZ ", {b"kTRC": _power(1.5)})
