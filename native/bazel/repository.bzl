"""Makes a repository of a folder of the container, with files of ours laid over it."""

WORK = "/work/"

def run(ctx, script, *arguments):
    """Runs a shell script in the new repository, and returns its output."""
    result = ctx.execute(["bash", "-euo", "pipefail", "-c", script, "bash"] + list(arguments))
    if result.return_code:
        fail("@%s cannot be set up: %s" % (ctx.name, result.stderr))
    return result.stdout

def write(ctx, path, text):
    # Writing through the link would change the input itself.
    ctx.delete(path)
    ctx.file(path, text, executable = False)

def link_folder(ctx, files, without = []):
    """`files` gives each label of ours its paths in the repository, with spaces between them."""
    texts = {path: ctx.read(label) for label, paths in files.items() for path in paths.split(" ")}
    run(ctx, 'cp --recursive --symbolic-link "$1"/. .', WORK + ctx.attr.folder)
    for path in without:
        ctx.delete(path)
    write(ctx, "WORKSPACE", "")
    for path, text in texts.items():
        write(ctx, path, text)

def _input_repository(ctx):
    link_folder(ctx, ctx.attr.files, ctx.attr.without)

input_repository = repository_rule(
    implementation = _input_repository,
    attrs = {
        "files": attr.label_keyed_string_dict(),
        "folder": attr.string(mandatory = True),
        "without": attr.string_list(),
    },
)
