<?xml version="1.0"?>
<package format="3">
  <name>control_msgs</name>
  <version>0.0.0</version>
  <description>A stand-in with the message that speed_scaling_node publishes</description>
  <maintainer email="maintainers@users.noreply.puppetposeros.example">The puppet_pose_ros maintainers</maintainer>
  <license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
