load(":rules.bzl", "artifact", "shared_library")

shared_library(
    name = "plugin.so",
    srcs = [
        "plain.c",
        "plain.cc",
        "@org_tensorflow//tensorflow/core/public:version.h",
    ],
    copts = ["-Iexternal/org_tensorflow"],
)

artifact(
    name = "plugin",
    files = {":plugin.so": "libplugin.so"},
)

artifact(
    name = "flags",
    files = {"//toolchain:flags": "flags.txt"},
)
