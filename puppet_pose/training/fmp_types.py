"""Assigns a type to each part of a labelled body, by clustering the offsets to adjacent parts."""

from collections.abc import Sequence

import numpy as np
from sklearn.cluster import KMeans

from puppet_pose.arrays import Flags, Floats, Indices, Points
from puppet_pose.detectors.fmp.mixture import compute_type_slices
from puppet_pose.detectors.fmp.parts import PartNode, get_mirrored_name, get_parent_indices


class TypeClusters:
    """Types form mirror pairs: between the two sides, or within a part on the midline."""

    def __init__(
        self, nodes: Sequence[PartNode], positions: Points, rng: np.random.Generator
    ) -> None:
        """Cluster the node `positions`, `(bodies, nodes, 2)` with NaN where unlabelled."""
        self._names = [node.name for node in nodes]
        self._parents = get_parent_indices(nodes)
        self._slices = compute_type_slices(nodes)
        self._mirrored_parts = [self._names.index(get_mirrored_name(name)) for name in self._names]
        self._centers: dict[int, Floats] = {}
        mirrored_types = []
        for part, mirrored_part in enumerate(self._mirrored_parts):
            cluster_count = (
                nodes[part].type_count // 2 if part == mirrored_part else nodes[part].type_count
            )
            type_indices = np.arange(
                self._slices[mirrored_part].start, self._slices[mirrored_part].stop
            )
            mirrored_types.append(np.roll(type_indices, cluster_count))
            if part <= mirrored_part:
                offsets = np.concatenate(
                    [self._compute_neighbor_offsets(p, positions)[0] for p in (part, mirrored_part)]
                )
                clusters = KMeans(cluster_count, n_init=2, random_state=rng.integers(2**31))
                clusters.fit(offsets[np.isfinite(offsets).all(axis=1)])
                self._centers[part] = self._centers[mirrored_part] = clusters.cluster_centers_
        self.mirrored_types: Indices = np.concatenate(mirrored_types)
        """The type that each type becomes in a horizontal flip."""

    def assign_types(self, positions: Points) -> Indices:
        """Return the `(bodies, nodes)` types, as indices among the types of all parts."""
        types = np.empty(positions.shape[:2], int)
        for part, centers in self._centers.items():
            offsets, is_mirrored = self._compute_neighbor_offsets(part, positions)
            nearest = np.nansum((offsets[:, None] - centers) ** 2, axis=-1).argmin(axis=1)
            if part == self._mirrored_parts[part]:
                nearest += is_mirrored * len(centers)
            types[:, part] = self._slices[part].start + nearest
        return types

    def _compute_neighbor_offsets(self, part: int, positions: Points) -> tuple[Floats, Flags]:
        """Return the offsets to the parts adjacent to `part`, and which bodies were mirrored.

        A left part is mirrored to the right. A midline part is mirrored to face image right.
        """
        mirrored_part = self._mirrored_parts[part]
        is_mirrored = np.full(len(positions), part > mirrored_part)
        if part == mirrored_part:
            is_mirrored = positions[:, self._names.index("face"), 0] < positions[:, 0, 0]
        positions = np.where(
            is_mirrored[:, None, None], positions[:, self._mirrored_parts] * (-1, 1), positions
        )
        part = min(part, mirrored_part)
        neighbors = [self._parents[part]] if part else []
        # A hip's type must not depend on the leg, which the upper body lacks.
        if not self._names[part].endswith("hip"):
            neighbors += [child for child, parent in enumerate(self._parents) if parent == part]
        return (positions[:, neighbors] - positions[:, part, None]).reshape(
            len(positions), -1
        ), is_mirrored
