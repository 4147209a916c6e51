import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from shape_msgs.msg import SolidPrimitive

CollisionObject = pytest.importorskip("moveit_msgs.msg").CollisionObject


def transform_to_local(pose, points):
    position, quaternion = pose.position, pose.orientation
    rotation = Rotation.from_quat([quaternion.x, quaternion.y, quaternion.z, quaternion.w])
    return rotation.inv().apply(points - np.array([position.x, position.y, position.z]))


def contains_points(message, points):
    is_inside = np.zeros(len(points), bool)
    for primitive, pose in zip(message.primitives, message.primitive_poses, strict=True):
        x, y, z = transform_to_local(pose, transform_to_local(message.pose, points)).T
        if primitive.type == SolidPrimitive.SPHERE:
            is_inside |= x**2 + y**2 + z**2 <= primitive.dimensions[primitive.SPHERE_RADIUS] ** 2
        else:
            assert primitive.type == SolidPrimitive.CYLINDER
            is_inside |= (np.hypot(x, y) <= primitive.dimensions[primitive.CYLINDER_RADIUS]) & (
                abs(z) <= primitive.dimensions[primitive.CYLINDER_HEIGHT] / 2
            )
    return is_inside


def test_objects_enclose_people_and_are_removed_on_departure_and_exit(graph, tracker, scene):
    topic = f"{graph.namespace}/collision_object"
    process = graph.start_node("collision_objects_node", remappings={"/collision_object": topic})
    messages = graph.collect_messages(CollisionObject, topic)
    first_id, second_id = (f"person{graph.namespace.replace('/', '_')}_{n}" for n in (1, 2))
    pose = scene.create_pose("sideways", yaw=30, uncertainty_3d=0.0)
    tracker.poses = [pose, scene.create_pose(id=2, y=2.0)]

    def get_operations():
        return {message.id: message.operation for message in messages}

    tracker.play_until(lambda: len(get_operations()) == 2, "two objects")
    first = next(message for message in messages if message.id == first_id)
    shoulder, wrist = pose.body3d.positions[[6, 8]]
    arm_points = np.linspace(shoulder, wrist, 20)
    assert (first.header.frame_id, first.operation) == ("camera", CollisionObject.ADD)
    assert contains_points(first, np.concatenate([pose.body3d.positions, arm_points])).all()
    assert not contains_points(first, arm_points[10:] - (0, 0.2, 0)).any()

    tracker.poses.pop()
    tracker.play_until(lambda: get_operations()[second_id] == CollisionObject.REMOVE, "a removal")
    assert get_operations()[first_id] == CollisionObject.ADD

    process.stop_node()
    graph.wait_until(lambda: get_operations()[first_id] == CollisionObject.REMOVE, "the cleanup")
