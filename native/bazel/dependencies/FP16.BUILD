cc_library(
    name = "FP16",
    hdrs = glob(["include/**/*.h"]),
    includes = ["include"],
)
