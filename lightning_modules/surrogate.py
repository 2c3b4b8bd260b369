"""Training a network inside a method's own run, where the Trainer is busy with the Mark."""

from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from plainsight.datamodules.batches import Batches
from plainsight.datamodules.source import Images
from plainsight.errors import PlainsightError
from plainsight.lightning_modules.method import Method
from plainsight.lightning_modules.recipe import Recipe
from plainsight.networks import Network, build_network


def trained_like_shadow(
    method: Method, images: Images, classes: int, epochs: int | None = None
) -> Network:
    """A new network with the shadow's design and recipe and, by default, its epochs."""
    training = method.shadow.training
    epochs = epochs or training["epochs"]
    if (epochs or 0) < 1:
        raise PlainsightError(f"{method.name} needs a shadow that was trained with max_epochs")
    recipe, batches = Recipe(**training["recipe"]), method.data.batches(images, drop_last=True)
    network = build_network(method.shadow.name, classes, pretrained=training["pretrained"])
    optimizer = recipe.build_optimizer(network.to(method.device).parameters())
    schedule = recipe.build_schedule(optimizer, epochs * len(batches))
    train_surrogate(method, network, classes, recipe, batches, epochs, optimizer, schedule)
    return network


def train_surrogate(
    method: Method,
    network: Network,
    classes: int,
    recipe: Recipe,
    batches: Batches,
    epochs: int,
    optimizer: Optimizer,
    schedule: LRScheduler | None = None,
) -> None:
    for epoch in range(epochs):
        batches.set_epoch(epoch)
        for batch in batches:
            with method.trainer.precision_plugin.forward_context():
                loss = recipe.loss(network, batch, classes)
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            if schedule:
                schedule.step()
