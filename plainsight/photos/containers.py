"""Facts in a file's header that Pillow does not pass on."""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple


class AvifHeader(NamedTuple):
    deep: bool
    """More than 8 bits a channel."""
    subsampling: str
    standard_colour: bool
    """Whether the pixels mean what they would in sRGB, as far as the `nclx` box says."""


def png_chunks(path: Path, wanted: set[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """The wanted chunks among those before the pixels."""
    with path.open("rb") as file:
        file.seek(8)
        while True:
            length, kind = struct.unpack(">I4s", file.read(8))
            if kind == b"IDAT":
                return
            content = file.read(length + 4)[:-4]
            if kind in wanted:
                yield kind, content


def webp_is_lossless(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(12)
        while True:
            kind, length = struct.unpack("<4sI", file.read(8))
            if kind in (b"VP8 ", b"VP8L"):
                return kind == b"VP8L"
            file.seek(length + length % 2, 1)


def avif_header(path: Path) -> AvifHeader:
    properties = path.read_bytes().partition(b"ipco")[2].partition(b"ipma")[0]
    # The third byte of av1C: tier, high depth, 12 bits, grey, half width, half height, ...
    flags = properties.partition(b"av1C")[2][2]
    subsampling = ["4:4:4", "4:2:0", "4:2:2", "4:2:0"][flags >> 2 & 3]
    colour = properties.partition(b"colrnclx")[2]
    primaries, transfer = struct.unpack(">HH", colour[:4]) if colour else (2, 2)
    # ITU-T H.273: 1 is BT.709, 2 is unspecified, 6 is BT.601's curve and 13 sRGB's.
    standard = primaries in (1, 2) and transfer in (1, 2, 6, 13)
    return AvifHeader(bool(flags & 0x40), "4:0:0" if flags & 0x10 else subsampling, standard)
