"""A `RobotModel` from a URDF: one bounding capsule for each collision shape."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from puppet_pose.arrays import Points
from puppet_pose.errors import InputError
from puppet_pose.workcell.capsules import transform_points
from puppet_pose.workcell.robot_model import (
    FramePoint,
    LinkCapsule,
    RobotModel,
    RobotSettings,
    create_tool_capsule,
)

_MAX_URDF_LENGTH, _MAX_CAPSULE_COUNT = 5_000_000, 100
_MAX_RADIUS, _MAX_EXTENT = 1.0, 5.0
_BOX_CORNERS = np.indices((2, 2, 2)).reshape(3, -1).T - 0.5
_RING_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_RING = np.column_stack([np.cos(_RING_ANGLES), np.sin(_RING_ANGLES), np.zeros(16)])
_Z_AXIS = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True, eq=False)
class RobotDescription:
    """The links of a URDF, and the TF frame of its flange."""

    links: tuple[LinkCapsule, ...]
    flange: str

    def create_model(self, settings: RobotSettings) -> RobotModel:
        """Return the links with the tool of `settings`."""
        return RobotModel((*self.links, create_tool_capsule(self.flange, settings)))


def parse_robot_description(
    urdf: str, settings: RobotSettings, find_package: Callable[[str], Path]
) -> RobotDescription:
    """Return the links that move, and the one that carries them. The rest is part of the scene.

    `find_package` returns a package's share directory, for the meshes' `package://` addresses.
    """
    import yourdfpy  # It imports trimesh, which takes a second.

    if len(urdf) > _MAX_URDF_LENGTH:
        raise InputError(f"robot_description is longer than {_MAX_URDF_LENGTH} characters.")
    try:
        robot = yourdfpy.URDF.load(
            io.BytesIO(urdf.strip().encode()), build_scene_graph=False, load_meshes=False
        ).robot
    except Exception as error:
        raise InputError(f"robot_description is not a valid URDF: {error!r}") from None
    chains = _compute_chains(robot)
    moving = {link for link, chain in chains.items() if any(j.type != "fixed" for j in chain)}
    if not moving:
        raise InputError("robot_description has no movable joint.")
    carriers = {joint.parent for joint in robot.joints if joint.child in moving} - moving
    links = sorted(
        (link for link in robot.links if link.name in moving | carriers),
        key=lambda link: len(chains[link.name]),
    )
    capsules = [
        fit_capsule(link.name, settings.robot_prefix + link.name, points)
        for link in links
        for points in _read_link_shapes(link, find_package)
    ]
    if not 0 < len(capsules) <= _MAX_CAPSULE_COUNT:
        raise InputError(
            f"robot_description must have 1 to {_MAX_CAPSULE_COUNT} collision or visual shapes on "
            f"the arm, but has {len(capsules)}."
        )
    flange = settings.flange_link or ("tool0" if "tool0" in moving else links[-1].name)
    if flange not in moving:
        raise InputError(f"flange_link {flange!r} is not a moving link of robot_description.")
    return RobotDescription(tuple(capsules), settings.robot_prefix + flange)


def fit_capsule(name: str, frame: str, points: Points) -> LinkCapsule:
    """Return a capsule around `(n, 3)` points in `frame`, along their principal axis."""
    axes = np.linalg.eigh(np.cov(points.T, bias=True))[1].T
    local = points @ axes.T
    center = (local.min(axis=0) + local.max(axis=0))[:2] / 2
    radial = np.linalg.norm(local[:, :2] - center, axis=1)
    radius = radial.max()
    if not (radius <= _MAX_RADIUS and abs(points).max() <= _MAX_EXTENT):
        raise InputError(
            f"The shape {name!r} has a radius of {radius:.1f} m and extends "
            f"{abs(points).max():.1f} m from its link. The limits are {_MAX_RADIUS:g} m and "
            f"{_MAX_EXTENT:g} m. Check its unit."
        )
    cap_heights = np.sqrt(radius**2 - radial**2)
    limits = (local[:, 2] + cap_heights).min(), (local[:, 2] - cap_heights).max()
    start, end = (FramePoint(frame, np.append(center, limit) @ axes) for limit in limits)
    return LinkCapsule(name, start, end, float(radius))


def get_box_points(size: Points) -> Points:
    """Return the corners of a box that is centered on the origin."""
    corners: Points = _BOX_CORNERS * size
    return corners


def get_cylinder_points(radius: float, length: float) -> Points:
    """Return points whose hull contains a cylinder along z that is centered on the origin."""
    ring = _RING * radius / np.cos(np.pi / len(_RING))
    return np.vstack([ring - _Z_AXIS * length / 2, ring + _Z_AXIS * length / 2])


def _compute_chains(robot: Any) -> dict[str, list[Any]]:
    """Return for each link the joints between it and the root."""
    parent_joints = {joint.child: joint for joint in robot.joints}
    chains: dict[str, list[Any]] = {}
    for link in robot.links:
        chain, name = chains.setdefault(link.name, []), link.name
        while joint := parent_joints.get(name):
            if len(chain) > len(parent_joints):
                raise InputError(f"The joints of robot_description form a loop at {name}.")
            chain.append(joint)
            name = joint.parent
    return chains


def _read_link_shapes(link: Any, find_package: Callable[[str], Path]) -> list[Points]:
    shapes = []
    for element in link.collisions or link.visuals:
        geometry = element.geometry
        if geometry.box is not None:
            points = get_box_points(geometry.box.size)
        elif geometry.cylinder is not None:
            points = get_cylinder_points(geometry.cylinder.radius, geometry.cylinder.length)
        elif geometry.sphere is not None:
            points = get_cylinder_points(geometry.sphere.radius, 2 * geometry.sphere.radius)
        else:
            points = _read_mesh_points(geometry.mesh, find_package)
        shapes.append(
            points if element.origin is None else transform_points(points, element.origin)
        )
    return shapes


def _read_mesh_points(mesh: Any, find_package: Callable[[str], Path]) -> Points:
    import trimesh

    try:
        path = Path(mesh.filename.removeprefix("file://"))
        if mesh.filename.startswith("package://"):
            package, _, relative_path = mesh.filename.removeprefix("package://").partition("/")
            path = find_package(package) / relative_path
        vertices = np.asarray(trimesh.load_mesh(path).vertices, float)
        if not len(vertices):
            raise ValueError("it has no vertices")
    except Exception as error:
        raise InputError(
            f"Cannot read the mesh {mesh.filename} of robot_description: {error}"
        ) from None
    scaled: Points = vertices * (1.0 if mesh.scale is None else mesh.scale)
    return scaled
