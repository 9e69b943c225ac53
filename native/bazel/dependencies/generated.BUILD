cc_library(
    name = "generated",
    textual_hdrs = glob(["*.inc"]),
)
