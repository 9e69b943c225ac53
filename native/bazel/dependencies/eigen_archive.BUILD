cc_library(
    name = "eigen3_internal",
    defines = [
        "EIGEN_MPL2_ONLY",
        "EIGEN_NEON_GEBP_NR=4",
    ],
    includes = ["."],
    textual_hdrs = glob([
        "Eigen/**",
        "unsupported/Eigen/**",
    ]),
)
