"""Audit a pretrained classifier, which never saw a mark, with many keys, and count accusations.

python -m benchmarks.pretrained imagenette/train timm:resnet18.a1_in1k --keys 100
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.stats import binom
from tqdm import tqdm

from plainsight.audit.suspects.opening import open_suspect
from plainsight.audit.suspects.options import SuspectOptions
from plainsight.audit.suspects.wrappers import LabelsOnly
from plainsight.audit.verdict import audit_in_memory
from plainsight.marks.key import Key, Terms
from plainsight.marks.keyed import OwnClass, make_key, spread, study_secret
from plainsight.marks.lineup import MAX_SIDE
from plainsight.networks import mixed_precision
from plainsight.photos.folders import find_classes
from plainsight.photos.thumbnails import thumbnails

LEVELS = (0.5, 0.05, 0.01)
PHOTOS_A_CLASS, PHOTOS_AN_OWNER, MARKED = 100, 40, 25


def keys(folder: Path, suspect: str, count: int, queries: int) -> Iterator[Key]:
    """Owners take the classes in turn. Each has a fresh secret and its own choice of photos."""
    photos = {}
    for label, paths in find_classes(folder).items():
        read, _ = thumbnails(spread(paths, PHOTOS_A_CLASS), MAX_SIDE, markable=False)
        photos[label] = np.stack([each.pixels for each in read])
    for owner in range(count):
        label = list(photos)[owner % len(photos)]
        pixels = np.random.default_rng(owner).permutation(photos[label])[:PHOTOS_AN_OWNER]
        own = OwnClass(pixels, lambda index: (f"{index}.jpg", "0" * 64))
        others = np.concatenate([photos[name] for name in photos if name != label])
        terms = Terms(strength=16, queries=queries, rounds=1)
        yield make_key({label: own}, MARKED, terms, others, study_secret(suspect, owner))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of class folders")
    parser.add_argument("suspect")
    parser.add_argument("--keys", type=int, default=100)
    parser.add_argument("--queries", type=int, default=200)
    parser.add_argument("--size", type=int, help="run the model below its own size, to save time")
    parser.add_argument("--labels-only", action="store_true")
    options = parser.parse_args()

    suspect = open_suspect(options.suspect, SuspectOptions(size=options.size))
    suspect = LabelsOnly(suspect) if options.labels_only else suspect
    owners = keys(options.photos, options.suspect, options.keys, options.queries)
    with mixed_precision():
        bar = tqdm(owners, total=options.keys, disable=None)
        verdicts = [audit_in_memory(key, suspect) for key in bar]
    # Inconclusive audits cannot accuse, so counting them would flatter the result.
    p_values = [each.p_value for each in verdicts if each.verdict != "inconclusive"]
    print(f"{suspect.name}: {len(p_values)} of {len(verdicts)} audits were conclusive")
    too_many = False
    for level in LEVELS:
        accused = sum(p_value <= level for p_value in p_values)
        allowed = int(binom.ppf(0.999, len(p_values), level))
        print(f"  p ≤ {level}: {accused}; the 99.9% binomial quantile is {allowed}")
        too_many |= accused > allowed
    if too_many or not p_values:
        sys.exit("error: too many accusations" if too_many else "error: nothing was tested")


if __name__ == "__main__":
    main()
