"""Clang and LLD against conda-forge's glibc 2.17 sysroot and static libstdc++."""

load("@bazel_tools//tools/build_defs/cc:action_names.bzl", "ACTION_NAMES")
load("@bazel_tools//tools/cpp:cc_toolchain_config_lib.bzl", "feature", "flag_group", "flag_set", "tool_path")
load("@toolchain_facts//:facts.bzl", "ARCH", "GCC", "LLVM", "ROOT", "TRIPLE")

CPU = {"aarch64": "aarch64", "x86_64": "k8"}[ARCH]

_TARGET = ["--target=" + TRIPLE, "--gcc-install-dir=" + GCC]

_CXX = [
    "-std=gnu++17",
    "-isystem",
    GCC + "/include/c++",
    "-isystem",
    GCC + "/include/c++/" + TRIPLE,
    # libstdc++ 14 no longer brings this in by accident, which the sources count on.
    "-include",
    "cstdint",
]

_LINK = _TARGET + [
    "--driver-mode=g++",
    "-fuse-ld=lld",
    "-static-libstdc++",
    "-static-libgcc",
    "-Wl,--gc-sections,--as-needed,--icf=safe,--build-id",
    "-Wl,-z,max-page-size=65536",
    "-lpthread",
    "-ldl",
    "-lrt",
]

_TOOLS = {
    "ar": "llvm-ar",
    "cpp": "clang-cpp",
    "gcc": "clang",
    "ld": "ld.lld",
    "nm": "llvm-nm",
    "objdump": "llvm-objdump",
    "strip": "llvm-strip",
}

def _compile_flags(ctx):
    # Any -march would take back the features of a target's -mcpu. A file's own -march comes later
    # on the command line, so XNNPACK's run-time choices still build.
    tuned = any([flag.startswith("-mcpu=") for flag in ctx.fragments.cpp.copts])
    floor = [] if tuned else ["-march=armv8-a" if ARCH == "aarch64" else "-march=x86-64"]

    # Third-party warnings would bury the first real error.
    return _TARGET + floor + ["-ffunction-sections", "-fdata-sections", "-O3", "-DNDEBUG", "-w"]

def _flags(actions, flags):
    return flag_set(
        actions = [getattr(ACTION_NAMES, action) for action in actions],
        flag_groups = [flag_group(flags = flags)],
    )

def _config(ctx):
    compiles = ["assemble", "preprocess_assemble", "c_compile", "cpp_compile"]
    links = ["cpp_link_executable", "cpp_link_dynamic_library", "cpp_link_nodeps_dynamic_library"]
    return cc_common.create_cc_toolchain_config_info(
        ctx = ctx,
        toolchain_identifier = TRIPLE,
        target_system_name = TRIPLE,
        target_cpu = CPU,
        target_libc = "glibc-2.17",
        compiler = "clang",
        builtin_sysroot = "%s/%s/sysroot" % (ROOT, TRIPLE),
        cxx_builtin_include_directories = [ROOT, LLVM],
        tool_paths = [tool_path(name, "%s/bin/%s" % (LLVM, file)) for name, file in _TOOLS.items()],
        features = [
            # Under this name, Bazel puts the flags before a target's and a rule's own.
            feature(
                name = "default_compile_flags",
                enabled = True,
                flag_sets = [_flags(compiles, _compile_flags(ctx)), _flags(["cpp_compile"], _CXX)],
            ),
            feature(name = "default_link_flags", enabled = True, flag_sets = [_flags(links, _LINK)]),
            feature(name = "supports_pic", enabled = True),
            feature(name = "supports_start_end_lib", enabled = True),
        ],
    )

config = rule(_config, fragments = ["cpp"], provides = [CcToolchainConfigInfo])

def _flags_file(ctx):
    cpp, file = ctx.fragments.cpp, ctx.actions.declare_file(ctx.label.name)
    shared = _compile_flags(ctx) + cpp.copts
    lines = {"c": shared, "c++": _CXX + shared, "link": _LINK + cpp.linkopts}
    ctx.actions.write(file, "".join(["%s=%s\n" % (k, " ".join(v)) for k, v in lines.items()]))
    return DefaultInfo(files = depset([file]))

flags_file = rule(_flags_file, doc = "The flags that every file shares.", fragments = ["cpp"])
