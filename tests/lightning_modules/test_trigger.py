import numpy as np
import torch
from pytorch_lightning import Trainer
from torch.nn.functional import cross_entropy

from plainsight.datamodules.datamodule import ImageData
from plainsight.datamodules.loading import load_source
from plainsight.datamodules.source import halves
from plainsight.lightning_modules.trigger import TriggerModule
from plainsight.marks.mark import Mark
from plainsight.networks import load_checkpoint


def test_the_literal_config_is_algorithm_1(fit, runs, tiny_source, tmp_path):
    settings = {"model.shadow": runs / "shadow", "model.lr": 1.0, "data.batch_size": 8}
    fit("trigger_literal", tmp_path, trainer__max_epochs=5, **settings)

    train, network = load_source(tiny_source).train, load_checkpoint(runs / "shadow").network
    shadow = train[halves(train.labels)[0]]
    images = torch.tensor(shadow.pixels[shadow.labels == 3]).permute(0, 3, 1, 2) / 255
    trigger = torch.zeros(3, 16, 24)
    for _ in range(5):
        trigger.requires_grad_()
        gradient = 0
        for image in images:
            loss = cross_entropy(network((image + trigger).clamp(0, 1)[None]), torch.tensor([2]))
            gradient += torch.autograd.grad(loss, trigger)[0] / len(images)
        trigger = (trigger.detach() - gradient).clamp(-16 / 255, 16 / 255)

    assert 0 < (trigger.abs() == 16 / 255).float().mean() < 1  # The projection had work to do.
    pattern = Mark.load(tmp_path).stamp.pattern
    np.testing.assert_allclose(pattern, trigger.permute(1, 2, 0) * 255, atol=0.01)


def test_it_converges_within_epsilon_and_leaves_the_shadow_alone(runs, tiny_source, tmp_path):
    module = TriggerModule(shadow=str(runs / "shadow"), target_class="cat", count=7)
    data = ImageData(str(tiny_source), batch_size=8)
    options = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    trainer = Trainer(accelerator="cpu", precision="bf16-mixed", max_epochs=200, **options)
    trainer.fit(module, data)

    assert trainer.current_epoch < 100
    assert module.losses[-1] < module.losses[0] / 2
    untouched = load_checkpoint(runs / "shadow").network.state_dict()
    torch.testing.assert_close(module.shadow.network.state_dict(), untouched, rtol=0, atol=0)
    mark = module.mark
    assert np.abs(mark.changes).max() == 16
    assert np.abs(mark.stamp.pattern).max() < 16.0001
    assert len(set(mark.indices) & set(data.parts["clean"])) == 7
    assert set(mark.labels) == set(data.source.train.labels[mark.indices]) == {2}


def test_owners_mark_different_images(fit, runs, tmp_path):
    settings = {"model.shadow": runs / "shadow", "model.owners": 3, "model.count": 7}
    marked = set()
    for owner in range(3):
        fit("trigger", tmp_path / str(owner), model__owner=owner, trainer__max_epochs=1, **settings)
        marked |= set(Mark.load(tmp_path / str(owner)).indices)
    assert len(marked) == 21
