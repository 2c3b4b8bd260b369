"""The keyed method up to the draw: choosing the images, and making the candidates and the key."""

import hashlib
import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from typing import TypeVar

import numpy as np

from plainsight.arrays import Integers, Pixels
from plainsight.errors import PlainsightError
from plainsight.marks.carriers import generated_carriers
from plainsight.marks.choosing import Shadow, best_first, is_grey, liking
from plainsight.marks.key import Chosen, Key, Terms
from plainsight.marks.lineup import EXAMPLES, FULL, Candidates, Examples, Group, Lineup
from plainsight.marks.patterns import make_candidates
from plainsight.resizing import resized

CHOICES = {1: 128, 2: 48, 3: 24, 4: 20}
"""Candidates for each of so many groups, so that small p-values are within reach; otherwise 16."""
TEACHING = 40
"""The images that it takes to be worth another group."""
MAX_COUNT = 100_000
PROBED = 32
"""The most originals of a group that the key keeps at full size, for queries."""
THUMBNAIL = 64
FAINT_AMPLITUDE = 12
"""A mark that is kept faint is put on queries this strongly, in 8-bit levels."""

Item = TypeVar("Item")


@dataclass(frozen=True, eq=False)
class OwnClass:
    """An owner's images of one class."""

    pixels: Pixels
    identify: Callable[[int], tuple[str, str]]
    """An image's name and SHA-256."""
    shadow: Shadow | None = None


def spread(items: Sequence[Item], most: int) -> list[Item]:
    """At most `most` items, evenly spaced."""
    count = min(most, len(items))
    return [items[place * len(items) // count] for place in range(count)]


def group_count(count: int, strength: float | None) -> int:
    """Groups average out a model's whims, but each needs enough images to teach its pattern."""
    return min(max(count // TEACHING, 2), 3 if strength is None else 4)


def study_secret(*identity: object) -> bytes:
    """A secret that anyone can repeat from a seed and an owner's number. Never for real owners."""
    return hashlib.sha256(repr(("study", *identity)).encode()).digest()


def make_key(
    classes: Mapping[str, OwnClass],
    count: int,
    terms: Terms,
    others: Pixels | None = None,
    secret: bytes | None = None,
    candidates: Candidates | None = None,
) -> Key:
    """`others` show none of the `classes`. Given `candidates` serve every group."""
    secret = secret or secrets.token_bytes(32)
    rng = np.random.default_rng(list(hashlib.sha256(b"lineup" + secret).digest()))
    counts = _deal(count, {label: len(own.pixels) for label, own in classes.items()})
    members: list[tuple[str, Integers]] = []
    examples = {}
    for label, share in counts.items():
        own = classes[label]
        order = best_first(own.pixels, own.shadow)
        groups = min(share, ceil(group_count(count, terms.strength) / len(counts)))
        members += [(label, order[group:share:groups]) for group in range(groups)]
        # Marked images come last, since a model that knows the mark may need it to know them.
        typical = np.concatenate([rng.permutation(order[share:]), order[:share][::-1]])[:EXAMPLES]
        elsewhere = [each.pixels for name, each in classes.items() if name != label]
        carriers = _carriers([*elsewhere, *([] if others is None else [others])], own.pixels, rng)
        examples[label] = Examples(own.pixels[typical], carriers)

    originals = [classes[label].pixels[places] for label, places in members]
    if candidates is None:
        grey = bool(np.concatenate([is_grey(images) for images in originals]).mean() > 0.5)
        shape = (len(members), CHOICES.get(len(members), 16), originals[0].shape[1])
        pools = list(make_candidates(*shape, rng, faint=terms.strength is None, grey=grey))
    else:
        pools = [candidates] * len(members)
    amplitude = FAINT_AMPLITUDE if terms.strength is None else max(round(terms.strength), 1)
    made = [
        Group(
            label,
            pool,
            images[:PROBED],
            liking(classes[label].shadow, images, amplitude / FULL * pool),
        )
        for (label, _), pool, images in zip(members, pools, originals, strict=True)
    ]
    lineup = Lineup(tuple(made), examples, amplitude)
    chosen = tuple(
        Chosen(*classes[label].identify(place), group)
        for group, (label, places) in enumerate(members)
        for place in places.tolist()
    )
    side = min(lineup.side, THUMBNAIL)
    thumbnails = np.concatenate([resized(images, (side, side)) for images in originals])
    return Key(lineup, chosen, thumbnails, terms, secret)


def require_count(count: int, available: int) -> None:
    if not 0 < count <= MAX_COUNT:
        raise PlainsightError(f"the count is from 1 to {MAX_COUNT:,}, not {count}")
    if count > available:
        raise PlainsightError(f"too few images to mark {count}: only {available} can be marked")


def _deal(count: int, sizes: Mapping[str, int]) -> dict[str, int]:
    """The same number for each class, as far as its size allows."""
    require_count(count, sum(sizes.values()))
    counts = {}
    for done, label in enumerate(sorted(sizes, key=sizes.__getitem__)):
        counts[label] = min(sizes[label], count // (len(sizes) - done))
        count -= counts[label]
    return {label: counts[label] for label in sizes if counts[label]}


def _carriers(stacks: list[Pixels], own: Pixels, rng: np.random.Generator) -> Pixels:
    if not stacks:
        return generated_carriers(EXAMPLES, own.shape[1], rng)
    pool = np.concatenate([stack[rng.permutation(len(stack))[:EXAMPLES]] for stack in stacks])
    return pool[rng.permutation(len(pool))[:EXAMPLES]]
