"""The cc_library of TensorFlow's BUILD files, which adds what their targets do not declare."""

load(":patched.bzl", "USERS_OF_OUR_HEADERS")

# These two ask tf_platform_alias for their hooks, of which only their own sources need the headers.
_HOOKS = {"model_builder": "custom_parsers", "model_transformations": "custom_transformations"}

def _uses_our_headers(files):
    # A select() cannot be looked into, but its text names every file.
    folder, text = native.package_name() + "/", repr(files)
    return any([repr(path.removeprefix(folder)) in text for path in USERS_OF_OUR_HEADERS])

def cc_library(deps = [], implementation_deps = [], **kwargs):
    # Android's SDK has the EGL and GLES headers, so upstream names no target for them.
    if "/delegates/gpu/gl" in native.package_name():
        deps = deps + ["@opencl_headers//:gles"]

    if "/delegates/gpu/common" in native.package_name() and kwargs["name"] in _HOOKS:
        hooks = "//tensorflow/lite/delegates/gpu/common/default:" + _HOOKS[kwargs["name"]]
        implementation_deps = implementation_deps + [hooks]

    # In the XNNPACK that we pin, this target no longer holds the operators.
    if "@XNNPACK//:xnnpack_for_tflite" in repr(deps):
        deps = deps + ["@XNNPACK"]

    # So a patch can call our code without changing a BUILD file.
    if _uses_our_headers(kwargs.get("hdrs")):
        deps = deps + ["@forge//:headers"]
    elif _uses_our_headers(kwargs.get("srcs")):
        implementation_deps = implementation_deps + ["@forge//:headers"]
    native.cc_library(deps = deps, implementation_deps = implementation_deps, **kwargs)
