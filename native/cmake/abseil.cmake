# Abseil's own project has a library for every file or two, which leaves nothing to unite.

if(FORGE_PLAIN)
  set(ABSL_PROPAGATE_CXX_STD ON)
  add_subdirectory(${FORGE_INPUTS}/abseil abseil EXCLUDE_FROM_ALL)
  return()
endif()

set(parts base container debugging hash numeric profiling status strings synchronization time types)
list(TRANSFORM parts REPLACE ".+" "${FORGE_INPUTS}/abseil/absl/\\0/*.cc")
file(GLOB_RECURSE sources ${parts})
list(FILTER sources EXCLUDE REGEX "test|benchmark|/print_hash_of|/failure_signal|/scoped_set_env")
add_library(abseil STATIC EXCLUDE_FROM_ALL ${sources})
target_include_directories(abseil PUBLIC ${FORGE_INPUTS}/abseil)
target_compile_options(abseil PRIVATE ${FOR_SIZE})
foreach(source ${sources})
  # With a group for each part, a program gets the static objects of only the parts that it uses.
  string(REGEX MATCH "/absl/[a-z]+/(internal/cctz|(internal/)?cord)?" part ${source})
  string(REPLACE "internal/cord" cord part ${part})
  set_property(SOURCE ${source} PROPERTY FORGE_FAMILY ${part})
endforeach()
unite(abseil 40 "/(charconv_parse|format|time_zone_posix)\\.cc")

foreach(name any flags flat_hash_map hash status statusor str_format strings synchronization
        variant)
  add_library(absl::${name} ALIAS abseil)
endforeach()
