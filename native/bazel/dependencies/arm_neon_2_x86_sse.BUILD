cc_library(
    name = "arm_neon_2_x86_sse",
    hdrs = ["NEON_2_SSE.h"],
)
