"""TensorFlow's tree holds flatc's output for every schema that we need, so flatc is not built."""

DEFAULT_FLATC_ARGS = []
flatc_path = "@flatbuffers//:flatc"

def flatbuffer_cc_library(name, srcs, includes = [], **kwargs):
    """Declares no target for a schema whose header is not in the tree."""
    headers = [source.lstrip(":").removesuffix(".fbs") + "_generated.h" for source in srcs]
    if len(native.glob([header for header in headers if ":" not in header])) == len(headers):
        native.cc_library(name = name, hdrs = headers, deps = ["@flatbuffers//:runtime_cc"] + includes)

        # One generated header includes another by its bare name.
        native.cc_library(name = name + "_includes", includes = ["."], deps = [name])

def flatbuffer_java_library(**kwargs):
    pass

flatbuffer_android_library = flatbuffer_java_library
