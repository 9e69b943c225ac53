# Adds TensorFlow Lite's own CMake project, and splits its one library by how each part is best
# compiled: tensorflow-lite for size, tflite_kernels for speed, and gpu.cmake's for the GPU.

set(LITE ${FORGE_INPUTS}/tensorflow/tensorflow/lite)
set(GPU ${LITE}/delegates/gpu)

set(TFLITE_ENABLE_GPU ON CACHE BOOL "")
set(TFLITE_ENABLE_XNNPACK ON CACHE BOOL "")
if(FORGE_ARCH STREQUAL "aarch64")
  set(TFLITE_ENABLE_RUY ON CACHE BOOL "")
endif()
add_subdirectory(${LITE} lite EXCLUDE_FROM_ALL)
target_link_libraries(tensorflow-lite PUBLIC fp16 khronos)

get_target_property(sources tensorflow-lite SOURCES)
list(FILTER sources INCLUDE REGEX "\\.cc?$")
take(sources "/delegates/gpu/|/tools/versioning/" gpu_sources)
take(sources "/lite/kernels/|/xnnpack/quantization_util" kernels)
take(kernels "/(call_once|hashtable.*|if|while|.*_variable|var_handle|register_ref)\\.cc$" control)
file(GLOB our_kernels ${FORGE_NATIVE}/runtime/*.cc)

set_property(TARGET tensorflow-lite PROPERTY SOURCES ${sources} ${control})
target_include_directories(tensorflow-lite PRIVATE ${FORGE_NATIVE})
target_compile_definitions(tensorflow-lite PRIVATE XNNPACK_DELEGATE_ENABLE_QS8
                           XNNPACK_DELEGATE_ENABLE_QU8)
target_compile_options(tensorflow-lite PRIVATE ${FOR_SIZE})
precompile(tensorflow-lite ${LITE}/core/interpreter.h ${LITE}/core/model_builder.h)
# The plugin needs the first three and none of the interpreter. Linking is to find the weak
# functions of the next two only if nothing else defines them.
unite(tensorflow-lite 16 "/lite/(array|core/c/common|minimal_logging.*)\\.cc"
      "/(tflite_with_xnnpack_optional|simple_memory_arena_debug_dump|c_api_for_testing)\\.cc"
      "/hashtable_(import|size)\\.cc")

add_library(tflite_kernels STATIC EXCLUDE_FROM_ALL ${kernels} ${our_kernels})
target_include_directories(tflite_kernels PRIVATE ${FORGE_NATIVE})
target_link_libraries(tflite_kernels PRIVATE tensorflow-lite)
target_link_libraries(tensorflow-lite PRIVATE tflite_kernels)
precompile(tflite_kernels ${LITE}/kernels/internal/optimized/optimized_ops.h)
foreach(source ${kernels})
  # These set Eigen's threading macros before they include it, or borrow a header's guard.
  # builders/cmake.py counts on only the lines that start with # being read.
  file(STRINGS ${source} particular REGEX "^#include .*(eigen_|multithreaded_)|^#define .*_H_$")
  if(particular)
    set_property(SOURCE ${source} PROPERTY SKIP_PRECOMPILE_HEADERS ON)
  endif()
endforeach()
unite(tflite_kernels 12 "/sparsity_format_converter\\.cc")

# Upstream lists a few files for both, which a group cannot give way to.
get_target_property(tool_sources benchmark_model SOURCES)
list(REMOVE_ITEM tool_sources ${sources} ${kernels})
set_property(TARGET benchmark_model PROPERTY SOURCES ${tool_sources})
target_compile_options(benchmark_model PRIVATE ${FOR_SIZE})
# The tools' logging macros and the library's have the same names.
unite(benchmark_model 40 "/(memory_usage_monitor|model_loader|profile_buffer)\\.cc"
      "/register_custom_op\\.cc")

include(gpu.cmake)
