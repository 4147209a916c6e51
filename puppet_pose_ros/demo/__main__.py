"""Plays a recorded person into tracker_node, initializes the pose, and prints the results."""

import argparse
from pathlib import Path

from sensor_msgs.msg import Image

from puppet_pose import HeadYaw
from puppet_pose.downloads import fetch_demo_clip
from puppet_pose.errors import PuppetPoseError
from puppet_pose.files.overlay_writer import OverlayWriter
from puppet_pose.image.message_decoding import decode_image, stamp_to_seconds
from puppet_pose_ros.demo.graph_runner import GraphRunner, start_private_graph
from puppet_pose_ros.msg import UpperBodyPose
from puppet_pose_ros.srv import InitializePose

FPS = 30
INITIAL_KEYPOINTS = [
    *(214, 341, 245, 212, 221, 251),
    *(185, 246, 147, 302, 132, 365),
    *(257, 256, 265, 312, 272, 364),
]
"""The approximate nine keypoints in the demo clip's first image, at half its size."""
_PRINT_INTERVAL = 0.48
_STATE_NAMES = {UpperBodyPose.MEASURED: "measured", UpperBodyPose.COASTING: "coasting"}


def run_demo(graph: GraphRunner, overlay: OverlayWriter, duration: float) -> None:
    poses = graph.collect_messages(UpperBodyPose, "pose")
    graph.start_node("tracker_node", start="manual", history=10, outline=True)
    graph.wait_until(lambda: graph.node.count_publishers("pose"), "tracker_node to start")
    graph.start_node("video_node", bounce=True, max_side=960, max_fps=FPS)
    stamp = graph.wait_until(lambda: poses, "the first image")[0].header.stamp

    response = graph.call_service(
        InitializePose, "initialize_pose", keypoints=[*map(float, INITIAL_KEYPOINTS)], stamp=stamp
    )
    if not response.success:
        raise PuppetPoseError(f"initialize_pose failed: {response.message}")
    print(f"initialize_pose started person {response.id}")
    graph.wait_until(lambda: poses[-1].state == UpperBodyPose.MEASURED, "the first pose")
    graph.node.create_subscription(
        Image, "debug_image", lambda image: overlay.write_frame(decode_image(image)[0]), FPS
    )

    def get_elapsed_time() -> float:
        return stamp_to_seconds(poses[-1].header) - stamp_to_seconds(poses[0].header)

    del poses[:-1]
    while (print_time := get_elapsed_time()) < duration:
        print(f"{print_time:4.1f} s  {_format_pose(poses[-1])}", flush=True)
        graph.wait_until(lambda: get_elapsed_time() > print_time + _PRINT_INTERVAL, "a pose")
    tracked_count = sum(pose.state != UpperBodyPose.LOST for pose in poses)
    rate = (len(poses) - 1) / get_elapsed_time()
    print(f"{len(poses)} poses at {rate:.1f} a second, {tracked_count} of them tracked")


def _format_pose(pose: UpperBodyPose) -> str:
    right, left = (pose.keypoints[index] for index in (pose.RIGHT_WRIST, pose.LEFT_WRIST))
    return (
        f"person {pose.id}  {_STATE_NAMES.get(pose.state, 'lost'):8}  "
        f"head {HeadYaw(pose.head_yaw).name.lower():7}  "
        f"right wrist {right.x:3.0f},{right.y:3.0f}  left wrist {left.x:3.0f},{left.y:3.0f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run demo", description=__doc__)
    parser.add_argument("--overlay", type=Path, default=Path("demo_overlay.mp4"))
    parser.add_argument("--seconds", type=float, default=6)
    arguments = parser.parse_args()
    if not arguments.seconds > 0:
        parser.error(f"--seconds must be above 0, not {arguments.seconds:g}")
    with (
        start_private_graph(),
        OverlayWriter(arguments.overlay, FPS) as overlay,
        GraphRunner("demo") as graph,
    ):
        fetch_demo_clip()
        run_demo(graph, overlay, arguments.seconds)
    print(f"overlay: {arguments.overlay.resolve()}")


if __name__ == "__main__":
    main()
