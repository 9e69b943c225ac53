# Defines TFLiteGpu::c, the C API, and TFLiteGpu::delegate, which adds the GPU plugin to it.

if(NOT TARGET TFLiteGpu::c)
  get_filename_component(_tflite_gpu_root "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

  add_library(TFLiteGpu::c SHARED IMPORTED)
  set_target_properties(TFLiteGpu::c PROPERTIES
    IMPORTED_LOCATION "${_tflite_gpu_root}/lib/libtensorflowlite_c.so"
    INTERFACE_INCLUDE_DIRECTORIES "${_tflite_gpu_root}/include")

  add_library(TFLiteGpu::delegate SHARED IMPORTED)
  set_target_properties(TFLiteGpu::delegate PROPERTIES
    IMPORTED_LOCATION "${_tflite_gpu_root}/lib/libtensorflowlite_gpu_delegate.so"
    INTERFACE_LINK_LIBRARIES TFLiteGpu::c)

  unset(_tflite_gpu_root)
endif()
