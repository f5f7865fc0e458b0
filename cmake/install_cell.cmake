# Everything but the messages: Python packages, executables, launch file, configuration and models.

if(SKBUILD_STATE STREQUAL "editable")
  file(WRITE "${PROJECT_BINARY_DIR}/gangue_sources.pth" "${PROJECT_SOURCE_DIR}/src\n")
  install(FILES "${PROJECT_BINARY_DIR}/gangue_sources.pth" DESTINATION "${PYTHON_INSTALL_DIR}")
else()
  install(DIRECTORY src/ DESTINATION "${PYTHON_INSTALL_DIR}" PATTERN __pycache__ EXCLUDE)
  install(DIRECTORY config examples models DESTINATION share/${PROJECT_NAME}
    PATTERN __pycache__ EXCLUDE)
endif()
foreach(profile loopback network)
  # Jazzy's Fast DDS 2 spells one tag differently, and refuses the whole file over it.
  file(READ config/dds/${profile}.xml xml)
  string(REPLACE heartbeat_period heartbeatPeriod xml "${xml}")
  file(WRITE "${PROJECT_BINARY_DIR}/${profile}-jazzy.xml" "${xml}")
  install(FILES "${PROJECT_BINARY_DIR}/${profile}-jazzy.xml"
    DESTINATION share/${PROJECT_NAME}/config/dds)
endforeach()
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
