"""A U-Net that classes the pixels of a small copy of a frame, and answers at half that size."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from edge.pipeline.regions.learned.contract import BALL_CENTRE, CHANNELS, LOG_RADIUS, MAPS, PAD_CORE

# Channels at 1/2, 1/4, 1/8 and 1/16 size. Multiples of 16 fill the runtime's vectors.
_WIDTHS = (16, 32, 48, 64)


def _layer(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, dilation: int = 1) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, dilation * ((kernel - 1) // 2), dilation, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Locator(nn.Module):
    """The contract's channels in, and its maps out: as logits while it trains."""

    def __init__(self) -> None:
        super().__init__()
        half, quarter, eighth, sixteenth = _WIDTHS
        self.down = nn.ModuleList(
            [
                _layer(CHANNELS, half, 4, 2),
                nn.Sequential(_layer(half, quarter, 2, 2), _layer(quarter, quarter)),
                nn.Sequential(_layer(quarter, eighth, 2, 2), _layer(eighth, eighth)),
                nn.Sequential(_layer(eighth, sixteenth, 2, 2), _layer(sixteenth, sixteenth)),
            ]
        )
        # These see the whole of a package, which is what tells its pad from its outline and its leads.
        self.context = nn.ModuleList([_layer(sixteenth, sixteenth, dilation=dilation) for dilation in (2, 3, 1)])
        self.lift = nn.ModuleList(
            [nn.Conv2d(sixteenth, eighth, 1), nn.Conv2d(eighth, quarter, 1), nn.Conv2d(quarter, half, 1)]
        )
        self.up = nn.ModuleList([_layer(eighth, eighth), _layer(quarter, quarter), _layer(half, half)])
        self.head = nn.Conv2d(half, MAPS, 1)
        assert self.head.bias is not None
        # Centres start as rare, and balls as of a middling size.
        self.head.bias.data[BALL_CENTRE], self.head.bias.data[LOG_RADIUS] = -4.0, 1.7

    def forward(self, channels: Tensor) -> Tensor:
        features, skips = channels, []
        for stage in self.down:
            features = stage(features)
            skips.append(features)
        for stage in self.context:
            features = features + stage(features)
        for lift, up, skip in zip(self.lift, self.up, skips[-2::-1], strict=True):
            features = up(skip + functional.interpolate(lift(features), scale_factor=2.0))
        logits: Tensor = self.head(features)
        if self.training:
            return logits
        classes, chances, radii = torch.split(logits, [PAD_CORE, LOG_RADIUS - PAD_CORE, 1], 1)
        return torch.cat([classes.softmax(1), chances.sigmoid(), radii], 1)
