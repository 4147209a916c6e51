<?xml version="1.0"?>
<package format="3">
  <name>moveit_msgs</name>
  <version>0.0.0</version>
  <description>A stand-in with only the fields that this package uses; it cannot talk to MoveIt</description>
  <maintainer email="maintainers@users.noreply.puppetposeros.example">The puppet_pose_ros maintainers</maintainer>
  <license>Apache-2.0</license>
  <depend>geometry_msgs</depend>
  <depend>shape_msgs</depend>
  <depend>std_msgs</depend>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
