# Everything but the messages: Python packages, executables, launch file, configuration and models.

if(SKBUILD_STATE STREQUAL "editable")
  file(WRITE "${PROJECT_BINARY_DIR}/gangue_sources.pth" "${PROJECT_SOURCE_DIR}/src\n")
  install(FILES "${PROJECT_BINARY_DIR}/gangue_sources.pth" DESTINATION "${PYTHON_INSTALL_DIR}")
else()
  install(DIRECTORY src/ DESTINATION "${PYTHON_INSTALL_DIR}" PATTERN __pycache__ EXCLUDE)
  install(DIRECTORY config examples models DESTINATION share/${PROJECT_NAME}
    PATTERN __pycache__ EXCLUDE)
endif()
install(FILES launch/bringup.launch.py DESTINATION share/${PROJECT_NAME}/launch)

# pip writes the gangue command itself. Under colcon it names the Python of the build,
# so that it finds its libraries whether or not that virtual environment is active.
if(NOT SKBUILD)
  configure_file(cmake/gangue.in bin/gangue @ONLY)
  install(PROGRAMS "${PROJECT_BINARY_DIR}/bin/gangue" DESTINATION bin)
endif()

foreach(node perception sorting simulator player page)
  configure_file(cmake/node.in nodes/${node} @ONLY)
  install(PROGRAMS "${PROJECT_BINARY_DIR}/nodes/${node}" DESTINATION lib/${PROJECT_NAME})
endforeach()
