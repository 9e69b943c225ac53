cc_library(
    name = "generated",
    srcs = glob(["*.cc"]),
    textual_hdrs = glob(["*.inc"]),
)
