"""Sleeper Agent beside the Adversarial Robustness Toolbox's.

Both choose the same number of images by gradient norm and take the same steps on the same shadow.
The Toolbox has no augmentation, so ours is switched off. Neither retrains: that is `fit`'s own row.
"""

import io
import multiprocessing
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.speed.harness import Bench, Row, ratios
from plainsight.arrays import Pixels
from plainsight.cli.trainer import run
from plainsight.datamodules.loading import load_source
from plainsight.datamodules.source import Images, halves
from plainsight.lightning_modules.gradient_matching import gradient_direction
from plainsight.marks.mark import Mark
from plainsight.networks import Network, load_checkpoint, to_inputs
from plainsight.studies.runs import flags

NAME = "Sleeper Agent, against ART's"
FRACTION, COUNT, STEPS = 0.2, 125, 48
SOURCE, TARGET = 3, 2
# Its steps act inside a tanh. This start gave it the lowest mismatch of 0.1, 0.2, 0.4 and 0.8.
TOOLBOX_LR = 0.4


def rows(bench: Bench) -> Iterator[Row]:
    if not find_spec("art"):
        yield Row(NAME, [], note="it needs adversarial-robustness-toolbox")
        return
    multiprocessing.set_start_method("fork", force=True)  # Its loader's worker cannot be spawned.
    source = load_source(bench.data)
    shadow_half, clean_half = (
        source.train[half] for half in halves(source.train.labels, 0, FRACTION)
    )
    sources = shadow_half.pixels[shadow_half.labels == SOURCE]
    shadow = _fit(bench, "shadow", {"trainer.max_epochs": 4})
    network = load_checkpoint(shadow).network.requires_grad_()
    settings = {"model.shadow": shadow, "model.count": COUNT, "model.augment": False}
    mark = Mark.load(_fit(bench, "sleeper-agent", settings | {"model.steps": 1}))
    _toolbox(network, mark, sources, clean_half, steps=1)  # Both have now done their imports.
    made: dict[str, Pixels] = {}

    def ours() -> None:
        mark = Mark.load(_fit(bench, "sleeper-agent", settings | {"model.steps": STEPS}))
        made["ours"] = (source.train.pixels[mark.indices] + mark.changes).astype(np.uint8)

    def theirs() -> None:
        made["theirs"] = _toolbox(network, mark, sources, clean_half, STEPS)

    fast, slow = bench.in_turns(lambda: bench.seconds(ours), lambda: bench.seconds(theirs))
    note = f"small network, {COUNT} images, {STEPS} steps"
    yield Row(NAME, ratios(slow, fast), at_least=2, note=note)

    def direction(pixels: Pixels) -> torch.Tensor:
        return gradient_direction(
            network, [(to_inputs(pixels), torch.full((len(pixels),), TARGET))]
        )

    assert mark.stamp is not None
    wanted = direction(mark.stamp.apply(sources))
    cosines = {name: float(direction(pixels) @ wanted) for name, pixels in made.items()}
    note = f"on the saved 8-bit images: {cosines['ours']:.3f} and {cosines['theirs']:.3f}"
    result = [cosines["ours"] / cosines["theirs"]]
    yield Row("  its gradients' cosine, over ART's", result, at_least=0.99, note=note)


def _fit(bench: Bench, config: str, settings: dict[str, Any]) -> Path:
    folder = bench.folder()
    common = {"data.source": bench.data, "data.fraction": FRACTION, "trainer.accelerator": "cpu"}
    common |= {"trainer.logger": False, "trainer.limit_val_batches": 0}
    with redirect_stdout(io.StringIO()):
        run(["fit", *flags(config, common | settings | {"trainer.default_root_dir": folder})])
    return folder


def _toolbox(network: Network, mark: Mark, sources: Pixels, train: Images, steps: int) -> Pixels:
    from art.attacks.poisoning import SleeperAgentAttack
    from art.estimators.classification import PyTorchClassifier

    assert mark.stamp is not None
    images, queries = (to_inputs(each).contiguous().numpy() for each in (train.pixels, sources))
    one_hot = np.eye(train.labels.max() + 1, dtype=np.float32)
    labels, own = one_hot[train.labels], np.flatnonzero(train.labels == TARGET)
    loss, shape = torch.nn.CrossEntropyLoss(), images.shape[1:]
    attack = SleeperAgentAttack(
        PyTorchClassifier(
            network, loss, shape, len(one_hot), clip_values=(0, 1), device_type="cpu"
        ),
        percent_poison=(COUNT + 0.5) / len(own),
        patch=mark.stamp.pattern.transpose(2, 0, 1) / 255,
        indices_target=own,
        epsilon=mark.epsilon,
        max_trials=1,
        max_epochs=steps,
        learning_rate_schedule=(
            [TOOLBOX_LR / 10**drops for drops in range(4)],
            [0, *(steps * eighths // 8 for eighths in (3, 5, 7))],
        ),
        selection_strategy="max-norm",
        class_source=SOURCE,
        class_target=TARGET,
        verbose=0,
    )
    with redirect_stderr(io.StringIO()):
        wanted = one_hot[[TARGET] * len(queries)]
        poisoned, _ = attack.poison(queries, wanted, images, labels, images[:1], labels[:1])
    marked = poisoned[own[attack.get_poison_indices()]]
    return np.rint(marked * 255).astype(np.uint8).transpose(0, 2, 3, 1)
