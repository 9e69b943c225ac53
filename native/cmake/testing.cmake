# The artifact `testkit`: native helpers for the tests, in out/testkit/. None is delivered.

set(OUT ${OUT}/testkit)
set(here ${FORGE_NATIVE}/testing)

# Gives the simulated driver a dependency on the real loader, under a name that tests link to it.
add_library(real_opencl SHARED ${CMAKE_BINARY_DIR}/empty.cc)
set_target_properties(real_opencl PROPERTIES OUTPUT_NAME RealOpenCL)

add_library(simulated_opencl MODULE ${here}/simulated_opencl.cc)
target_link_libraries(simulated_opencl PRIVATE khronos real_opencl)
target_link_options(simulated_opencl PRIVATE LINKER:--no-as-needed,--exclude-libs,ALL)
deliver(simulated_opencl simulated_opencl.so)

add_library(limited_egl MODULE ${here}/limited_egl.cc)
target_link_libraries(limited_egl PRIVATE khronos)
target_link_options(limited_egl PRIVATE LINKER:--exclude-libs,ALL)
deliver(limited_egl limited_egl.so)

# What upstream's interpreter_test.py loads.
add_library(test_delegate MODULE ${LITE}/python/testdata/test_delegate.cc)
add_library(test_registerer MODULE ${LITE}/python/testdata/test_registerer.cc
            ${here}/registerer_calls.cc)
foreach(target test_delegate test_registerer)
  target_link_libraries(${target} PRIVATE tensorflow-lite)
  target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL)
  deliver(${target} ${target}.so)
endforeach()

add_custom_target(testkit DEPENDS simulated_opencl limited_egl test_delegate test_registerer)
