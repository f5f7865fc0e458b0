# vision_msgs has no wheel, so ours declares the types of vision_msgs 4.1 that we use.
# A test checks by their type hashes that they are the same on the wire.
cmake_minimum_required(VERSION 3.20)
project(vision_msgs C CXX)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(std_msgs REQUIRED)
include(../../cmake/repair_ros_wheels.cmake)

file(GLOB messages RELATIVE "${PROJECT_SOURCE_DIR}" msg/*.msg)
rosidl_generate_interfaces(${PROJECT_NAME} ${messages} DEPENDENCIES geometry_msgs std_msgs)
ament_package()
