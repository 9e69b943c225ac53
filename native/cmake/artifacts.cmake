# One target for each artifact that a recipe can name. Each lands in out/ in the build folder.

set(OUT ${CMAKE_BINARY_DIR}/out)
set(WARNINGS -Wall -Wno-unused-function -Wno-missing-braces -Wno-deprecated-declarations
    -Wno-deprecated-builtins --system-header-prefix=tensorflow/ --system-header-prefix=absl/)

function(deliver target file)
  set_target_properties(${target} PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME ${file}
                        LIBRARY_OUTPUT_DIRECTORY ${OUT} RUNTIME_OUTPUT_DIRECTORY ${OUT})
endfunction()

# Nothing else may be exported: a visible copy of our static libstdc++ crashes Mesa's OpenCL.
function(export_only target version_script)
  target_link_options(${target} PRIVATE LINKER:--version-script=${version_script})
endfunction()

file(GLOB delegate_sources ${FORGE_NATIVE}/plugin/*.cc ${FORGE_NATIVE}/lowering/*.cc)
if(FORGE_DELEGATE STREQUAL "forge")
  add_custom_command(
    OUTPUT op_versions.inc
    COMMAND python3 ${FORGE_NATIVE}/plugin/op_versions.py ${LITE}/core/kernels/register.cc
            op_versions.inc
    DEPENDS ${LITE}/core/kernels/register.cc)
  add_library(delegate OBJECT ${delegate_sources} ${FORGE_GENERATED}/build_id.cc op_versions.inc)
  target_include_directories(delegate PRIVATE ${CMAKE_BINARY_DIR} ${FORGE_GENERATED})
  target_compile_options(delegate PRIVATE ${WARNINGS})
  precompile(
    delegate <map> <mutex> <set> <absl/status/statusor.h> <absl/strings/str_cat.h>
    <absl/strings/str_replace.h> ${GPU}/api.h ${GPU}/common/model.h ${GPU}/common/operations.h)
  # These convert quantized tensors at every invoke.
  set_property(SOURCE ${FORGE_NATIVE}/lowering/host_tensor.cc PROPERTY COMPILE_OPTIONS -O3)
  set_property(SOURCE ${FORGE_NATIVE}/lowering/host_tensor.cc ${FORGE_GENERATED}/build_id.cc
               PROPERTY SKIP_PRECOMPILE_HEADERS ON)
  unite(delegate 12)
  if(NOT FORGE_SANITIZER)
    target_link_options(delegate INTERFACE LINKER:-z,defs)
  endif()
else()
  add_library(delegate OBJECT ${GPU}/delegate.cc ${FORGE_NATIVE}/stock/entry_points.cc)
  set_property(SOURCE ${GPU}/delegate.cc PROPERTY COMPILE_OPTIONS -UCL_DELEGATE_NO_GL -w)
  # As in upstream's Bazel build, EGL and GLES are left for LD_PRELOAD to supply.
  target_link_options(delegate INTERFACE LINKER:--unresolved-symbols=ignore-all
                      LINKER:--undefined-version)
endif()
if(FORGE_PLAIN OR FORGE_DELEGATE STREQUAL "upstream")
  target_link_libraries(delegate PUBLIC tflite_parser)
endif()
target_link_libraries(delegate PUBLIC tflite_gpu)

add_library(plugin SHARED)
target_link_libraries(plugin PRIVATE delegate)
# Interpreters keep pointers into the plugin, and its GL threads run its code.
target_link_options(plugin PRIVATE LINKER:-z,nodelete)
export_only(plugin ${FORGE_NATIVE}/plugin/exports.map)
deliver(plugin libtensorflowlite_gpu_delegate.so)

target_link_libraries(benchmark_model delegate)
deliver(benchmark_model benchmark_model)

# Naming one symbol from each of upstream's C API files brings the whole file in.
file(TOUCH ${CMAKE_BINARY_DIR}/empty.cc)
add_library(c_api SHARED ${CMAKE_BINARY_DIR}/empty.cc)
target_link_libraries(c_api PRIVATE tensorflow-lite)
foreach(symbol InterpreterCreate InterpreterResetVariableTensors RegistrationExternalCreate
        OpaqueTensorType XNNPackDelegateCreate ExternalDelegateCreate AsyncKernelCreate
        AsyncSignatureRunnerWait ExecutionTaskGetStatus)
  target_link_options(c_api PRIVATE LINKER:--undefined=TfLite${symbol})
endforeach()
target_link_options(c_api PRIVATE LINKER:-z,defs)
export_only(c_api ${LITE}/c/version_script.lds)
deliver(c_api libtensorflowlite_c.so)

set(wrapper ${LITE}/python/interpreter_wrapper)
file(GLOB python_headers ${FORGE_INPUTS}/python/include/python3.*)
add_library(
  python MODULE ${FORGE_NATIVE}/python/binding.cc ${wrapper}/interpreter_wrapper.cc
  ${wrapper}/numpy.cc ${wrapper}/python_error_reporter.cc ${wrapper}/python_utils.cc)
target_include_directories(python SYSTEM PRIVATE ${python_headers}
                           ${FORGE_INPUTS}/numpy/numpy/_core/include)
# NumPy 2's headers give a module that also runs on NumPy 1, down to the version named here.
target_compile_definitions(python PRIVATE Py_LIMITED_API=0x03070000
                           NPY_TARGET_VERSION=NPY_1_19_API_VERSION)
target_compile_options(python PRIVATE ${WARNINGS} ${FOR_SIZE})
target_link_libraries(python PRIVATE tensorflow-lite absl::str_format)
export_only(python ${FORGE_NATIVE}/python/exports.map)
deliver(python _pywrap_tensorflow_interpreter_wrapper.abi3.so)

if(FORGE_SANITIZER)
  # Tests preload this into Python.
  execute_process(COMMAND clang --print-file-name=libclang_rt.asan-${FORGE_ARCH}.so
                  OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
  file(MAKE_DIRECTORY ${OUT})
  file(COPY_FILE ${runtime} ${OUT}/asan-runtime.so)
endif()
