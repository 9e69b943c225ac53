"""A system with what the smoke image leaves out: compilers, Mono and an SSH server."""

from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import jinja2

from tflite_forge import archives, images
from tflite_forge.cache import digest
from tflite_forge.plan import make_plans

TEMPLATE = Path(__file__).with_name("workstation.Dockerfile.j2")


@dataclass(frozen=True)
class Workstation:
    container: object

    def attempt(self, *command, **environment):
        return self.container.run(command, seconds=300, environment=environment)

    def run(self, *command, **environment):
        """The output of a command that must succeed."""
        outcome = self.attempt(*command, **environment)
        assert outcome.code == 0, outcome.output
        return outcome.output

    def write(self, name, content):
        self.container.put([archives.Entry(name, content)])
        return f"/work/{name}"

    def upload(self, folder, name):
        self.container.put(archives.read_folder(folder, name))
        return f"/work/{name}"


@contextmanager
def workstation(workshop, network=False):
    builder = images.ensure_image(workshop, images.builder_image(make_plans("x86_64")[0]))
    template = jinja2.Template(TEMPLATE.read_text(), undefined=jinja2.StrictUndefined)
    image = images.Image("workstation", template.render(builder=builder, uid=archives.UID))
    tag = images.ensure_image(workshop, image)
    with workshop.engine.container(tag, network=network) as container:
        yield Workstation(container)


def faulty_opencl(workshop):
    """A folder whose libOpenCL.so.1 is workstation_opencl.c."""
    source = Path(__file__).with_name("workstation_opencl.c").read_bytes()

    def make(folder):
        with workstation(workshop) as machine:
            machine.write("out/driver.c", source)
            shared = ("gcc", "-shared", "-fPIC", "-Wall", "-Werror")
            machine.run(*shared, "-xc", "/dev/null", "-o", "libRealOpenCL.so")
            real = ("-L.", "-Wl,--no-as-needed", "-lRealOpenCL")
            machine.run(*shared, "out/driver.c", *real, "-o", "out/libOpenCL.so.1")
            machine.container.get("/work/out", folder)

    return workshop.cache.stage("test-drivers", digest(source), "Faulty driver", make)
