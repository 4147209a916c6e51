"""The layers of both networks. `export` has a LiteRT translation for each leaf layer."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from puppet_pose.training.networks.tensors import disable_gradients


class ConvNorm(nn.Module):
    """A convolution, batch normalization and an optional ReLU6."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: int = 1,
        stride: int = 1,
        *,
        depthwise: bool = False,
        activation: bool = True,
    ) -> None:
        super().__init__()
        groups = in_channels if depthwise else 1
        self.conv = nn.Conv2d(
            in_channels, out_channels, kernel_size, stride, kernel_size // 2, 1, groups, bias=False
        )
        self.norm = nn.BatchNorm2d(out_channels, eps=1e-3, momentum=0.02)
        self.has_activation = activation

    def forward(self, features: Tensor) -> Tensor:
        features = self.norm(self.conv(features))
        return functional.relu6(features) if self.has_activation else features

    def fold_weights(self) -> tuple[Tensor, Tensor]:
        """Return the kernel and bias of one convolution that includes the normalization."""
        norm = self.norm
        gain = norm.weight * (norm.running_var + norm.eps).rsqrt()
        return self.conv.weight * gain.view(-1, 1, 1, 1), norm.bias - gain * norm.running_mean

    @disable_gradients
    def unfold_weights(self, kernel: Tensor, bias: Tensor, features: Tensor) -> None:
        """Invert `fold_weights`, with the statistics of the example input `features`."""
        norm, lengths = self.norm, kernel.flatten(1).norm(dim=1).clamp(min=1e-6)
        self.conv.weight.copy_(kernel / lengths.view(-1, 1, 1, 1))
        variance, mean = torch.var_mean(self.conv(features), (0, 2, 3))
        norm.running_mean.copy_(mean)
        norm.running_var.copy_(variance)
        norm.weight.copy_(lengths * (variance + norm.eps).sqrt())
        norm.bias.copy_(lengths * mean + bias)


class Upsample(nn.Module):
    """Doubles the size by repetition and smoothing. LiteRT's bilinear resize needs a fixed size."""

    def forward(self, features: Tensor) -> Tensor:
        repeated = functional.interpolate(features, scale_factor=2.0)
        return functional.avg_pool2d(repeated, 3, 1, 1, count_include_pad=False)


class SpatialSoftmax(nn.Module):
    """Maps logits `(batch, maps, rows, columns)` to probabilities `(batch, maps, cells)`."""

    def forward(self, logits: Tensor) -> Tensor:
        return logits.flatten(2).float().softmax(-1)


class AttentionPool(nn.Module):
    """Averages `features` under each map of a `SpatialSoftmax`: `(batch, maps * channels)`."""

    def forward(self, probabilities: Tensor, features: Tensor) -> Tensor:
        return (probabilities @ features.flatten(2).transpose(1, 2)).flatten(1)


class GlobalPool(nn.Module):
    """Averages each channel: `(batch, channels)`."""

    def forward(self, features: Tensor) -> Tensor:
        return features.mean((2, 3))


class InvertedResidual(nn.Module):
    """The block of MobileNetV2 (Sandler et al., 2018)."""

    def __init__(
        self, in_channels: int, expanded: int, out_channels: int, kernel_size: int, stride: int
    ) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            ConvNorm(in_channels, expanded),
            ConvNorm(expanded, expanded, kernel_size, stride, depthwise=True),
            ConvNorm(expanded, out_channels, activation=False),
        )
        self.has_shortcut = stride == 1 and in_channels == out_channels

    def forward(self, features: Tensor) -> Tensor:
        return features + self.layers(features) if self.has_shortcut else self.layers(features)


def make_separable_conv(
    in_channels: int, out_channels: int, kernel_size: int = 3, *, activation: bool = True
) -> nn.Sequential:
    """Return a depthwise convolution followed by a pointwise one."""
    return nn.Sequential(
        ConvNorm(in_channels, in_channels, kernel_size, depthwise=True),
        ConvNorm(in_channels, out_channels, activation=activation),
    )
