"""install.sh, in systems that have no network."""

import pytest

pytestmark = pytest.mark.mesa

USE = "import tflite_gpu, tflite_runtime; tflite_gpu.load_delegate(allow_software=True)"


@pytest.fixture
def shell(plain_board):
    return plain_board.env(PYTHONPATH=None, PATH="/forge/bin:/usr/bin")


@pytest.fixture
def supply(workshop, shell):
    """Uploads a conda Python, or a folder of wheels for one."""
    from tflite_forge.pythons import conda_python, wheelhouse

    def upload(version, *wheels):
        folder = (
            wheelhouse(workshop, version, *wheels) if wheels else conda_python(workshop, version)
        )
        return shell.machine.upload(folder, f"supply/{folder.name}")

    return upload


def install(shell, *arguments, folder="/work/dist"):
    return shell.command("sh", f"{folder}/install.sh", *arguments)


def succeed(result):
    assert result.code == 0, result.output
    return result.output


def test_starts_from_pip_18(shell, supply):
    venv, python = "/tmp/old pip", "/tmp/old pip/bin/python"
    succeed(shell.command(f"{supply('3.7')}/bin/python3", "-m", "venv", venv))
    pip = (python, "-m", "pip", "install", "--no-index", "--no-deps")
    succeed(shell.command(*pip, "--find-links", supply("3.7", "pip==18.1"), "pip==18.1"))
    wheel = shell.machine.system.wheels[1]
    shell.command(*pip, wheel).assert_fails("is not a supported wheel")

    only_numpy = supply("3.7", "numpy==1.21.6")
    install(shell, "--venv", venv, "--offline", only_numpy).assert_fails("pip is older than 19.3")

    # The usual route, with a folder as pip's index.
    index = shell.env(PIP_NO_INDEX=1, PIP_FIND_LINKS=supply("3.7", "pip==24.0", "numpy==1.21.6"))
    succeed(install(index, "--venv", venv))
    assert "pip 24.0" in succeed(shell.command(python, "-m", "pip", "--version"))
    succeed(shell.command(python, "-c", USE))


def test_installs_offline_where_the_system_refuses_packages(shell, supply):
    system_wide = ("python3", "-m", "pip", "install", *shell.machine.system.wheels)
    shell.command(*system_wide).assert_fails("externally-managed-environment")
    at_home, wheels = shell.env(HOME="/tmp/a home"), supply("3.13", "numpy==2.2.6")
    succeed(install(at_home, "--offline", wheels))
    # A second run mends the installation, though the versions are the same.
    plugin = "lib/python3.13/site-packages/tflite_gpu/libtensorflowlite_gpu_delegate.so"
    succeed(shell.command("rm", f"/tmp/a home/tflite-venv/{plugin}"))
    succeed(install(at_home, "--offline", wheels))
    succeed(shell.command("/tmp/a home/tflite-venv/bin/python", "-c", USE))


def test_looks_past_python_3_6_or_names_the_apt_command(shell, supply):
    machine = shell.machine
    machine.write("bionic/.keep", b"")
    for tool in ("sh", "cat", "dirname", "sha256sum"):
        machine.link(f"bionic/{tool}", f"/usr/bin/{tool}")
    machine.link("bionic/python3", f"{supply('3.6')}/bin/python3")
    bionic = shell.env(PATH="/forge/bin:/work/bionic", HOME="/tmp/bionic")
    assert "3.6" in succeed(bionic.command("python3", "--version"))
    install(bionic).assert_fails("sudo apt install python3.8 python3.8-venv")

    machine.link("bionic/python3.8", f"{supply('3.8')}/bin/python3")
    succeed(install(bionic, "--offline", supply("3.8", "numpy==1.24.4")))
    succeed(shell.command("/tmp/bionic/tflite-venv/bin/python3.8", "-c", USE))


def test_keeps_the_vendors_runtime(shell, google_runtime):
    options = ("--keep-runtime", "--python", google_runtime.python, "--offline", "/tmp")
    vendors = google_runtime.environment["PYTHONPATH"].split(":")[0]
    succeed(install(shell.env(PYTHONPATH=vendors), "--venv", "/tmp/kept", *options))
    assert "tflite_runtime" not in succeed(
        shell.command("ls", "/tmp/kept/lib/python3.11/site-packages")
    )
    doctor = shell.env(PYTHONPATH=vendors, RUSTICL_ENABLE=None).command(
        "/tmp/kept/bin/tflite-gpu", "doctor", "--allow-software"
    )
    assert "tflite_runtime 2.14.0, on Python 3.11" in succeed(doctor)


def test_refuses_another_architectures_wheels(shell):
    from tests.delegate.conftest import DIST

    folder = shell.machine.upload(DIST / "rk3399", "for the board")
    result = install(shell, "--venv", "/tmp/never", folder=folder)
    result.assert_fails("this Python is x86_64")
    assert shell.command("test", "-e", "/tmp/never").code == 1


def test_refuses_a_damaged_copy(shell):
    succeed(shell.command("sh", "-c", "cp -r dist cut && truncate -s 1000 cut/tflite_gpu*.whl"))
    install(shell, folder="/work/cut").assert_fails("a wheel is damaged")
