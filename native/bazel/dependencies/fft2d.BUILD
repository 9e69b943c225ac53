cc_library(
    name = "fft2d",
    srcs = [
        "alloc.c",
        "alloc.h",
        "fftsg.c",
        "fftsg2d.c",
    ],
)
