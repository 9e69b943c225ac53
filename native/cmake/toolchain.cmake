# Clang and LLD against conda-forge's glibc 2.17 sysroot and static libstdc++.
# FORGE_ARCH is aarch64 or x86_64; FORGE_INPUTS holds one folder for each pinned input.
# FORGE_FLAGS are a target's own compiler flags.
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES FORGE_ARCH FORGE_INPUTS FORGE_FLAGS)

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR ${FORGE_ARCH})

set(triple ${FORGE_ARCH}-conda-linux-gnu)
set(CMAKE_SYSROOT ${FORGE_INPUTS}/toolchain/${triple}/sysroot)
file(GLOB gcc_dir ${FORGE_INPUTS}/toolchain/lib/gcc/${triple}/*)

set(CMAKE_C_COMPILER clang)
set(CMAKE_CXX_COMPILER clang++)
set(CMAKE_ASM_COMPILER clang)

# A file's own -march comes later on the command line, so XNNPACK's run-time choices still build.
if(FORGE_FLAGS MATCHES "(^| )-mcpu=")
  # Any -march would take back the features of the target's -mcpu.
  set(floor "")
elseif(FORGE_ARCH STREQUAL "aarch64")
  set(floor -march=armv8-a)
else()
  set(floor -march=x86-64)
endif()

foreach(language C CXX ASM)
  set(CMAKE_${language}_COMPILER_TARGET ${triple})
  set(CMAKE_${language}_FLAGS_INIT
      "--gcc-install-dir=${gcc_dir} ${floor} -ffunction-sections -fdata-sections")
endforeach()
# libstdc++ 14 no longer brings in <cstdint> by accident, which these sources count on.
string(APPEND CMAKE_CXX_FLAGS_INIT
       " -isystem ${gcc_dir}/include/c++ -isystem ${gcc_dir}/include/c++/${triple}"
       " -include cstdint")

foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT "-fuse-ld=lld -static-libstdc++ -static-libgcc")
endforeach()
