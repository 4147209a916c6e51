cmake_minimum_required(VERSION 3.16)
project(puppet_pose_ros)

set(message_dependencies builtin_interfaces geometry_msgs sensor_msgs std_msgs)
foreach(package ament_cmake rosidl_default_generators ${message_dependencies})
  find_package(${package} REQUIRED)
endforeach()

file(GLOB interfaces RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS msg/*.msg srv/*.srv)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES ${message_dependencies})

# ament_python_install_package(puppet_pose_ros) would clash with the call that rosidl makes for
# the generated messages, so the Python packages are installed as plain directories.
ament_get_python_install_dir(python_directory)
install(DIRECTORY puppet_pose puppet_pose_ros DESTINATION ${python_directory}
  PATTERN __pycache__ EXCLUDE PATTERN *.pyc EXCLUDE)

file(GLOB executables CONFIGURE_DEPENDS scripts/*)
install(PROGRAMS ${executables} DESTINATION lib/${PROJECT_NAME})
install(DIRECTORY config examples launch rviz DESTINATION share/${PROJECT_NAME}
  PATTERN __pycache__ EXCLUDE PATTERN *.pyc EXCLUDE)

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  ament_add_pytest_test(pytest test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} TIMEOUT 3600)
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
