# Builds the messages of a package that has no wheel. Its folder declares the types that we use,
# and a test checks by their type hashes that they are the same on the wire.
find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(std_msgs REQUIRED)
include("${CMAKE_CURRENT_LIST_DIR}/../cmake/repair_ros_wheels.cmake")

file(GLOB messages RELATIVE "${PROJECT_SOURCE_DIR}" msg/*.msg)
rosidl_generate_interfaces(${PROJECT_NAME} ${messages} DEPENDENCIES geometry_msgs std_msgs)
ament_package()
