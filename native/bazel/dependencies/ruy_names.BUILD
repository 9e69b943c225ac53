# The parts of ruy that TensorFlow names.
[
    cc_library(
        name = name,
        deps = ["//:archives"],
    )
    for name in [
        "context",
        "denormal",
        "instrumentation",
        "matrix",
        "mul_params",
        "path",
        "profiler",
        "ruy",
        "thread_pool",
    ]
]
