"""Noise-free color and depth images of a room, boxes and capsule solids from a pinhole camera.

The room is ray-cast once. In each frame, only the bounding rectangles of the capsules are cast.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from puppet_pose.arrays import Floats, Image, Indices
from puppet_pose.workcell.simulation.solids import Box, Room, Solid, Surface

_NEAR_PLANE = 0.15
_TILE_SIZE = 0.6
_ROOM_COLORS = np.array([(196, 200, 200), (182, 194, 202), (132, 137, 136)], np.float32)
"""Of the surfaces whose normals are x, y and z."""
_FACE_BRIGHTNESS = np.array([1.0, 0.84, 1.1], np.float32)
_LIGHT_DIRECTION = np.array([-0.25, -0.5, -0.83], np.float32)
"""Toward the light, in the optical frame."""


class RenderedImages(NamedTuple):
    color: Image
    """`(height, width, 3)` uint8, BGR."""
    depth: Image
    """`(height, width)` float32, meters along the optical axis."""
    absorbing_pixels: Indices
    """Flat indices of the pixels that show an absorbing surface."""


class Renderer:
    def __init__(
        self, room: Room, matrix: Floats, size: tuple[int, int], cell_from_camera: Floats
    ) -> None:
        """`matrix` is the camera matrix for images whose width and height are `size`."""
        self._size = np.array(size)
        self._focal_lengths, self._principal_point = matrix.diagonal()[:2], matrix[:2, 2]
        self._rotation, self._origin = cell_from_camera[:3, :3], cell_from_camera[:3, 3]
        rows, columns = np.indices(size[::-1])
        rays = np.linalg.inv(matrix) @ [columns.ravel(), rows.ravel(), np.ones(rows.size)]
        self._optical_rays = rays.astype(np.float32)
        self._cell_rays = (self._rotation @ rays + 1e-9).astype(np.float32)

        _, exits = room.interior.intersect_rays(self._origin, self._cell_rays)
        depth, axes = exits.min(axis=0), exits.argmin(axis=0)
        color = self._shade_faces(_ROOM_COLORS[axes], self._cell_rays * depth, axes)
        self._room_images = self._draw_boxes(color, depth, room.boxes)
        self._props: Sequence[Box] = ()
        self._background_images = self._room_images

    def render_images(self, props: Sequence[Box], solids: Sequence[Solid]) -> RenderedImages:
        """Return new images of the room with the movable boxes `props` and with `solids`."""
        if props != self._props:
            self._props = props
            self._background_images = self._draw_boxes(*self._room_images, props)
        color, depth = (image.copy() for image in self._background_images)
        absorbing_pixels = self._draw_solids(color, depth, solids) if solids else np.zeros(0, int)
        width, height = self._size
        return RenderedImages(
            color.reshape(height, width, 3), depth.reshape(height, width), absorbing_pixels
        )

    def _draw_boxes(self, color: Image, depth: Image, boxes: Sequence[Box]) -> tuple[Image, Image]:
        color, depth = color.copy(), depth.copy()
        for box in boxes:
            entry, entries = box.compute_hit_parameters(self._origin, self._cell_rays)
            pixels = np.flatnonzero(entry < depth)
            depth[pixels] = entry[pixels]
            offsets = self._cell_rays[:, pixels] * entry[pixels]
            axes = entries[:, pixels].argmax(axis=0)
            color[pixels] = self._shade_faces(np.array(box.color, np.float32), offsets, axes)
        return color, depth

    def _shade_faces(self, colors: Floats, offsets: Floats, axes: Indices) -> Image:
        """Return tiled colors for the points at `(3, n)` offsets, on faces normal to `axes`."""
        tiles = (offsets + self._origin[:, None].astype(np.float32) + 0.13) / _TILE_SIZE
        tiles[axes, np.arange(len(axes))] = 0.5
        whole_tiles = np.floor(tiles)
        is_seam = (tiles - whole_tiles < 0.05).any(axis=0)
        is_odd = whole_tiles.sum(axis=0).astype(int) & 1
        brightness = _FACE_BRIGHTNESS[axes] * (1 - 0.25 * is_seam - 0.08 * is_odd)
        shaded: Image = (colors * brightness[:, None]).clip(0, 248).astype(np.uint8)
        return shaded

    def _draw_solids(self, color: Image, depth: Image, solids: Sequence[Solid]) -> Indices:
        """Draw into the flat images, and return the pixels that show an absorbing surface."""
        ends = np.concatenate([solid.capsules.ends for solid in solids])
        ends = (ends - self._origin) @ self._rotation
        radii = np.concatenate([solid.capsules.radii for solid in solids])
        colors = np.concatenate([solid.colors for solid in solids])
        surfaces = np.repeat(
            [solid.surface for solid in solids], [len(solid.colors) for solid in solids]
        )
        capsules, pixels = self._list_candidate_pixels(ends, radii)
        hits, depths, normals = _intersect_capsules(
            ends, radii, capsules, self._optical_rays.take(pixels, axis=1)
        )
        capsules, pixels = capsules[hits], pixels[hits]
        background_depths = depth[pixels]
        np.minimum.at(depth, pixels, depths)
        is_nearest = depths == depth[pixels]
        brightness = 0.5 + 0.5 * (_LIGHT_DIRECTION @ normals).clip(0, 1)[is_nearest, None]
        color[pixels[is_nearest]] = colors[capsules[is_nearest]] * brightness
        is_printed = is_nearest & (surfaces[capsules] == Surface.PRINTED)
        depth[pixels[is_printed]] = background_depths[is_printed]
        absorbing_pixels: Indices = pixels[is_nearest & (surfaces[capsules] == Surface.ABSORBING)]
        return absorbing_pixels

    def _list_candidate_pixels(self, ends: Floats, radii: Floats) -> tuple[Indices, Indices]:
        """Return a capsule index and a flat pixel index for each pixel of each bounding rectangle.

        The rectangle encloses the projections of the cubes around the capsule's two ends.
        """
        margins = radii[:, None, None, None] * np.array([-1.0, 1.0])
        extents = ends[..., None] + margins
        depths = extents[:, :, 2].clip(min=_NEAR_PLANE)
        slopes = extents[:, :, :2, :, None] / depths[:, :, None, None, :]
        first, last = (
            bound(slopes, axis=(1, 3, 4)) * self._focal_lengths + self._principal_point
            for bound in (np.min, np.max)
        )
        first = np.ceil(first).clip(0, self._size).astype(int)
        widths, heights = (np.ceil(last).clip(0, self._size).astype(int) - first).T
        pixel_counts = widths * heights * (depths.max(axis=(1, 2)) > _NEAR_PLANE)
        capsules = np.repeat(np.arange(len(ends)), pixel_counts)
        offsets = np.arange(len(capsules)) - (pixel_counts.cumsum() - pixel_counts)[capsules]
        rows, columns = np.divmod(offsets, widths[capsules])
        first_pixels = first[:, 1] * self._size[0] + first[:, 0]
        return capsules, first_pixels[capsules] + rows * self._size[0] + columns


def _intersect_capsules(
    ends: Floats, radii: Floats, capsules: Indices, rays: Floats
) -> tuple[Indices, Floats, Floats]:
    """Intersect each of the `(3, n)` rays from the origin with the capsule that `capsules` names.

    Return the indices of the rays that hit, their depths and their `(3, hits)` surface normals.
    """
    spans = ends[:, 1] - ends[:, 0] + 1e-6
    lengths = np.linalg.norm(spans, axis=1)
    table = np.vstack([ends[:, 0].T, spans.T / lengths, lengths, radii]).astype(np.float32)
    table = table.take(capsules, axis=1)
    starts, axes, lengths, radii = table[:3], table[3:6], table[6], table[7]

    # The ray enters the infinite cylinder at some axial position. Clamped to the segment, that is
    # the center of the sphere through which the ray enters the capsule.
    ray_along, start_along = _dot(rays, axes), _dot(starts, axes)
    depths, _ = _intersect_spheres(starts - start_along * axes, radii, rays - ray_along * axes)
    centers = starts + np.minimum((depths * ray_along - start_along).clip(min=0), lengths) * axes
    depths, discriminants = _intersect_spheres(centers, radii, rays)
    hits = np.flatnonzero((discriminants > 0) & (depths > _NEAR_PLANE))
    normals = (rays * depths - centers).take(hits, axis=1) / radii[hits]
    return hits, depths[hits], normals


def _intersect_spheres(centers: Floats, radii: Floats, rays: Floats) -> tuple[Floats, Floats]:
    """Return each ray's parameter at its entry, and a value that is positive if it enters."""
    squared_norms = _dot(rays, rays) + np.float32(1e-12)
    closest = _dot(rays, centers) / squared_norms
    offsets = centers - closest * rays
    discriminants = (radii**2 - _dot(offsets, offsets)) / squared_norms
    return closest - np.sqrt(discriminants.clip(min=0)), discriminants


def _dot(first: Floats, second: Floats) -> Floats:
    products: Floats = np.einsum("in,in->n", first, second)
    return products
