# NumPy 2's headers give a module that also runs on NumPy 1, down to the version named here.
cc_library(
    name = "numpy",
    hdrs = glob(["**/*.h"]),
    defines = ["NPY_TARGET_VERSION=NPY_1_19_API_VERSION"],
    includes = ["."],
)
