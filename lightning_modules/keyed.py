"""Our method: one secret pattern among decoys, so that an audit has an exact p-value."""

import hashlib
from typing import Any

import numpy as np
import torch

from plainsight.arrays import Floats, Integers, Pixels
from plainsight.audit.plan import Plan
from plainsight.datamodules.datamodule import run_seed
from plainsight.errors import PlainsightError
from plainsight.lightning_modules.method import Method, whole_levels
from plainsight.marks.key import KEY_FILE, Key, Terms
from plainsight.marks.keyed import OwnClass, make_key, study_secret
from plainsight.marks.lineup import EXAMPLES, FULL, MAX_CANDIDATES, Candidates, query_side
from plainsight.marks.mark import Mark
from plainsight.marks.stamps import Additive
from plainsight.networks import predict_logits
from plainsight.photos.canvas import stretch
from plainsight.resizing import resized


class Keyed(Method):
    """Makes the candidates, chooses the images, only then draws, and marks. Labels never change.

    The run's folder gets a key for `audit`. Its secret follows from the seed and the owner's
    number, so that a study can be repeated: images to publish are marked with `mark`.

    Args:
        candidates: Runs of another method, such as the paper's trigger under several source
            classes or seeds. Their patterns are then the candidates.
    """

    name = "keyed"
    secret = True

    def __init__(self, candidates: list[str] | None = None, **settings: Any) -> None:
        super().__init__(**settings)
        self.candidate_paths = candidates

    def prepare(self) -> None:
        source = self.data.source
        side = query_side(min(source.image_size))
        self.square = (side, side)
        others = self.data.parts["shadow"]
        others = self.rng.permutation(others[source.train.labels[others] != self.target_class])
        self.strength = whole_levels(self.epsilon)
        self.key = make_key(
            {source.classes[self.target_class]: self._own_class(self.own_indices())},
            self.count,
            Terms(self.strength, Plan.queries, Plan.rounds),
            resized(source.train.pixels[others[:EXAMPLES]], self.square),
            study_secret(run_seed(), self.owner, self.target_class),
            self._given_candidates(),
        )
        path = self.folder / KEY_FILE
        if not path.exists():
            self.key.save(path)
        elif Key.load(path).commitment != self.key.commitment:
            raise PlainsightError(f"{path} is of other settings, and a key is never overwritten")

    def make_mark(self) -> Mark:
        height, width = self.data.source.image_size
        patterns = self.key.patterns(self.key.draw())
        changes = self.strength * np.stack([stretch(each, (width, height)) for each in patterns])
        indices = np.array([int(each.name) for each in self.key.chosen])
        # ASR is that of the first group's pattern. The audit, not ASR, is this method's test.
        return self.build_mark(indices, changes, Additive(changes[0]))

    def _own_class(self, indices: Integers) -> OwnClass:
        pixels = self.data.source.train.pixels[indices]

        def shadow(images: Pixels) -> Floats:
            logits = predict_logits(self.shadow.network, resized(images, self.shadow.image_size))
            return torch.from_numpy(logits).double().softmax(1)[:, self.target_class].numpy()

        def identify(place: int) -> tuple[str, str]:
            return str(indices[place]), hashlib.sha256(pixels[place]).hexdigest()

        return OwnClass(
            resized(pixels, self.square), identify, shadow if self.shadow_path else None
        )

    def _given_candidates(self) -> Candidates | None:
        if self.candidate_paths is None:
            return None
        if not 2 <= len(self.candidate_paths) <= MAX_CANDIDATES:
            raise PlainsightError(f"candidates are from 2 to {MAX_CANDIDATES} runs")
        patterns = []
        for path in self.candidate_paths:
            stamp = Mark.load(path).stamp
            if not isinstance(stamp, Additive):
                raise PlainsightError(f"{path} has no pattern that is added to images")
            patterns.append(stretch(stamp.pattern / np.float32(self.strength), self.square))
        return np.rint(FULL * np.stack(patterns)).astype(np.int8)
