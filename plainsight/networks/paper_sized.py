"""The paper's three networks: torchvision's, in their usual form for small images.

torchvision takes seconds to import, so each function imports it for itself.
"""

from torch import nn


def resnet18(num_classes: int) -> nn.Module:
    from torchvision import models

    network = models.resnet18(num_classes=num_classes)
    network.conv1 = nn.Conv2d(3, 64, 3, padding=1, bias=False)
    network.maxpool = nn.Identity()
    return network


def vgg16(num_classes: int) -> nn.Module:
    from torchvision.models import vgg

    features = vgg.make_layers(vgg.cfgs["D"], batch_norm=True)
    features[-1] = nn.AdaptiveMaxPool2d(1)  # The same at 32 pixels, and serves any other size.
    return nn.Sequential(features, nn.Flatten(), nn.Linear(512, num_classes))


def mobilenetv2(num_classes: int) -> nn.Module:
    from torchvision import models

    stages = [  # expansion, channels, blocks, stride
        [1, 16, 1, 1],
        [6, 24, 2, 1],
        [6, 32, 3, 2],
        [6, 64, 4, 2],
        [6, 96, 3, 1],
        [6, 160, 3, 2],
        [6, 320, 1, 1],
    ]
    network = models.MobileNetV2(num_classes, inverted_residual_setting=stages)
    network.features[0][0].stride = (1, 1)
    return network
