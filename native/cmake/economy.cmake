# Ways to compile the same code in less time. FORGE_PLAIN turns all of them off.

# For code that runs at start-up, or once an invoke. A target's own -O wins.
if(NOT FORGE_PLAIN AND NOT FORGE_FLAGS MATCHES "(^| )-O")
  set(FOR_SIZE -Os)
endif()

function(precompile target)
  if(NOT FORGE_PLAIN)
    target_precompile_headers(${target} PRIVATE ${ARGN})
  endif()
endfunction()

function(is_alone source result)
  set(${result} OFF PARENT_SCOPE)
  foreach(path IN LISTS FORGE_ALONE)
    string(FIND "${source}/" "${FORGE_INPUTS}/${path}/" found)
    if(found EQUAL 0)
      set(${result} ON PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()

# Compiles a target's files in groups of `size`, so that the headers and templates that they share
# are worked on once. CMake's own UNITY_BUILD leaves out any file with flags, as XNNPACK's have.
#
# The other arguments are patterns for files that stay alone, mostly because a private name of
# theirs is also a neighbour's. So does a file in FORGE_ALONE: a patch can then clash with nothing,
# and editing it compiles one file. Each leaves a gap, so that the other groups do not change.
function(unite target size)
  if(FORGE_PLAIN)
    return()
  endif()
  list(JOIN ARGN "|" clashing)
  get_target_property(folder ${target} SOURCE_DIR)
  get_target_property(sources ${target} SOURCES)
  list(REMOVE_DUPLICATES sources)
  foreach(source ${sources})
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${folder} NORMALIZE OUTPUT_VARIABLE path)
    set(special "")
    foreach(property COMPILE_DEFINITIONS COMPILE_OPTIONS SKIP_PRECOMPILE_HEADERS GENERATED)
      get_property(value SOURCE ${path} TARGET_DIRECTORY ${target} PROPERTY ${property})
      if(value)
        set(special ON)
      endif()
    endforeach()
    if(special OR NOT path MATCHES "\\.cc?$")
      list(APPEND kept ${source})
      continue()
    endif()

    get_property(flags SOURCE ${path} TARGET_DIRECTORY ${target} PROPERTY COMPILE_FLAGS)
    get_property(family SOURCE ${path} TARGET_DIRECTORY ${target} PROPERTY FORGE_FAMILY)
    cmake_path(GET path EXTENSION LAST_ONLY extension)
    string(MD5 kind "${flags} ${family} ${extension}")
    string(SUBSTRING ${kind} 0 6 kind)
    list(LENGTH seen_${kind} position)
    list(APPEND seen_${kind} 1)
    is_alone(${path} alone)
    if(alone OR (clashing AND path MATCHES "${clashing}"))
      list(APPEND kept ${source})
      continue()
    endif()
    math(EXPR number "${position} / ${size}")
    set(group ${target}-${kind}-${number}${extension})
    list(APPEND groups ${group})
    string(APPEND text_${group} "#include \"${path}\"\n")
    set(flags_${group} "${flags}")
  endforeach()

  list(REMOVE_DUPLICATES groups)
  foreach(group ${groups})
    set(path ${CMAKE_BINARY_DIR}/groups/${group})
    file(CONFIGURE OUTPUT ${path} CONTENT "${text_${group}}" @ONLY)
    set_property(SOURCE ${path} TARGET_DIRECTORY ${target}
                 PROPERTY COMPILE_FLAGS "${flags_${group}}")
    list(APPEND kept ${path})
  endforeach()
  set_property(TARGET ${target} PROPERTY SOURCES ${kept})
endfunction()

# Moves the files that match `pattern` from the list `from` to the new list `to`.
macro(take from pattern to)
  set(${to} ${${from}})
  list(FILTER ${to} INCLUDE REGEX "${pattern}")
  list(FILTER ${from} EXCLUDE REGEX "${pattern}")
endmacro()
