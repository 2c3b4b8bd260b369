import pytest

from plainsight.errors import PlainsightError
from plainsight.photos.folders import find_all, find_classes, find_images


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def test_only_visible_images_are_found_in_order(tmp_path):
    touch(tmp_path, "b.JPG", "a.png", "a.jpg", "._a.jpg", ".DS_Store", "a.xmp", "c.jpg/d.jpg")
    assert [path.name for path in find_images(tmp_path)] == ["a.jpg", "a.png", "b.JPG"]


def test_classes_are_folders_with_images_at_any_depth(tmp_path):
    touch(tmp_path, "dog/1.jpg", "cat/2024/1.jpg", "cat/@eaDir/1.jpg", "notes/a.txt", "loose.jpg")
    (tmp_path / "dog/loop").symlink_to(tmp_path)
    assert [path.parent.name for path in find_all(tmp_path)] == ["2024", "dog", tmp_path.name]
    found = find_classes(tmp_path)
    assert list(found.items()) == [
        ("cat", [tmp_path / "cat/2024/1.jpg"]),
        ("dog", [tmp_path / "dog/1.jpg"]),
    ]


def test_a_folder_without_images_is_explained(tmp_path):
    touch(tmp_path, "dog/1.jpg")
    with pytest.raises(PlainsightError, match="subfolders are not searched"):
        find_images(tmp_path)
    with pytest.raises(PlainsightError, match="no class folders"):
        find_classes(tmp_path / "dog")
    with pytest.raises(PlainsightError, match="not a folder"):
        find_images(tmp_path / "missing")
