# tflite_gpu holds upstream's two back ends, and is compiled once for every artifact. tflite_parser
# is the rest of upstream's delegate, which only the stock build links.

file(GLOB gl_sources ${GPU}/gl/*.cc ${GPU}/gl/compiler/*.cc ${GPU}/gl/kernels/*.cc)
# api.cc and serialization.cc belong to the retired GL delegate and need flatc.
list(FILTER gl_sources EXCLUDE REGEX "(_test|/test_util|/gl/api|/gl/serialization)\\.cc$")
list(REMOVE_ITEM gpu_sources ${GPU}/delegate.cc)
list(APPEND gpu_sources ${gl_sources} ${GPU}/gl/workgroups/calculator.cc
     ${GPU}/gl/workgroups/default_calculator.cc ${GPU}/gl/workgroups/ideal_workgroup_picker.cc)

set(only_upstreams
    /cl/api /gl/api2 /converter /conversion /default_selector /custom_registry /tflite_profile
    /custom_parsers /custom_transformations /lstm_parser /model_builder.* /object_reader
    /quantization_util /versioning/.* /transformations/add_quant.* /transformations/fuse_.*
    /transformations/make_.* /transformations/merge_densify /transformations/model_.*
    /transformations/remove_noop)
list(JOIN only_upstreams "|" only_upstreams)
take(gpu_sources "(${only_upstreams})\\.cc$" parser_sources)

add_library(tflite_gpu STATIC EXCLUDE_FROM_ALL ${gpu_sources})
target_include_directories(tflite_gpu PUBLIC ${GPU}/common ${GPU}/common/task ${FORGE_NATIVE})
# Khronos renamed this type after TensorFlow 2.14.
target_compile_definitions(
  tflite_gpu PUBLIC cl_ndrange_kernel_command_properties_khr=cl_command_properties_khr)
target_link_libraries(tflite_gpu PUBLIC tensorflow-lite absl::statusor absl::str_format)
# This code runs at start-up and writes shaders; the GPU does the arithmetic.
target_compile_options(tflite_gpu PUBLIC ${FOR_SIZE})
precompile(
  tflite_gpu <algorithm> <any> <array> <cmath> <functional> <map> <memory> <optional> <set>
  <string> <variant> <vector> <absl/container/flat_hash_map.h> <absl/container/flat_hash_set.h>
  <absl/status/status.h> <absl/strings/match.h> <absl/strings/str_cat.h>
  <absl/strings/str_format.h> <absl/strings/str_join.h> <absl/strings/str_replace.h>
  <absl/strings/substitute.h> <absl/types/span.h> <flatbuffers/flatbuffers.h>
  ${GPU}/common/operations.h ${GPU}/common/task/gpu_operation.h)
foreach(source ${gpu_sources})
  # The back ends' namespaces reuse each other's names.
  string(REGEX MATCH "/gpu/(cl/|gl/)" backend ${source})
  set_property(SOURCE ${source} PROPERTY FORGE_FAMILY "${backend}")
endforeach()
unite(tflite_gpu 20 "/(arguments|fc_fc_add|reshapex4|thin_pointwise_fuser|workgroup_selection)\\.cc"
      "/(tasks/fully_connected|task/util)\\.cc" "/selectors/special_selector\\.cc")
if(FORGE_SANITIZER)
  target_compile_options(tflite_gpu PUBLIC -fsanitize=${FORGE_SANITIZER} -gline-tables-only)
endif()

add_library(tflite_parser STATIC EXCLUDE_FROM_ALL ${parser_sources})
target_link_libraries(tflite_parser PUBLIC tflite_gpu)
unite(tflite_parser 30 "/(api|api2|converter|gpu_compatibility|op_signature)\\.cc")
