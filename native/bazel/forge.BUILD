# Our own code, in native/.

LITE = "@org_tensorflow//tensorflow/lite"

GPU = LITE + "/delegates/gpu"

ABSEIL = ["@com_google_absl//absl/" + name for name in [
    "algorithm:container",
    "cleanup",
    "container:flat_hash_map",
    "container:flat_hash_set",
    "container:inlined_vector",
    "functional:function_ref",
    "status",
    "status:statusor",
    "strings",
    "strings:str_format",
    "types:span",
]]

exports_files(glob(["*/exports.map"]) + glob(["testing/*"]))

filegroup(
    name = "ruy_compat",
    srcs = glob(["compat/*"]),
)

# For the files of TensorFlow that a patch makes call us.
cc_library(
    name = "headers",
    hdrs = glob(["*/*.h"]),
    textual_hdrs = glob(["*/*.inc"]),
    deps = ABSEIL + [
        LITE + "/core/c:common",
        "@opencl_headers",
    ],
)

genrule(
    name = "op_versions",
    srcs = [
        "plugin/op_versions.py",
        LITE + "/core/kernels:register.cc",
    ],
    outs = ["op_versions.inc"],
    cmd = "python3 $(SRCS) $@",
)

# Both back ends. With them comes every header of the GPU delegate that they use themselves.
cc_library(
    name = "back_ends",
    deps = [
        GPU + ":api",
        GPU + ":delegate",
        GPU + "/cl:api",
        GPU + "/gl:api2",
    ],
)

cc_library(
    name = "delegate",
    srcs = glob([
        "lowering/*.cc",
        "plugin/*.cc",
    ]),
    textual_hdrs = ["op_versions.inc"],
    deps = [
        ":back_ends",
        ":headers",
        LITE + ":array",
        LITE + ":util",
        LITE + "/kernels/internal/utils:sparsity_format_converter",
        "@generated",
    ],
    # Some of these files replace upstream's, which are then never taken from their libraries.
    alwayslink = True,
)

cc_library(
    name = "upstream_delegate",
    srcs = glob(["stock/*.cc"]) + [GPU + ":delegate.cc"],
    copts = ["-UCL_DELEGATE_NO_GL"],
    # As in upstream's own build, EGL and GLES are left for LD_PRELOAD to supply.
    linkopts = ["-Wl,--unresolved-symbols=ignore-all,--undefined-version"],
    deps = [":back_ends"],
    alwayslink = True,
)

# The interpreter with every CPU kernel, and with ours.
cc_library(
    name = "runtime",
    srcs = glob(["runtime/*.cc"]),
    deps = [
        ":headers",
        LITE + ":framework",
        LITE + "/core/kernels:builtin_ops",
        LITE + "/delegates/xnnpack:xnnpack_delegate",
        LITE + "/kernels:kernel_util",
        LITE + "/kernels/internal:optimized_base",
        LITE + "/kernels/internal:reference_base",
        LITE + "/kernels/internal:tensor",
    ],
)

cc_library(
    name = "python",
    srcs = glob(["python/*.cc"]),
    deps = [
        ":runtime",
        LITE + "/python/interpreter_wrapper:interpreter_wrapper_lib",
    ],
    alwayslink = True,
)
