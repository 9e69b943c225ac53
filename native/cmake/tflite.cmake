# Adds TensorFlow Lite's own CMake project, and moves its GPU sources to a library of their own,
# tflite_gpu, which is compiled once for every artifact and also holds the OpenGL ES back end.

set(LITE ${FORGE_INPUTS}/tensorflow/tensorflow/lite)
set(GPU ${LITE}/delegates/gpu)

set(TFLITE_ENABLE_GPU ON CACHE BOOL "")
set(TFLITE_ENABLE_XNNPACK ON CACHE BOOL "")
if(FORGE_ARCH STREQUAL "aarch64")
  set(TFLITE_ENABLE_RUY ON CACHE BOOL "")
endif()
add_subdirectory(${LITE} lite EXCLUDE_FROM_ALL)
target_link_libraries(tensorflow-lite PUBLIC fp16 khronos)
set_property(SOURCE ${LITE}/delegates/xnnpack/xnnpack_delegate.cc TARGET_DIRECTORY tensorflow-lite
             PROPERTY COMPILE_DEFINITIONS XNNPACK_DELEGATE_ENABLE_QS8 XNNPACK_DELEGATE_ENABLE_QU8)

get_target_property(cpu_sources tensorflow-lite SOURCES)
list(FILTER cpu_sources INCLUDE REGEX "\\.cc?$")
set(gpu_sources ${cpu_sources})
set(gpu_pattern "/delegates/gpu/|/gpu_compatibility\\.cc$")
list(FILTER cpu_sources EXCLUDE REGEX ${gpu_pattern})
list(FILTER gpu_sources INCLUDE REGEX ${gpu_pattern})
file(GLOB our_kernels ${FORGE_NATIVE}/runtime/*.cc)
list(APPEND cpu_sources ${our_kernels})
set_property(SOURCE ${our_kernels} ${LITE}/core/kernels/register.cc ${LITE}/kernels/register_ref.cc
             TARGET_DIRECTORY tensorflow-lite PROPERTY INCLUDE_DIRECTORIES ${FORGE_NATIVE})
set_property(TARGET tensorflow-lite PROPERTY SOURCES ${cpu_sources})

# Parsing optimized_ops.h takes most of the time of the kernels that include it.
target_precompile_headers(tensorflow-lite PRIVATE ${LITE}/kernels/internal/optimized/optimized_ops.h)
foreach(source ${cpu_sources})
  file(STRINGS ${source} heavy REGEX "^#include .*/(optimized_ops|reference_ops)\\.h")
  # These set Eigen's threading macros before they include it.
  file(STRINGS ${source} threaded REGEX "^#include .*(eigen_|multithreaded_)")
  if(NOT heavy OR threaded)
    set_property(SOURCE ${source} TARGET_DIRECTORY tensorflow-lite
                 PROPERTY SKIP_PRECOMPILE_HEADERS ON)
  endif()
endforeach()

file(GLOB gl_sources ${GPU}/gl/*.cc ${GPU}/gl/compiler/*.cc ${GPU}/gl/kernels/*.cc)
# api.cc and serialization.cc belong to the retired GL delegate and need flatc.
list(FILTER gl_sources EXCLUDE REGEX "(_test|/test_util|/gl/api|/gl/serialization)\\.cc$")
list(REMOVE_ITEM gpu_sources ${GPU}/delegate.cc)
add_library(tflite_gpu STATIC ${gpu_sources} ${gl_sources} ${GPU}/gl/workgroups/calculator.cc
            ${GPU}/gl/workgroups/default_calculator.cc
            ${GPU}/gl/workgroups/ideal_workgroup_picker.cc)
target_include_directories(tflite_gpu PUBLIC ${GPU}/common ${GPU}/common/task ${FORGE_NATIVE})
# Khronos renamed this type after TensorFlow 2.14.
target_compile_definitions(
  tflite_gpu PUBLIC cl_ndrange_kernel_command_properties_khr=cl_command_properties_khr)
target_link_libraries(tflite_gpu PUBLIC tensorflow-lite absl::statusor absl::str_format)
# This code runs at start-up and writes shaders; the GPU does the arithmetic.
target_compile_options(tflite_gpu PUBLIC -Os)
target_precompile_headers(
  tflite_gpu PRIVATE <algorithm> <any> <array> <cmath> <functional> <map> <memory> <optional> <set>
  <string> <variant> <vector> <absl/container/flat_hash_map.h> <absl/container/flat_hash_set.h>
  <absl/status/status.h> <absl/strings/match.h> <absl/strings/str_cat.h>
  <absl/strings/str_format.h> <absl/strings/str_join.h> <absl/strings/str_replace.h>
  <absl/strings/substitute.h> <absl/types/span.h> <flatbuffers/flatbuffers.h>
  ${GPU}/common/operations.h ${GPU}/common/task/gpu_operation.h)
if(FORGE_SANITIZER)
  target_compile_options(tflite_gpu PUBLIC -fsanitize=${FORGE_SANITIZER} -gline-tables-only)
endif()
