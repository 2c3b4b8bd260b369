"""Training a network inside a method's own run, where the Trainer is busy with the Mark."""

from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from plainsight.datamodules.batches import Batches
from plainsight.lightning_modules.method import Method
from plainsight.lightning_modules.recipe import Recipe
from plainsight.networks import Network


def train_surrogate(
    method: Method,
    network: Network,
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
                loss = recipe.loss(network, batch, len(method.shadow.classes))
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            if schedule:
                schedule.step()
