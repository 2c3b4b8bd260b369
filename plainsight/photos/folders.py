"""Finding the images in a folder, or in a folder of class folders."""

from collections.abc import Iterator
from pathlib import Path

from plainsight.errors import PlainsightError

MARKED = {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".tif", ".tiff", ".avif"}
MARKED |= {".heic", ".heif", ".hif"}
# These are listed too, so that the owner hears why they were not marked.
SUFFIXES = MARKED | {".gif", ".bmp", ".ppm", ".pgm"}

# Where Synology's indexer and macOS's archiver keep their own copies.
SYSTEM_FOLDERS = {"@eaDir", "__MACOSX"}


def find_images(folder: Path) -> list[Path]:
    """The images directly in `folder`, sorted by name."""
    entries = _entries(folder)
    images = [path for path in entries if _is_image(path)]
    if not images:
        hint = "; its subfolders are not searched" if any(map(Path.is_dir, entries)) else ""
        raise PlainsightError(f"{folder} holds no images{hint}")
    return images


def find_all(folder: Path) -> list[Path]:
    """The images in `folder` at any depth, sorted."""
    images = list(_walk(folder))
    if not images:
        raise PlainsightError(f"{folder} holds no images")
    return images


def find_classes(folder: Path) -> dict[str, list[Path]]:
    """Each class folder's name with its images, at any depth, as torchvision reads them."""
    classes = {path.name: list(_walk(path)) for path in _entries(folder) if path.is_dir()}
    if not any(classes.values()):
        raise PlainsightError(f"{folder} holds no class folders with images")
    return {name: images for name, images in classes.items() if images}


def _walk(folder: Path) -> Iterator[Path]:
    for path in _entries(folder):
        if _is_image(path):
            yield path
        elif path.is_dir() and not path.is_symlink():
            yield from _walk(path)


def _entries(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise PlainsightError(f"{folder} is not a folder")
    visible = (
        path
        for path in folder.iterdir()
        if not path.name.startswith(".") and path.name not in SYSTEM_FOLDERS
    )
    return sorted(visible, key=lambda path: path.name)


def _is_image(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and path.is_file()
