# ruy comes as Debian's static archives; native/compat says what each of our two files replaces.
cc_library(
    name = "archives",
    srcs = glob(
        ["lib/*/libruy_*.a"],
        exclude = ["lib/*/libruy_cpuinfo.a"],
    ) + ["@forge//:ruy_compat"],
    hdrs = glob(["include/**/*.h"]),
    implementation_deps = ["@cpuinfo"],
    includes = ["include"],
)
