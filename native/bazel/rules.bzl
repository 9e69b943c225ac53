"""Small rules that the workspace needs."""

def _script(ctx):
    launcher = ctx.actions.declare_file(ctx.label.name)
    text = '#!/bin/sh\nexec python3 %s "$@"\n' % ctx.file.main.path
    ctx.actions.write(launcher, text, is_executable = True)
    return DefaultInfo(executable = launcher, runfiles = ctx.runfiles(ctx.files.srcs))

script = rule(
    doc = "A Python script for a genrule, run by the image's own Python.",
    implementation = _script,
    executable = True,
    attrs = {
        "main": attr.label(allow_single_file = True),
        "srcs": attr.label_list(allow_files = True),
    },
)

def _artifact(ctx):
    outputs = []
    for target, name in ctx.attr.files.items():
        outputs.append(ctx.actions.declare_file("out/" + name))
        ctx.actions.symlink(output = outputs[-1], target_file = target.files.to_list()[0])
    return DefaultInfo(files = depset(outputs))

artifact = rule(
    doc = "Puts each target's file in bazel-bin/out, under the name given.",
    implementation = _artifact,
    attrs = {"files": attr.label_keyed_string_dict(allow_files = True)},
)

def shared_library(name, exports = None, inputs = [], linkopts = [], **kwargs):
    """A library that holds all its dependencies, and shows only what `exports` lists."""
    native.cc_binary(
        name = name,
        additional_linker_inputs = inputs + ([exports] if exports else []),
        linkopts = linkopts + (["-Wl,--version-script=$(location %s)" % exports] if exports else []),
        linkshared = True,
        **kwargs
    )
