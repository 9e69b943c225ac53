# Builds and installs the native artifacts. toolchain.cmake has more FORGE_ variables.
cmake_minimum_required(VERSION 3.25)
project(tflite-forge C CXX ASM)

set(FORGE_DELEGATE forge CACHE STRING "Whose delegate to build: forge or upstream")
set(FORGE_GENERATED "" CACHE PATH "The folder that holds profiles.inc and build_id.cc")
set(FORGE_SANITIZER "" CACHE STRING "A value for -fsanitize=, applied to the delegate")
set(FORGE_ALONE "" CACHE STRING "Files and folders under FORGE_INPUTS that are not as pinned")
set(FORGE_PLAIN OFF CACHE BOOL "Compile as upstream's settings would: the baseline of a benchmark")
cmake_path(GET CMAKE_CURRENT_SOURCE_DIR PARENT_PATH FORGE_NATIVE)

# After Release's own -O3, so that a target's -O wins.
foreach(language C CXX)
  string(APPEND CMAKE_${language}_FLAGS_RELEASE " ${FORGE_FLAGS}")
endforeach()

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_SKIP_RPATH ON)
# Without file times in them, precompiled headers can come from ccache.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:SHELL:-Xclang -fno-pch-timestamp>")
add_link_options(LINKER:--gc-sections,--as-needed,--icf=safe,--build-id
                 LINKER:-z,max-page-size=65536)
if(NOT FORGE_SANITIZER)
  add_link_options(-s)
endif()
link_libraries(pthread dl rt)

include(economy.cmake)

block()
  # Third-party warnings would bury the first real error.
  add_compile_options(-w)
  include(dependencies.cmake)
  include(tflite.cmake)
  set(LITE ${LITE} PARENT_SCOPE)
  set(GPU ${GPU} PARENT_SCOPE)
endblock()
set_property(DIRECTORY PROPERTY COMPILE_OPTIONS "SHELL:-Xclang -fno-pch-timestamp")

include(artifacts.cmake)
include(testing.cmake)

get_directory_property(link_options LINK_OPTIONS)
list(JOIN link_options " " link_options)
file(WRITE ${CMAKE_BINARY_DIR}/out/flags.txt
     "c=${CMAKE_C_FLAGS} ${CMAKE_C_FLAGS_RELEASE}\n"
     "c++=${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_RELEASE}\n"
     "link=${CMAKE_SHARED_LINKER_FLAGS} ${link_options}\n")
