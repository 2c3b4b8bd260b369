"""The paper's Figure 5: where stamped images lie among a network's features."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.manifold import TSNE

from plainsight.arrays import Pixels
from plainsight.datamodules.source import Source
from plainsight.files import atomic_path
from plainsight.marks.mark import Mark
from plainsight.networks import Network, build_network, load_checkpoint, to_inputs
from plainsight.resizing import resized

IMAGES_PER_CLASS = 200
STAMPED_IMAGES = 50


def save_features(source: Source, mark: Mark, marked: Path, clean: Path, path: Path) -> None:
    """Embed test images of both classes, stamped queries and marked images, for three models."""
    assert mark.stamp is not None
    test, target = source.test, source.classes[mark.target_class]
    if mark.source_class is None:
        name, sources = "other classes", test.pixels[test.labels != mark.target_class]
    else:
        name = source.classes[mark.source_class]
        sources = test.pixels[test.labels == mark.source_class]
    _, published = mark.before_and_after(source.train.pixels, STAMPED_IMAGES)
    groups = [
        (name, sources[:IMAGES_PER_CLASS]),
        (target, test.pixels[test.labels == mark.target_class][:IMAGES_PER_CLASS]),
        (f"{name}, stamped", mark.stamp.apply(sources[-STAMPED_IMAGES:])),
        ("marked images", published),
    ]
    names, stacks = zip(*groups, strict=True)
    trained = load_checkpoint(marked)
    networks = {
        "untrained": build_network(trained.name, len(trained.classes)).eval(),
        "clean": load_checkpoint(clean).network,
        "marked": trained.network,
    }
    pixels = np.concatenate(stacks)
    points = {role: _embed(each, pixels, trained.image_size) for role, each in networks.items()}
    numbers = np.repeat(np.arange(len(stacks)), [len(stack) for stack in stacks])
    with atomic_path(path) as partial, partial.open("wb") as file:
        np.savez(file, names=names, groups=numbers, **points)


@torch.no_grad()
def _embed(network: Network, pixels: Pixels, size: tuple[int, int]) -> Any:
    batches = to_inputs(resized(pixels, size)).split(64)
    features = torch.cat([network.features(batch) for batch in batches]).numpy()
    return TSNE(perplexity=min(30, len(pixels) / 4), random_state=0).fit_transform(features)
