"""The patched tree. Its BUILD files under tensorflow/lite are used as they are.

They lean on the rest of TensorFlow, which needs CUDA, protobuf, gRPC and more just to load. The
few names that they take from there are supplied here.
"""

load("//:absent.bzl", "absent_rules", "write_rule_files")
load("//:repository.bzl", "WORK", "link_folder", "run", "write")

_FILES = {
    Label(":prelude.bzl"): "tools/build_rules/prelude.bzl",
    Label(":settings.BUILD"): "tensorflow/BUILD",
    Label(":tensorflow.bzl"): "tensorflow/tensorflow.bzl",
}

_ABSENT = {
    "tensorflow/core/platform/build_config.bzl": "tf_platform_alias tf_proto_library",
    "tensorflow/core/platform/build_config_root.bzl": "tf_gpu_tests_tags",
    # Upstream's links Android's libnativewindow on every system.
    "tensorflow/lite/delegates/gpu/build_defs.bzl": "gpu_delegate_linkopts nativewindow_linkopts",
    "tensorflow/pytype.default.bzl": "pytype_strict_binary pytype_strict_library",
    "tensorflow/strict.default.bzl": "py_strict_binary py_strict_library py_strict_test",
    "tensorflow/tensorflow.default.bzl": "get_compatible_with_portable pybind_extension " +
                                         "tf_custom_op_py_strict_library tf_py_strict_test",
    "tensorflow/tsl/platform/default/build_config.bzl": "tf_proto_library_py",
    "third_party/mkl/build_defs.bzl": "if_mkl",
}

# Packages that become one library each.
_LIBRARIES = {
    "tensorflow/core/util": dict(
        name = "stats_calculator_portable",
        hdrs = ["stat_summarizer_options.h", "stats_calculator.h"],
        deps = ["//tensorflow/tsl/util:stats_calculator_portable"],
    ),
    # benchmark_model's loader of "stable" delegates needs a schema that only flatc can make.
    "tensorflow/lite/tools/delegates/experimental/stable_delegate": dict(name = "delegate_provider"),
    "tensorflow/tsl/framework/convolution": dict(
        name = "eigen_spatial_convolutions-inl",
        hdrs = ["eigen_convolution_helpers.h", "eigen_spatial_convolutions-inl.h"],
    ),
    "tensorflow/tsl/lib/random": dict(
        name = "philox_random",
        hdrs = ["philox_random.h", "random_distributions_utils.h"],
    ),
    "tensorflow/tsl/util": dict(
        name = "stats_calculator_portable",
        srcs = ["stats_calculator.cc"],
        hdrs = ["stat_summarizer_options.h", "stats_calculator.h"],
    ),
    "third_party/py/numpy": dict(name = "headers", deps = ["@numpy"]),
    "third_party/python_runtime": dict(name = "headers", deps = ["@python"]),
}

# Added to the ends of BUILD files.
_ADDED = {
    "tensorflow/lite/c": 'exports_files(["version_script.lds"])',
    "tensorflow/tsl/lib/random": 'alias(name = "random_distributions_utils", actual = ":philox_random")',
}

_USERS_OF_OUR_HEADERS = """
folders=$(ls "$1" | paste -s -d '|')
grep -R -l -E --include='*.cc' --include='*.h' "^#include \\"($folders)/" tensorflow/lite || [ $? = 1 ]
"""

def _tensorflow_repository(ctx):
    link_folder(ctx, _FILES)
    for package, library in _LIBRARIES.items():
        arguments = ", ".join(["%s = %r" % argument for argument in library.items()])
        write(ctx, package + "/BUILD", "cc_library(%s)\n" % arguments)
    for package, text in _ADDED.items():
        write(ctx, package + "/BUILD", "%s\n%s\n" % (ctx.read(package + "/BUILD"), text))
    patched = sorted(run(ctx, _USERS_OF_OUR_HEADERS, WORK + "native").splitlines())
    write_rule_files(ctx, {path: absent_rules(names) for path, names in _ABSENT.items()})
    write_rule_files(ctx, {
        "tensorflow/core/public/BUILD": 'exports_files(["version.h"])\n',
        "tools/build_rules/patched.bzl": "USERS_OF_OUR_HEADERS = %r\n" % patched,
        "tools/build_rules/prelude_bazel": 'load("//tools/build_rules:prelude.bzl", "cc_library")\n',
    })

tensorflow_repository = repository_rule(
    implementation = _tensorflow_repository,
    attrs = {"folder": attr.string(mandatory = True)},
)
