"""Each rule of the audit, broken by a file from the real compiler."""

import zipfile
from dataclasses import replace

import pytest

from tflite_forge import archives, images
from tflite_forge.audit import Policy, abi3audit_faults, audit, auditwheel_faults, elf_faults
from tflite_forge.compiler import EXTENSION, PLUGIN
from tflite_forge.elf import read_elf
from tflite_forge.errors import AuditError
from tflite_forge.plan import make_plans
from tflite_forge.wheels import Wheel, write_wheel

GOOD = "int puts(const char*); int entry(void) { return puts(__func__); }"
POLICY = Policy(frozenset({"entry"}))
MODULE = "long {0}(); long PyInit__pywrap_tensorflow_interpreter_wrapper() {{ return {0}(); }}"


@pytest.fixture(scope="module")
def compile_c(workshop, tmp_path_factory):
    image = images.ensure_image(workshop, images.builder_image(make_plans("x86_64")[0]))
    with workshop.engine.container(image) as container:

        def compile_c(source, *flags):
            container.put([archives.Entry("c/x.c", source.encode())])
            command = ["clang", "-shared", "-fPIC", "-fuse-ld=lld", "-Wl,-z,max-page-size=65536"]
            outcome = container.run([*command, "c/x.c", "-o", "c/x.so", *flags], seconds=60)
            assert outcome.code == 0, outcome.output
            folder = tmp_path_factory.mktemp("elf")
            container.get("/work/c", folder)
            return (folder / "x.so").read_bytes()

        yield compile_c


def calling(function):
    return (
        GOOD
        + f" long {function}(); __attribute__((used)) static long f() {{ return {function}(); }}"
    )


def faults(content):
    return list(elf_faults(read_elf("x.so", content), "x86_64", POLICY))


def test_a_good_file_passes(compile_c):
    assert faults(compile_c(GOOD)) == []


@pytest.mark.parametrize(
    ("source", "flags", "fault"),
    [
        (
            "int entry;",
            ["--target=aarch64-linux-gnu", "-nostdlib"],
            "is built for aarch64, not x86_64",
        ),
        ("static int nothing;", [], "does not export entry"),
        (GOOD + " int _ZNSt4leakE;", [], "exports _ZNSt4leakE"),
        (GOOD, ["-l:libz.so.1"], "needs libz.so.1, which is no part of glibc"),
        (calling("eglGetError"), [], "leaves eglGetError undefined"),
        (calling("gettid"), [], "needs glibc 2.30, above the floor of 2.17"),
        (GOOD, ["-Wl,--pack-dyn-relocs=relr,-z,pack-relative-relocs"], "GLIBC_ABI_DT_RELR"),
        (GOOD, ["-Wl,-z,max-page-size=4096"], "aligned to 4096 bytes"),
        (GOOD, ["-Wl,-rpath,/work/lib"], "searches /work/lib"),
        (GOOD, ["-Wl,-z,execstack"], "executable stack"),
    ],
)
def test_a_bad_file_breaks_one_rule(compile_c, source, flags, fault):
    (found,) = faults(compile_c(source, *flags))
    assert fault in found


def test_a_file_that_is_not_elf_fails(tmp_path):
    (tmp_path / PLUGIN).write_text("text")
    with pytest.raises(AuditError, match="is not a readable ELF file"):
        audit(tmp_path, "x86_64")


def wheel_of(folder, content):
    spec = Wheel("x", "1", "A test", "cp37", "abi3", (), {}, {})
    return write_wheel(replace(spec, files={f"x/{EXTENSION}": content}), folder)


def test_a_good_wheel_passes_and_carries_both_tags(compile_c, tmp_path):
    wheel = wheel_of(tmp_path, compile_c(MODULE.format("PyDict_New")))
    audit(tmp_path, "x86_64")
    with zipfile.ZipFile(wheel) as archive:
        tags = archive.read("x-1.dist-info/WHEEL").decode().split("Tag: ")[1:]
    assert tags == ["cp37-abi3-manylinux2014_x86_64\n", "cp37-abi3-manylinux_2_17_x86_64\n"]


def test_the_tag_follows_the_elf_file_and_a_false_one_fails(compile_c, tmp_path):
    wheel = wheel_of(tmp_path, compile_c(MODULE.format("gettid")))
    assert wheel.name == "x-1-cp37-abi3-manylinux_2_30_x86_64.whl"
    assert "says auditwheel" in next(auditwheel_faults(wheel))
    wheel.rename(tmp_path / wheel.name.replace("2_30", "2_17"))
    with pytest.raises(AuditError, match="should have the platform tags manylinux_2_30_x86_64"):
        audit(tmp_path, "x86_64")


@pytest.mark.parametrize("function", ["_PyObject_GetDictPtr", "PyUnicode_AsUTF8AndSize"])
def test_a_call_outside_python_3_7s_stable_abi_fails(compile_c, tmp_path, function):
    wheel = wheel_of(tmp_path, compile_c(MODULE.format(function)))
    assert function in next(abi3audit_faults(wheel))
    with pytest.raises(AuditError, match="fails abi3audit"):
        audit(tmp_path, "x86_64")
