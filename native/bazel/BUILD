# One target for each artifact that a recipe can name. Each lands in bazel-bin/out.

load("@toolchain_facts//:facts.bzl", "ARCH")
load(":rules.bzl", "artifact", "shared_library")

LITE = "@org_tensorflow//tensorflow/lite"

config_setting(
    name = "upstream",
    define_values = {"delegate": "upstream"},
)

config_setting(
    name = "sanitized",
    define_values = {"sanitizer": "address"},
)

alias(
    name = "delegate",
    actual = select({
        ":upstream": "@forge//:upstream_delegate",
        "//conditions:default": "@forge//:delegate",
    }),
)

config_setting(
    name = "self_contained",
    define_values = {
        "delegate": "forge",
        "sanitizer": "none",
    },
)

STRIP = select({
    ":sanitized": [],
    "//conditions:default": ["-s"],
})

# Nothing else may be exported: a visible copy of our static libstdc++ crashes Mesa's OpenCL.
shared_library(
    name = "plugin.so",
    exports = "@forge//:plugin/exports.map",
    linkopts = STRIP + [
        "-Wl,-soname,libtensorflowlite_gpu_delegate.so",
        # Interpreters keep pointers into the plugin, and its GL threads run its code.
        "-Wl,-z,nodelete",
    ] + select({
        ":self_contained": ["-Wl,-z,defs"],
        "//conditions:default": [],
    }),
    deps = [":delegate"],
)

artifact(
    name = "plugin",
    files = {":plugin.so": "libtensorflowlite_gpu_delegate.so"},
)

cc_binary(
    name = "benchmark",
    linkopts = STRIP,
    deps = [
        ":delegate",
        "@forge//:runtime",
        LITE + "/tools/benchmark:benchmark_model_main",
    ],
)

artifact(
    name = "benchmark_model",
    files = {":benchmark": "benchmark_model"},
)

shared_library(
    name = "c_api.so",
    exports = LITE + "/c:version_script.lds",
    linkopts = STRIP + [
        "-Wl,-soname,libtensorflowlite_c.so",
        "-Wl,-z,defs",
    ] + [
        # Naming one symbol from each of upstream's C API files brings the whole file in.
        "-Wl,--undefined=TfLite" + symbol
        for symbol in [
            "AsyncKernelCreate",
            "AsyncSignatureRunnerWait",
            "ExecutionTaskGetStatus",
            "ExternalDelegateCreate",
            "InterpreterCreate",
            "InterpreterResetVariableTensors",
            "OpaqueTensorType",
            "RegistrationExternalCreate",
            "XNNPackDelegateCreate",
        ]
    ],
    deps = [
        "@forge//:runtime",
        LITE + "/c:c_api",
        LITE + "/c:c_api_experimental",
        LITE + "/core/async/c:async_kernel",
        LITE + "/core/async/c:async_signature_runner",
        LITE + "/core/async/c:task",
        LITE + "/delegates/external:external_delegate",
    ],
)

artifact(
    name = "c_api",
    files = {":c_api.so": "libtensorflowlite_c.so"},
)

shared_library(
    name = "python.so",
    exports = "@forge//:python/exports.map",
    linkopts = STRIP,
    deps = ["@forge//:python"],
)

artifact(
    name = "python",
    files = {":python.so": "_pywrap_tensorflow_interpreter_wrapper.abi3.so"},
)

artifact(
    name = "testkit",
    testonly = True,
    files = {
        "//testkit:" + name: "testkit/" + name
        for name in [
            "limited_egl.so",
            "simulated_opencl.so",
            "test_delegate.so",
            "test_registerer.so",
        ]
    },
)

# Tests preload this into Python.
genrule(
    name = "copy_asan_runtime",
    srcs = ["@toolchain_facts//:fingerprint"],
    outs = ["asan.so"],
    cmd = "cp $$(clang --print-file-name=libclang_rt.asan-%s.so) $@" % ARCH,
)

artifact(
    name = "sanitizer_runtime",
    files = {":asan.so": "asan-runtime.so"},
)

artifact(
    name = "flags",
    files = {"//toolchain:flags": "flags.txt"},
)
