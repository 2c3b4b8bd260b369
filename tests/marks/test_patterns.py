import io

import numpy as np
import pytest
from PIL import Image

from plainsight.marks.key import Terms
from plainsight.marks.keyed import OwnClass, make_key
from plainsight.marks.lineup import FULL
from plainsight.marks.patterns import make_candidates
from plainsight.resizing import resized


def candidates(side=32, *, faint=False, grey=False):
    made = make_candidates(4, 20, side, np.random.default_rng(0), faint=faint, grey=grey)
    return made.reshape(-1, side, side, 3) / FULL


def test_most_of_every_strong_pattern_outlasts_shrinking_and_jpeg():
    small = resized(np.rint(128 + 16 * candidates()).astype(np.uint8), (24, 24))
    shares = []
    for image in small:
        Image.fromarray(image).save(file := io.BytesIO(), "JPEG", quality=75)
        before, after = image - 128.0, np.asarray(Image.open(file)) - 128.0
        shares.append(np.vdot(before, after) / np.vdot(before, before))
    assert min(shares) > 0.5


def test_a_faint_pattern_is_green_against_magenta_unless_the_images_are_grey():
    red, green, blue = np.moveaxis(candidates(128, faint=True), -1, 0)
    assert np.array_equal(red, blue)
    assert (red * green <= 0).all()
    assert not np.ptp(candidates(128, faint=True, grey=True), axis=-1).any()


@pytest.mark.parametrize("grey", [False, True])
@pytest.mark.parametrize("side", [16, 128])
def test_a_groups_faint_patterns_are_about_as_strong_and_lie_at_all_heights(side, grey):
    energy = np.square(candidates(side, faint=True, grey=grey)[:20]).mean(axis=(2, 3))
    assert np.sqrt(energy.mean(axis=1)) == pytest.approx(0.39, abs=0.07)
    heights = energy @ np.arange(side) / energy.sum(axis=1) / side
    assert np.histogram(heights, bins=4, range=(0, 1))[0].min() >= 3


@pytest.mark.parametrize(("count", "strength"), [(1, 16), (25, 16), (250, 16), (250, None)])
def test_any_count_can_reach_a_p_value_below_the_default_level(count, strength):
    pixels = np.random.default_rng(0).integers(0, 256, (250, 16, 16, 3), np.uint8)
    own = {"bird": OwnClass(pixels, lambda place: (str(place), ""))}
    lineup = make_key(own, count, Terms(strength, 5000, 4)).lineup
    assert lineup.choices ** -len(lineup.groups) < (0.01 if count == 1 else 0.001)
