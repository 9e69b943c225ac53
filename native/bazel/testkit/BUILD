# Native helpers for the tests. None is delivered.

load("//:rules.bzl", "shared_library")

package(default_testonly = True)

TESTDATA = "@org_tensorflow//tensorflow/lite/python/testdata"

HIDE = [
    "-s",
    "-Wl,--exclude-libs,ALL",
]

# Gives the simulated driver a dependency on the real loader, under a name that tests link to it.
shared_library(
    name = "libRealOpenCL.so",
    linkopts = ["-Wl,-soname,libRealOpenCL.so"],
)

shared_library(
    name = "simulated_opencl.so",
    srcs = ["@forge//:testing/simulated_opencl.cc"],
    inputs = [":libRealOpenCL.so"],
    linkopts = HIDE + ["-Wl,--no-as-needed,$(location :libRealOpenCL.so)"],
    deps = ["@opencl_headers"],
)

shared_library(
    name = "limited_egl.so",
    srcs = ["@forge//:testing/limited_egl.cc"],
    linkopts = HIDE,
    deps = ["@opencl_headers//:gles"],
)

# What upstream's interpreter_test.py loads.
shared_library(
    name = "test_delegate.so",
    linkopts = HIDE,
    deps = [TESTDATA + ":test_delegate"],
)

shared_library(
    name = "test_registerer.so",
    srcs = ["@forge//:testing/registerer_calls.cc"],
    linkopts = HIDE,
    deps = [
        "@forge//:runtime",
        TESTDATA + ":test_registerer",
    ],
)
