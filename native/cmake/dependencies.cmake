# Defines the targets that TensorFlow Lite's CMake project would otherwise download.

# An empty redirect makes find_package() succeed without running upstream's fetching module.
foreach(package absl eigen3 farmhash fft2d flatbuffers gemmlowp neon_2_sse cpuinfo ml_dtypes ruy
        opencl_headers vulkan_headers fp16_headers opengl_headers egl_headers xnnpack)
  file(WRITE ${CMAKE_FIND_PACKAGE_REDIRECTS_DIR}/${package}-config.cmake "")
endforeach()

function(header_library name)
  add_library(${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(${name} SYSTEM INTERFACE ${ARGN})
endfunction()

header_library(Eigen3::Eigen ${FORGE_INPUTS}/eigen)
target_compile_definitions(Eigen3::Eigen INTERFACE EIGEN_MPL2_ONLY)
header_library(gemmlowp::gemmlowp ${FORGE_INPUTS}/gemmlowp)
header_library(NEON_2_SSE::NEON_2_SSE ${FORGE_INPUTS}/neon-2-sse)
header_library(fp16 ${FORGE_INPUTS}/fp16/include)
header_library(khronos ${FORGE_INPUTS}/khronos/usr/include)
# Upstream links to ml_dtypes, but nothing built here includes it.
add_library(ml_dtypes INTERFACE IMPORTED GLOBAL)

add_library(farmhash STATIC ${FORGE_INPUTS}/farmhash/src/farmhash.cc)
target_include_directories(farmhash SYSTEM PUBLIC ${FORGE_INPUTS}/farmhash/src)

add_library(fft2d_fftsg2d STATIC ${FORGE_INPUTS}/fft2d/fftsg.c ${FORGE_INPUTS}/fft2d/fftsg2d.c
            ${FORGE_INPUTS}/fft2d/alloc.c)

add_library(flatbuffers STATIC ${FORGE_INPUTS}/flatbuffers/src/util.cpp)
target_include_directories(flatbuffers SYSTEM PUBLIC ${FORGE_INPUTS}/flatbuffers/include)
add_library(flatbuffers::flatbuffers ALIAS flatbuffers)

include(abseil.cmake)

set(CPUINFO_SOURCE_DIR ${FORGE_INPUTS}/cpuinfo)
set(FXDIV_SOURCE_DIR ${FORGE_INPUTS}/fxdiv)
set(PTHREADPOOL_SOURCE_DIR ${FORGE_INPUTS}/pthreadpool)
foreach(feature BUILD_TESTS BUILD_BENCHMARKS BUILD_ALL_MICROKERNELS ENABLE_KLEIDIAI ENABLE_ARM_SME
        ENABLE_ARM_SME2)
  set(XNNPACK_${feature} OFF CACHE BOOL "")
endforeach()
set(XNNPACK_LIBRARY_TYPE static CACHE STRING "")
set(CPUINFO_LOG_LEVEL fatal CACHE STRING "")
add_subdirectory(${FORGE_INPUTS}/xnnpack xnnpack EXCLUDE_FROM_ALL)
get_target_property(microkernels microkernels-prod SOURCES)
list(TRANSFORM microkernels PREPEND ${FORGE_INPUTS}/xnnpack/)
foreach(source ${microkernels})
  # Each of these headers gives the same names to other instructions.
  file(STRINGS ${source} simd REGEX "^#include .xnnpack/simd/" LIMIT_INPUT 4096)
  set_property(SOURCE ${source} TARGET_DIRECTORY microkernels-prod PROPERTY FORGE_FAMILY "${simd}")
  # The vectorizer spends a minute on these unrolled copies, which run once for each model.
  if(source MATCHES "packw-x(16|32|64).*-scalar" AND NOT FORGE_PLAIN)
    set_property(SOURCE ${source} TARGET_DIRECTORY microkernels-prod APPEND_STRING
                 PROPERTY COMPILE_FLAGS " -fno-vectorize -fno-slp-vectorize")
  endif()
endforeach()
unite(microkernels-prod 60 "/f32-vsigmoid-scalar")

# ruy comes as Debian's static archives; compat/ says what each of our two files replaces.
file(GLOB ruy_archives ${FORGE_INPUTS}/ruy/usr/lib/*/libruy_*.a)
list(FILTER ruy_archives EXCLUDE REGEX "libruy_cpuinfo")
add_library(ruy STATIC ${FORGE_NATIVE}/compat/ruy_cpuinfo.cc ${FORGE_NATIVE}/compat/isoc23.c)
target_include_directories(ruy SYSTEM PUBLIC ${FORGE_INPUTS}/ruy/usr/include)
target_link_libraries(ruy PUBLIC ${ruy_archives} cpuinfo)
add_library(ruy::ruy ALIAS ruy)
