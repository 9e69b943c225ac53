"""Stands in for rules that BUILD files load, but that no Linux library of ours uses.

Such a rule declares no target, so depending on one by mistake fails the analysis.
"""

load("//:repository.bzl", "write")

def absent_rules(names):
    """The text of a .bzl file whose macros do nothing, and give an empty list."""
    return "".join(["def %s(*args, **kwargs):\n    return []\n" % name for name in names.split(" ")])

def write_rule_files(ctx, files):
    for path, text in files.items():
        write(ctx, path, text)
        package = path.rpartition("/")[0] + "/BUILD"
        if not ctx.path(package).exists:
            write(ctx, package, "")

def _rule_set(ctx):
    write_rule_files(ctx, ctx.attr.files)

_rule_set_repository = repository_rule(_rule_set, attrs = {"files": attr.string_dict()})

# Bazel 6 has the C++ rules built in.
_BUILT_IN = "".join([
    "def {0}(**kwargs):\n    native.{0}(**kwargs)\n".format(name)
    for name in ("cc_binary", "cc_library", "cc_test")
])

_RULE_SETS = {
    "build_bazel_rules_android": {
        "android/rules.bzl": absent_rules("android_binary android_library"),
    },
    "build_bazel_rules_apple": {
        "apple/ios.bzl": absent_rules("ios_application ios_static_framework ios_unit_test"),
        "apple/macos.bzl": absent_rules("macos_dylib"),
    },
    "rules_cc": {"cc/defs.bzl": _BUILT_IN},
    "rules_python": {
        "python/py_binary.bzl": 'load("@tflite_forge//:rules.bzl", "script")\npy_binary = script\n',
    },
}

def absent_rule_sets():
    for name, files in _RULE_SETS.items():
        _rule_set_repository(name = name, files = files)
