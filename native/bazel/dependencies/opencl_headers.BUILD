cc_library(
    name = "opencl_headers",
    hdrs = glob(["CL/*.h"]),
    # Khronos renamed this type after TensorFlow 2.14.
    defines = ["cl_ndrange_kernel_command_properties_khr=cl_command_properties_khr"],
    includes = ["."],
    deps = [":gles"],
)

cc_library(
    name = "gles",
    hdrs = glob([
        "EGL/*.h",
        "GLES*/*.h",
        "KHR/*.h",
    ]),
    defines = ["EGL_NO_X11"],
    includes = ["."],
)
