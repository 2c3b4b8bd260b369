"""Two unlike networks that train in minutes on one core."""

from torch import Tensor, nn

# Above the usual 0.1, so that the running statistics are right after a few dozen steps.
NORM_MOMENTUM = 0.3


def small(num_classes: int) -> nn.Module:
    """Five plain convolutions with max-pooling."""
    layers: list[nn.Module] = []
    inputs = 3
    for width, pooled in [(16, True), (48, True), (64, False), (128, True), (128, False)]:
        layers.append(nn.Conv2d(inputs, width, 3, padding=1, bias=False))
        if pooled:  # Pooling first leaves the norm and the activation a quarter of the work.
            layers.append(nn.MaxPool2d(2))
        layers += [nn.BatchNorm2d(width, momentum=NORM_MOMENTUM), nn.ReLU(inplace=True)]
        inputs = width
    head = [nn.AdaptiveMaxPool2d(1), nn.Flatten(), nn.Linear(inputs, num_classes), _Scale(0.25)]
    return nn.Sequential(*layers, *head)


def strided(num_classes: int) -> nn.Module:
    """Strided convolutions, residual blocks and average pooling: no max-pooling anywhere."""
    return nn.Sequential(
        _convolution(3, 32, kernel=4, stride=2),
        _convolution(32, 64, stride=2),
        _Residual(_convolution(64, 64)),
        _convolution(64, 128, stride=2),
        _Residual(_convolution(128, 128)),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(128, num_classes),
    )


def _convolution(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding=1, bias=False),
        nn.BatchNorm2d(outputs, momentum=NORM_MOMENTUM),
        nn.ReLU(inplace=True),
    )


class _Residual(nn.Module):
    def __init__(self, branch: nn.Module) -> None:
        super().__init__()
        self.branch = branch

    def forward(self, features: Tensor) -> Tensor:
        return features + self.branch(features)


class _Scale(nn.Module):
    def __init__(self, factor: float) -> None:
        super().__init__()
        self.factor = factor

    def forward(self, logits: Tensor) -> Tensor:
        return logits * self.factor
