"""The three nodes, fed in real time, against the library given every frame offline."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from puppet_pose_ros.srv import InitializePose
from std_srvs.srv import Trigger

from benchmarks import scenes
from benchmarks.ros_harness import BenchmarkGraph, cycle_messages, make_messages
from puppet_pose import Config
from puppet_pose.arrays import Image
from puppet_pose.evaluation.clips import Clip, load_clips
from puppet_pose.evaluation.metrics import ClipResult, compute_accuracy
from puppet_pose.evaluation.tables import Cell, Table
from puppet_pose.evaluation.trials import Trial
from puppet_pose.progress import show_progress
from puppet_pose_ros.demo.graph_runner import start_private_graph

_WORK_TYPES = ("flow", "detection")


def track_through_nodes(
    graph: BenchmarkGraph, clip: Clip, images: Sequence[Image], *, manual: bool
) -> ClipResult:
    """An image that was dropped is scored with the pose before it, which a consumer then holds."""

    def initialize_pose(stamp: int) -> None:
        graph.wait_until(lambda: stamp in graph.poses, "the first pose", period=0.002)
        graph.call_service(
            InitializePose, "initialize_pose", keypoints=clip.labels[0, :9].ravel().tolist()
        )

    messages = make_messages(images)
    graph.call_service(Trigger, "reset")
    stamps = graph.play_images(
        messages, clip.fps, on_first_stamp=initialize_pose if manual else None
    )
    keypoints = np.full((len(stamps), 9, 2), np.nan)
    for index, stamp in enumerate(stamps):
        if pose := graph.poses.get(stamp):
            keypoints[index] = [(point.x, point.y) for point in pose.keypoints]
        elif index:
            keypoints[index] = keypoints[index - 1]
    return ClipResult(clip, keypoints)


def read_counters(graph: BenchmarkGraph) -> Counter[str]:
    previous_status = graph.status
    graph.wait_until(lambda: graph.status is not previous_status, "diagnostics")
    names = [f"{source}_{work_type}" for source in ("own", "given") for work_type in _WORK_TYPES]
    return Counter({name: int(graph.status[name]) for name in names})


def compare_accuracy(graph: BenchmarkGraph, clips: Sequence[Clip], *, manual: bool) -> list[float]:
    library, nodes, answered = [], [], 0
    before = read_counters(graph)
    for clip in show_progress(clips, "clips"):
        images = list(clip.read_images())
        library.append(Trial(Config(), manual=manual).track_clip(clip, images))
        nodes.append(track_through_nodes(graph, clip, images, manual=manual))
        answered += len(graph.poses)
    work = read_counters(graph) - before
    given = [(work[f"given_{work_type}"], work[f"own_{work_type}"]) for work_type in _WORK_TYPES]
    return [
        compute_accuracy(library),
        compute_accuracy(nodes),
        100 * answered / sum(len(clip.labels) for clip in clips),
        *(100 * given_count / max(1, given_count + own) for given_count, own in given),
    ]


def main() -> None:
    parser = scenes.create_argument_parser(__doc__)
    parser.add_argument("--sets", nargs="+", default=["clean", "check"])
    parser.add_argument("--start", choices=("automatic", "manual"), default="automatic")
    parser.add_argument("--limit", type=int, help="clips of each set")
    options = parser.parse_args()
    rows: list[list[Cell]] = []
    with start_private_graph(), BenchmarkGraph() as graph:
        graph.start_layout(
            "three", cycle_messages(scenes.load_webcam_video(options.data)[1]), start=options.start
        )
        for name in options.sets:
            clips = load_clips(options.data / "clips" / name, limit=options.limit)
            rows.append([name, *compare_accuracy(graph, clips, manual=options.start == "manual")])
    header = ["Clips", "Library", "Three nodes", "% of images answered"]
    header += [f"% of {work_type} from the helper" for work_type in _WORK_TYPES]
    title = f"Arms through three nodes in real time, {options.start} start"
    print(Table(title, header, rows, f"{scenes.describe_hardware()}.").format_markdown())


if __name__ == "__main__":
    main()
