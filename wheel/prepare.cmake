# Makes the ament build produce a wheel. ROS's wheels treat a Python environment as an install prefix.

set(Python3_EXECUTABLE "${Python_EXECUTABLE}")

# pip's build environment is not sys.prefix, so find it from a package inside it.
execute_process(
  COMMAND "${Python_EXECUTABLE}" -c
    "import ament_package, pathlib; print(pathlib.Path(ament_package.__file__).parents[4])"
  OUTPUT_VARIABLE ros_prefix OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
list(PREPEND CMAKE_PREFIX_PATH "${ros_prefix}")
set(ENV{AMENT_PREFIX_PATH} "${ros_prefix}")

set(CMAKE_INSTALL_PREFIX "${SKBUILD_DATA_DIR}")
file(RELATIVE_PATH PYTHON_INSTALL_DIR "${SKBUILD_DATA_DIR}" "${SKBUILD_PLATLIB_DIR}")
set(BUILD_TESTING OFF CACHE BOOL "")
set(AMENT_CMAKE_UNINSTALL_TARGET OFF CACHE BOOL "")
