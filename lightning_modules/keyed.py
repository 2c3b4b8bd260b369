"""Our method: one secret pattern among decoys, so that an audit has an exact p-value."""

import hashlib
from typing import Any

import numpy as np
import torch

from plainsight.arrays import Integers
from plainsight.audit.plan import Plan
from plainsight.datamodules.datamodule import run_seed
from plainsight.errors import PlainsightError
from plainsight.lightning_modules.method import Method
from plainsight.marks.key import KEY_FILE, Key, Terms
from plainsight.marks.keyed import OwnClass, make_key, study_secret
from plainsight.marks.lineup import EXAMPLES, FULL, MAX_CANDIDATES, MAX_SIDE, MIN_SIDE, Candidates
from plainsight.marks.mark import Mark
from plainsight.marks.stamps import Additive
from plainsight.networks import predict_logits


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
        height, width = source.image_size
        if height != width or not MIN_SIDE <= height <= MAX_SIDE:
            raise PlainsightError(
                f"keyed needs squares of {MIN_SIDE} to {MAX_SIDE} pixels: set --data.image_size"
            )
        others = self.data.parts["shadow"]
        others = self.rng.permutation(others[source.train.labels[others] != self.target_class])
        self.strength = int(self.epsilon * 255 + 0.02)
        self.key = make_key(
            {source.classes[self.target_class]: self._own_class(self.own_indices())},
            self.count,
            Terms(self.strength, Plan.queries, Plan.rounds),
            source.train.pixels[others[:EXAMPLES]],
            study_secret(run_seed(), self.owner, self.target_class),
            self._given_candidates(),
        )
        path = self.folder / KEY_FILE
        if not path.exists():
            self.key.save(path)
        elif Key.load(path).commitment != self.key.commitment:
            raise PlainsightError(f"{path} is of other settings, and a key is never overwritten")

    def make_mark(self) -> Mark:
        changes = self.strength * np.stack(self.key.patterns(self.key.draw()))
        indices = np.array([int(each.name) for each in self.key.chosen])
        # ASR is that of the first group's pattern. The audit, not ASR, is this method's test.
        return self.build_mark(indices, changes, Additive(changes[0]))

    def _own_class(self, indices: Integers) -> OwnClass:
        pixels, losses = self.data.source.train.pixels[indices], None
        if self.shadow_path:
            logits = torch.from_numpy(predict_logits(self.shadow.network, pixels))
            losses = -logits.log_softmax(1)[:, self.target_class].double().numpy()

        def identify(place: int) -> tuple[str, str]:
            return str(indices[place]), hashlib.sha256(pixels[place]).hexdigest()

        return OwnClass(pixels, identify, losses)

    def _given_candidates(self) -> Candidates | None:
        if self.candidate_paths is None:
            return None
        if not 2 <= len(self.candidate_paths) <= MAX_CANDIDATES:
            raise PlainsightError(f"candidates are from 2 to {MAX_CANDIDATES} runs")
        patterns = []
        for path in self.candidate_paths:
            stamp = Mark.load(path).stamp
            if (
                not isinstance(stamp, Additive)
                or stamp.pattern.shape[:2] != self.data.source.image_size
            ):
                raise PlainsightError(f"{path} has no pattern to add to images of this size")
            patterns.append(stamp.pattern / max(self.strength, 1))
        return np.rint(FULL * np.clip(patterns, -1, 1)).astype(np.int8)
