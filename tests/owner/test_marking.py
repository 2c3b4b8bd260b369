import shutil
import stat
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from plainsight.errors import PlainsightError
from plainsight.marks.key import Key
from plainsight.owner import audit, check, mark, verify
from plainsight.owner.marking import Marking
from tests.authority import authority
from tests.owner.world import guilty, picture, write_photos


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


def again(photos, marked, **changes):
    settings = {"label": "bird", "key": marked.key, "out": marked.out, "count": 10, "strength": 16}
    return mark(photos, **settings | changes)


def test_only_the_marked_files_are_written_and_within_strength(photos, marked):
    files = list(marked.out.iterdir())
    assert len(files) == 10
    for path in files:
        change = np.asarray(Image.open(path), int) - np.asarray(Image.open(photos / path.name))
        assert np.abs(change).max() == 16
    assert stat.S_IMODE(marked.key.stat().st_mode) == 0o600
    key = Key.load(marked.key)
    assert key.secret.hex() not in f"{marked} {marked!r} {key!r}"
    assert marked.key.with_name("k.commitment").read_text().strip() == key.commitment


def test_every_key_has_a_fresh_secret(photos, marked, tmp_path):
    other = again(photos, marked, key=tmp_path / "k2", out=tmp_path / "pub2")
    assert Key.load(other.key).secret != Key.load(marked.key).secret
    assert contents(other.out) != contents(marked.out)


def test_resuming_keeps_the_key_and_the_draw(photos, marked):
    key, whole = marked.key.read_bytes(), contents(marked.out)
    for path in list(marked.out.iterdir())[:4]:
        path.unlink()
    again(photos, marked)
    assert (marked.key.read_bytes(), contents(marked.out)) == (key, whole)


@pytest.mark.parametrize("change", [{"count": 11}, {"strength": 8}, {"label": "cat"}])
def test_a_key_is_never_overwritten(photos, marked, change):
    key = marked.key.read_bytes()
    with pytest.raises(PlainsightError, match=f"another --{next(iter(change))}"):
        again(photos, marked, **change)
    assert marked.key.read_bytes() == key


def test_a_key_does_not_go_on_with_other_images(marked, tmp_path):
    with pytest.raises(PlainsightError, match="has changed"):
        again(write_photos(tmp_path / "other", 40, colour=(9, 9, 200)), marked)


def test_bad_requests_leave_no_key(photos, marked, tmp_path):
    (tmp_path / "empty").mkdir()
    key, out = tmp_path / "new", tmp_path / "out"
    for images, changes, message in [
        (tmp_path / "empty", {}, "no images"),
        (photos, {"count": 41}, "too few images"),
        (photos, {"count": 0}, "count is from 1"),
        (photos, {"label": None}, "pass --label"),
        (photos, {"strength": 0}, "strength"),
        (photos, {"queries": 20}, "budget"),
        (photos, {"key": out / "key"}, "key would be published"),
        (photos, {"out": photos}, "originals would be published"),
        (photos, {"out": marked.out}, "not of this key"),
        (photos, {"shadow": "missing.ckpt"}, "no shadow model"),
        (photos, {"outside": "7"}, "second step"),
    ]:
        with pytest.raises(PlainsightError, match=message):
            again(images, marked, **{"key": key, "out": out} | changes)
        assert not key.exists() and not out.exists()


def test_class_folders_and_stray_files(tmp_path):
    write_photos(tmp_path / "set" / "bird", 8)
    write_photos(tmp_path / "set" / "ship", 3, colour=(60, 60, 200), start=50)
    (tmp_path / "set" / "bird" / "notes.txt").write_text("not an image")
    (tmp_path / "set" / "bird" / "broken.png").write_bytes(b"nor this")
    before = contents(tmp_path / "set")
    done = mark(tmp_path / "set", key=tmp_path / "k", out=tmp_path / "pub", count=9)
    assert sorted(path.parts[0] for path in contents(done.out)) == ["bird"] * 6 + ["ship"] * 3
    assert [each.path.name for each in done.refused] == ["broken.png"]
    assert min(each.psnr for each in done.marked) >= 36
    assert contents(tmp_path / "set") == before


@pytest.mark.parametrize(("strength", "size"), [(16, "30,000"), (8, "10,000"), (None, "10,000")])
def test_the_summary_says_in_how_large_a_training_set_the_images_are_found(strength, size):
    summary = str(Marking(Path("a.key"), "", Path("out"), strength, [None] * 300, []))
    assert f"training set of about {size}." in summary
    assert ("fine-tunes" in summary) == (strength != 16)


def test_a_shadow_chooses_the_images_that_it_gets_wrong(tmp_path, runs, tiny_source):
    folder = shutil.copytree(tiny_source / "train" / "cat", tmp_path / "cats")
    for number in range(3):
        shutil.copy(tiny_source / "train" / "ant" / f"{number}.png", folder / f"odd{number}.png")
    shadow = str(runs / "shadow" / "model.ckpt")
    done = mark(folder, label="cat", key=tmp_path / "k", out=tmp_path / "p", count=3, shadow=shadow)
    assert sorted(path.stem for path in done.out.iterdir()) == ["odd0", "odd1", "odd2"]


def test_grey_images_get_patterns_that_they_can_hold(tmp_path):
    (tmp_path / "grey").mkdir()
    for number in range(6):
        Image.fromarray(picture(number)).convert("L").save(tmp_path / "grey" / f"{number}.png")
    done = mark(tmp_path / "grey", label="x-ray", key=tmp_path / "k", out=tmp_path / "pub")
    assert not np.ptp(Key.load(done.key).lineup.groups[0].candidates, axis=-1).any()
    assert check([done.out], key=done.key).carrying == 6


def test_a_dated_draw_in_two_steps(photos, tmp_path):
    settings = {"label": "bird", "key": tmp_path / "k", "out": tmp_path / "pub", "count": 10}
    settings |= {"strength": 16, "beacon": "round 99"}
    with authority(tmp_path / "tsa") as (url, root):
        assert not mark(photos, **settings, timestamp=url).marked
    assert not (tmp_path / "pub").exists()
    done = mark(photos, **settings, outside="c0ffee")
    with pytest.raises(PlainsightError, match="another outside value"):
        mark(photos, **settings, outside="decaf")

    audit(key=done.key, suspect=guilty(photos, done.out), out=tmp_path / "ev", queries=800)
    checked = verify(tmp_path / "ev", commitment=done.commitment, root=root)
    assert checked.verdict.verdict == "detected"
    assert "a trusted authority" in checked.dated
    assert "c0ffee" in str(checked) and "No outside value" not in str(checked)
    assert "UNKNOWN" in verify(tmp_path / "ev").dated


def test_check_tells_marked_copies_from_unmarked_and_unrelated_ones(photos, marked, tmp_path):
    path = min(marked.out.iterdir())
    Image.open(path).resize((96, 96)).save(tmp_path / "a.jpg", quality=80)
    shutil.copy(photos / path.name, tmp_path / "b.png")
    Image.fromarray(picture(999)).save(tmp_path / "c.png")
    found = check([tmp_path / name for name in ("a.jpg", "b.png", "c.png")], key=marked.key).copies
    assert [(each.original, each.share > 0) for each in found] == [
        (path.name, True),
        (path.name, False),
        (None, False),
    ]
