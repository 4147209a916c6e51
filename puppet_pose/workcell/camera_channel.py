"""One camera of the cell: its watchdogs, its learned background and its latest observation."""

from collections.abc import Sequence

import numpy as np

from puppet_pose.arrays import Floats, Image
from puppet_pose.errors import InputError
from puppet_pose.image.depth import check_depth
from puppet_pose.image.frame import Frame
from puppet_pose.pose import Pose
from puppet_pose.workcell.background_model import BackgroundModel
from puppet_pose.workcell.camera_geometry import CameraGeometry, RayGrid
from puppet_pose.workcell.cell_settings import CellSettings
from puppet_pose.workcell.color_background import ColorBackground, sample_color
from puppet_pose.workcell.depth_samples import apply_median_filter, sample_meters
from puppet_pose.workcell.extrinsics_check import ExtrinsicsCheck, check_color, check_floor
from puppet_pose.workcell.input_watchdog import (
    InputFaultError,
    InputWatchdog,
    MessageTiming,
    StaleImageDetector,
    is_lens_covered,
)
from puppet_pose.workcell.observation import Observation
from puppet_pose.workcell.occupancy_grid import OccupancyGrid
from puppet_pose.workcell.person import Person, get_torso_pixels
from puppet_pose.workcell.picture_check import is_flat_pose
from puppet_pose.workcell.robot_volume import RobotVolume
from puppet_pose.workcell.scene_file import Scene
from puppet_pose.workcell.scene_learner import SceneLearner
from puppet_pose.workcell.separation_result import Fault, Reason

_MAX_LOST_FRACTION = 0.5
_MAX_DETECTION_HEIGHT = 0.25
"""The height of a lying person, which the depth must resolve beside the robot."""


class CameraChannel:
    """Turns one camera's messages into observations. An unusable message raises `InputError`."""

    def __init__(self, name: str, settings: CellSettings, stored_scene: Scene | None) -> None:
        self.name, self._settings, self._stored_scene = name, settings, stored_scene
        self._label = f"camera {name!r}" if name else "the camera"
        self.image = InputWatchdog(self._label, Reason.CAMERA_SILENT, settings)
        self.depth = InputWatchdog(f"the depth of {self._label}", Reason.DEPTH_STALE, settings)
        tracker = f"the tracker of {self._label}" if name else "the tracker"
        self.tracker = InputWatchdog(tracker, Reason.TRACKER_STALE, settings)
        self._stale_images = StaleImageDetector(settings.frozen_timeout)
        self._stale_depths = StaleImageDetector(settings.frozen_timeout)
        self._extrinsics = ExtrinsicsCheck()
        self.background: BackgroundModel | ColorBackground | None = None
        self.rays: RayGrid | None = None
        self.samples: Floats | None = None
        """The last depth or color image on the grid of `rays`."""
        self.robot: RobotVolume | None = None
        """The robot at the stamp of the last depth image."""
        self.observation: tuple[Observation, MessageTiming] | None = None
        self.people: Sequence[Person] = ()
        """The tracked people, without the pictures of people."""
        self.unexplained_people: Sequence[Person] = ()
        """The measured ones among them whom the foreground does not show."""
        self.is_learning = False
        self._learner: SceneLearner | ColorBackground | None = None
        self._scene_fault: Fault | None = self._create_missing_scene_fault()
        self._tracker_fault: Fault | None = None

    @property
    def scene(self) -> Scene | None:
        """The learned depth scene."""
        background = self.background
        return background.scene if isinstance(background, BackgroundModel) else self._stored_scene

    def get_input_fault(self, now: float) -> Fault | None:
        """Return why the camera's messages cannot be used, or None."""
        return (
            self.image.get_fault(now)
            or self.tracker.get_fault(now)
            or (self.depth.get_fault(now) if self._settings.use_depth else None)
            or self._tracker_fault
        )

    def get_fault(self, now: float) -> Fault | None:
        """Return why the camera does not monitor its space, or None."""
        return self.get_input_fault(now) or self._scene_fault

    def start_learning(self) -> None:
        """Learn the background from the next images."""
        self.is_learning, self._learner, self.observation = True, None, None

    def cancel_learning(self) -> None:
        """Keep the previous background."""
        self.is_learning, self._learner = False, None

    def update_image(
        self,
        frame: Frame,
        geometry: CameraGeometry,
        timing: MessageTiming,
        robot: RobotVolume | None,
    ) -> None:
        """Check a color image. Without depth, also observe the cell in it."""
        if is_lens_covered(frame):
            detail = f"The image of {self._label} is dark, dazzled or featureless."
            raise InputFaultError(Reason.CAMERA_COVERED, detail)
        if repetition := self._stale_images.check_image(frame.image, timing.now):
            raise InputFaultError(
                Reason.CAMERA_FROZEN, f"The driver of {self._label} {repetition}."
            )
        if self._settings.use_depth or robot is None:
            return
        rays = self._update_rays(geometry)
        self.samples = colors = sample_color(frame.image, rays)
        if self.is_learning:
            grid = OccupancyGrid.from_bounds(self._settings.corners, self._settings.cell_min_z)
            learner = self._learner
            learner = (
                learner if isinstance(learner, ColorBackground) else ColorBackground(rays, grid)
            )
            learner.add_frame(colors, robot)
            self._learner = learner
            if learner.is_complete:
                self.cancel_learning()
                self.background = learner
        if isinstance(background := self.background, ColorBackground) and not self.is_learning:
            poses = [person.pose for person in self.people if person.is_measured]
            observation = background.segment_color(colors, robot, poses)
            if error := check_color(background.is_changed, background.is_known, rays, robot):
                raise InputFaultError(Reason.CAMERA_MISPLACED, error)
            self.observation, self._scene_fault = (observation, timing), None

    def update_depth(
        self, depth: Image, geometry: CameraGeometry, timing: MessageTiming, robot: RobotVolume
    ) -> None:
        """Check a depth image, and observe the cell in it."""
        check_depth(depth, geometry.size)
        rays = self._update_rays(geometry)
        self.samples = meters = sample_meters(depth, rays)
        self.robot = robot
        background = self.background if isinstance(self.background, BackgroundModel) else None
        is_compared = background and not self.is_learning
        if not np.isfinite(meters).any() or (
            is_compared
            and background
            and background.compute_lost_fraction(meters) > _MAX_LOST_FRACTION
        ):
            detail = f"Most of the depth image of {self._label} is invalid."
            raise InputFaultError(Reason.DEPTH_BLIND, detail)
        if repetition := self._stale_depths.check_image(depth, timing.now):
            raise InputError(f"The depth driver of {self._label} {repetition}.")
        if error := self._extrinsics.check_depth(meters, rays, robot):
            raise InputFaultError(Reason.CAMERA_MISPLACED, error)
        if self.is_learning:
            background = self._learn_depth(meters, rays, robot)
        if background is None:
            return
        if error := check_floor(background.floor):
            self._scene_fault = Fault(Reason.CAMERA_MISPLACED, error)
            return
        if (height := background.compute_detection_height(robot.base)) > _MAX_DETECTION_HEIGHT:
            self._scene_fault = Fault(
                Reason.DEPTH_BLIND,
                f"The depth of {self._label} is too noisy to detect anything lower than "
                f"{height:.2f} m beside the robot, and the limit is {_MAX_DETECTION_HEIGHT:g} m. "
                "Move the camera nearer, or reduce its noise, and call learn_scene.",
            )
            return
        observation = background.segment_depth(meters, robot)
        self.observation, self._scene_fault = (observation, timing), self._check_holes(observation)

    def update_poses(self, poses: Sequence[Pose], geometry: CameraGeometry, watching: bool) -> None:
        """Transform the tracker's poses to the cell's frame."""
        try:
            people = [Person.from_pose(pose, geometry.cell_from_camera) for pose in poses]
        except InputError as error:
            raise InputFaultError(Reason.CAMERA_UNCALIBRATED, str(error)) from None
        if not all(person.is_finite() for person in people):
            raise InputError(f"The poses of {self._label} are not finite.")
        on_background = [person for person in people if self._is_on_background(person.pose)]
        pictures = [person for person in on_background if self._is_picture(person.pose)]
        self.people = [person for person in people if person not in pictures]
        self.unexplained_people = [p for p in on_background if p.is_measured and p not in pictures]
        detail = (
            "The tracker detects no newcomers. Set its max_people above 1 and start to automatic."
        )
        self._tracker_fault = None if watching else Fault(Reason.NOT_WATCHING, detail)

    def _update_rays(self, geometry: CameraGeometry) -> RayGrid:
        """Return the rays for `geometry`, and keep the background only if it was learned for it."""
        rays = self.rays
        if (
            rays
            and rays.geometry.size == geometry.size
            and geometry.matches_calibration(
                rays.geometry.camera.matrix, rays.geometry.cell_from_camera
            )
        ):
            return rays
        scene = self._stored_scene = self.scene
        self.background = self.observation = self._learner = None
        self._extrinsics = ExtrinsicsCheck()
        self._scene_fault = self._create_missing_scene_fault()
        if scene and scene.matches_geometry(geometry):
            self.rays = RayGrid.from_geometry(
                geometry, (scene.depths.shape[0], scene.depths.shape[1])
            )
            self.background = BackgroundModel(scene, self.rays)
        else:
            self.rays = RayGrid.from_geometry(geometry)
            if scene:
                self._scene_fault = Fault(
                    Reason.NO_SCENE,
                    f"The pose or the calibration of {self._label} differs from the learned "
                    "scene's. Empty the cell and call learn_scene.",
                )
        return self.rays

    def _learn_depth(
        self, meters: Floats, rays: RayGrid, robot: RobotVolume
    ) -> BackgroundModel | None:
        """Add one image. Return the new background once it is complete."""
        learner = self._learner if isinstance(self._learner, SceneLearner) else SceneLearner(rays)
        learner.add_frame(meters, robot)
        self._learner = learner
        if not learner.is_complete:
            return None
        self.cancel_learning()
        try:
            self.background = BackgroundModel(learner.compute_scene(self.scene, robot), rays)
        except InputError as error:
            self._scene_fault = Fault(Reason.NO_SCENE, str(error))
            raise
        return self.background

    def _create_missing_scene_fault(self) -> Fault:
        service = "learn_scene" if self._settings.use_depth else "learn_scene or acknowledge"
        detail = f"The scene of {self._label} is not learned. Empty the cell and call {service}."
        return Fault(Reason.NO_SCENE, detail)

    def _check_holes(self, observation: Observation) -> Fault | None:
        rays, limit = observation.rays, self._settings.max_blind_share
        if len(observation.hole_indices) <= limit * rays.sample_count:
            return None
        entry_depths, exit_depths = rays.intersect_box(
            self._settings.corners, observation.hole_indices
        )
        is_in_cell = entry_depths < np.minimum(exit_depths, observation.hole_depths)
        if (fraction := is_in_cell.sum() / rays.sample_count) <= limit:
            return None
        return Fault(
            Reason.DEPTH_BLIND,
            f"The cell has lost its depth in {fraction:.0%} of the image of {self._label}, which "
            f"exceeds max_blind_share ({limit:g}).",
        )

    def _is_on_background(self, pose: Pose) -> bool:
        """Return whether the last image shows nothing but the background at the pose's torso."""
        if self.observation is None or self.background is None:
            return True
        observation = self.observation[0]
        samples = observation.rays.get_sample_indices(get_torso_pixels(pose))
        samples = samples[samples < observation.rays.sample_count]
        return bool(
            (observation.free_depths[samples] == self.background.free_depths[samples]).all()
        )

    def _is_picture(self, pose: Pose) -> bool:
        """Return whether the pose lies flat on the background, as a poster does."""
        if not self._settings.use_depth:
            return self.observation is not None
        if self.rays is None or self.samples is None:
            return False
        background = self.background if self.observation else None
        depths = background.free_depths if background else apply_median_filter(self.samples, 5)
        return is_flat_pose(pose, depths, self.rays)
