load("@toolchain_facts//:facts.bzl", "ARCH")
load(":config.bzl", "CPU", "config", "flags_file")

platform(
    name = "platform",
    constraint_values = [
        "@platforms//cpu:" + ARCH,
        "@platforms//os:linux",
    ],
)

config(name = "config")

flags_file(name = "flags")

FINGERPRINT = "@toolchain_facts//:fingerprint"

cc_toolchain(
    name = "clang",
    all_files = FINGERPRINT,
    ar_files = FINGERPRINT,
    as_files = FINGERPRINT,
    compiler_files = FINGERPRINT,
    dwp_files = FINGERPRINT,
    linker_files = FINGERPRINT,
    objcopy_files = FINGERPRINT,
    strip_files = FINGERPRINT,
    toolchain_config = ":config",
)

cc_toolchain_suite(
    name = "toolchain",
    toolchains = {CPU: ":clang"},
)
