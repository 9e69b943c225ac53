"""Finds the cross toolchain for the architecture in FORGE_ARCH."""

load("//:repository.bzl", "WORK", "run")

ROOT = WORK + "inputs/toolchain"

# Actions name the compiler and the sysroot by absolute paths, which Bazel does not look into. This
# is an input of them all, so that no cache answers with the work of another toolchain.
_FINGERPRINT = """
dpkg-query --show 'clang-*' 'libclang*' 'libllvm*' 'lld-*'
find "$1" -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum
"""

def _toolchain_facts(ctx):
    arch = ctx.os.environ["FORGE_ARCH"]
    triple = arch + "-conda-linux-gnu"
    facts = {
        "ARCH": arch,
        "GCC": str(ctx.path("%s/lib/gcc/%s" % (ROOT, triple)).readdir()[0]),
        "LLVM": str(ctx.which("clang").realpath.dirname.dirname),
        "ROOT": ROOT,
        "TRIPLE": triple,
    }
    ctx.file("facts.bzl", "".join(["%s = %r\n" % fact for fact in facts.items()]))
    ctx.file("fingerprint", run(ctx, _FINGERPRINT, ROOT))
    ctx.file("BUILD", 'exports_files(["fingerprint"])\n')

toolchain_facts = repository_rule(_toolchain_facts, environ = ["FORGE_ARCH"])
