# One file of each kind that the real build has: C, C++, and C++ with a precompiled header.
add_library(plugin SHARED plain.c plain.cc with_header.cc)
target_include_directories(plugin PRIVATE ${FORGE_INPUTS}/tensorflow)
target_precompile_headers(plugin PRIVATE <string>)
set_property(SOURCE plain.c plain.cc PROPERTY SKIP_PRECOMPILE_HEADERS ON)
set_target_properties(plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/out)

foreach(artifact python c_api benchmark_model testkit)
  add_custom_target(${artifact})
endforeach()
