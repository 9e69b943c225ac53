from importlib.metadata import metadata, requires

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from tflite_forge import project

LINES = (project.ROOT / "constraints.txt").read_text().splitlines()
PINS = [Requirement(line) for line in LINES if not line.startswith("#")]


def test_every_library_is_pinned():
    wanted = {canonicalize_name(Requirement(line).name) for line in requires("tflite-forge")}
    assert wanted - {canonicalize_name(pin.name) for pin in PINS} == set()


def test_every_pin_for_python_3_10_can_be_installed_on_it():
    for pin in PINS:
        if not pin.marker or pin.marker.evaluate({"python_version": "3.10"}):
            installed = metadata(pin.name)
            if installed["Version"] in pin.specifier:
                assert "3.10" in SpecifierSet(installed.get("Requires-Python", "")), pin
