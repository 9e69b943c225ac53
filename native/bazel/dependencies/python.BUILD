cc_library(
    name = "python",
    hdrs = glob(["python3.*/**/*.h"]),
    defines = ["Py_LIMITED_API=0x03070000"],
    includes = glob(
        ["python3.*"],
        exclude_directories = 0,
    ),
)
