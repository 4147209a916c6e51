"""The pose and search networks: the encoder of BlazePose's landmark model, and our decoders.

Both take RGB images from 0 to 1 whose sides are multiples of 32 pixels.
"""

from torch import Tensor, nn

from puppet_pose.training.networks.layers import (
    AttentionPool,
    ConvNorm,
    GlobalPool,
    InvertedResidual,
    SpatialSoftmax,
    Upsample,
    make_separable_conv,
)

JOINT_COUNT = 17
YAW_BIN_COUNT = 8
ATTRIBUTE_SIZES = (1, 1, JOINT_COUNT, JOINT_COUNT, YAW_BIN_COUNT)
POSE_STRIDE, SEARCH_STRIDE = 4, 8
POSE_TORSO, SEARCH_TORSO = 54.0, 32.0
"""The torso length in input pixels for which each network's scale output is 0."""

_DECODER_CHANNELS, _CONTEXT_CHANNELS, _OCCLUSION_CHANNELS = 48, 864, 4
_STAGES = (
    [(64, 24, 3, 2), (144, 24, 3, 1)],
    [(144, 32, 5, 2), (192, 32, 5, 1)],
    [(192, 64, 3, 2), *[(384, 64, 3, 1)] * 2, (384, 88, 5, 1), *[(528, 88, 5, 1)] * 2],
    [(528, 144, 5, 2), *[(864, 144, 5, 1)] * 3],
)
"""The blocks at strides 4 to 32: expanded channels, output channels, kernel size and stride."""
_REFINER_KERNEL_SIZES = (5, 5, 3)


class Backbone(nn.Module):
    """An encoder down to stride 32, and a decoder that doubles the size `level_count` times."""

    def __init__(self, level_count: int) -> None:
        super().__init__()
        channels = 16
        self.stem = nn.Sequential(
            ConvNorm(3, 24, 3, 2), make_separable_conv(24, channels, activation=False)
        )
        self.stages = nn.ModuleList()
        for rows in _STAGES:
            self.stages.append(nn.Sequential())
            for row in rows:
                self.stages[-1].append(InvertedResidual(channels, *row))
                channels = row[1]
        self.context = nn.Sequential(
            ConvNorm(channels, _CONTEXT_CHANNELS),
            ConvNorm(_CONTEXT_CHANNELS, _CONTEXT_CHANNELS, 3, depthwise=True),
        )
        self.top = make_separable_conv(_CONTEXT_CHANNELS, _DECODER_CHANNELS)
        self.upsample = Upsample()
        self.laterals = nn.ModuleList(
            make_separable_conv(rows[-1][1], _DECODER_CHANNELS)
            for rows in _STAGES[2::-1][:level_count]
        )
        self.refiners = nn.ModuleList(
            make_separable_conv(_DECODER_CHANNELS, _DECODER_CHANNELS, size, activation=False)
            for size in _REFINER_KERNEL_SIZES[:level_count]
        )

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        """Return the decoder's features, and the encoder's at strides 8, 16 and 32."""
        pyramid = [self.stem(images)]
        for stage in self.stages:
            pyramid.append(stage(pyramid[-1]))
        context = self.context(pyramid[-1])
        decoded = self.top(context)
        for level, (lateral, refiner) in enumerate(zip(self.laterals, self.refiners, strict=True)):
            decoded = self.upsample(decoded) + lateral(pyramid[-2 - level])
            decoded = decoded + refiner(decoded)
        return decoded, pyramid[-3], pyramid[-2], context


class OcclusionDecoder(nn.Module):
    """Maps the encoder's features at strides 8 and 16 to evidence of obstacles at stride 4."""

    def __init__(self) -> None:
        super().__init__()
        fine_channels, coarse_channels = _STAGES[1][-1][1], _STAGES[2][-1][1]
        self.coarse = nn.Sequential(
            ConvNorm(coarse_channels, 48), make_separable_conv(48, 32, activation=False)
        )
        self.fine = ConvNorm(fine_channels, 32, activation=False)
        self.upsample = Upsample()
        self.output = nn.Sequential(
            make_separable_conv(32, 32), nn.Conv2d(32, _OCCLUSION_CHANNELS, 1)
        )

    def forward(self, fine: Tensor, coarse: Tensor) -> Tensor:
        return self.upsample(self.output(self.upsample(self.coarse(coarse)) + self.fine(fine)))


class PoseNetwork(nn.Module):
    """Estimates the pose of the person on whose neck a crop is framed.

    The first output is `(batch, 17, cells)`: for each COCO joint, a probability distribution over
    the cells of 4 by 4 pixels, row by row. The second is split by `ATTRIBUTE_SIZES` into the person
    logit, log(torso / `POSE_TORSO`), each joint's in-view logit, each joint's visibility logit and
    the yaw logits. Yaw bin k is centered on 45 k degrees: 0 faces the camera, 90 the image's right.
    """

    def __init__(self) -> None:
        super().__init__()
        self.backbone = Backbone(level_count=3)
        self.heatmaps = nn.Conv2d(_DECODER_CHANNELS, JOINT_COUNT, 1)
        self.softmax = SpatialSoftmax()
        self.global_pool = GlobalPool()
        self.attributes = nn.Sequential(
            nn.Linear(_CONTEXT_CHANNELS, 256), nn.ReLU(), nn.Linear(256, sum(ATTRIBUTE_SIZES))
        )
        self.occlusion = OcclusionDecoder()
        self.joint_pool = AttentionPool()
        self.occlusion_logits = nn.Linear(JOINT_COUNT * _OCCLUSION_CHANNELS, sum(ATTRIBUTE_SIZES))

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        decoded, fine, coarse, context = self.backbone(images)
        heatmaps = self.softmax(self.heatmaps(decoded))
        # The attribute losses must not move the heatmaps.
        at_joints = self.joint_pool(heatmaps.detach(), self.occlusion(fine, coarse))
        attributes = self.attributes(self.global_pool(context)) + self.occlusion_logits(at_joints)
        return heatmaps, attributes


class SearchNetwork(nn.Module):
    """Finds the neck of each person in a scene, at any roll angle.

    The output is `(batch, 6, rows, columns)`, for cells of 8 by 8 pixels: the neck logit, the
    neck's x and y offset from the cell's center in cells, log(torso / `SEARCH_TORSO`), and x and y
    of the unit vector from the neck to the hips.
    """

    def __init__(self) -> None:
        super().__init__()
        self.backbone = Backbone(level_count=2)
        self.cells = nn.Sequential(make_separable_conv(_DECODER_CHANNELS, 96), nn.Conv2d(96, 6, 1))

    def forward(self, images: Tensor) -> Tensor:
        return self.cells(self.backbone(images)[0])
