# The conditions that tensorflow/lite selects on. None holds here, so each select takes its default.
# That is meant for these three too: linux_x86_64 would ask for SSE 4.2, optimized would override
# a target's own -O, and arm_any would bring in the Hexagon delegate.
[
    config_setting(
        name = name,
        define_values = {"tensorflow_condition": name},
    )
    for name in [
        "android",
        "android_arm",
        "android_arm64",
        "android_armeabi",
        "arm_any",
        "debug",
        "emscripten",
        "fuchsia",
        "ios",
        "ios_x86_64",
        "linux_ppc64le",
        "linux_s390x",
        "linux_x86_64",
        "linux_x86_64_no_sse",
        "macos",
        "macos_arm64",
        "optimized",
        "windows",
    ]
]

package_group(
    name = "internal",
    packages = ["//..."],
)
