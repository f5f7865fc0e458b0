cmake_minimum_required(VERSION 3.20)
project(gangue C CXX)

option(GANGUE_MESSAGES_ONLY "Build only the messages, for an arm's computer" OFF)

if(SKBUILD)
  include(wheel/prepare.cmake)
endif()

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(std_msgs REQUIRED)
include(cmake/repair_ros_wheels.cmake)

if(SKBUILD)
  add_subdirectory(wheel/tf2_msgs)
  add_subdirectory(wheel/vision_msgs)
endif()

file(GLOB messages RELATIVE "${PROJECT_SOURCE_DIR}" CONFIGURE_DEPENDS msg/*.msg)
rosidl_generate_interfaces(${PROJECT_NAME} ${messages}
  DEPENDENCIES builtin_interfaces geometry_msgs std_msgs)
ament_export_dependencies(rosidl_default_runtime)

if(NOT GANGUE_MESSAGES_ONLY)
  include(cmake/install_cell.cmake)
endif()

if(BUILD_TESTING AND NOT GANGUE_MESSAGES_ONLY)
  find_package(ament_cmake_pytest REQUIRED)
  ament_add_pytest_test(nodes test/nodes TIMEOUT 900 WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
endif()

ament_package()
