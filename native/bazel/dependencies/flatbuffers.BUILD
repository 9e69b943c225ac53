cc_library(
    name = "runtime_cc",
    hdrs = glob(["include/flatbuffers/*.h"]),
    includes = ["include"],
)

cc_library(
    name = "flatbuffers",
    srcs = ["src/util.cpp"],
    deps = [":runtime_cc"],
)
