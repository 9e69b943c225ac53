"""What deploy refuses before it connects."""

from dataclasses import replace
from pathlib import Path

import pytest

from tflite_forge.cache import Cache
from tflite_forge.deliver import deliver
from tflite_forge.deploy import Deployment, deploy
from tflite_forge.errors import ForgeError
from tflite_forge.plan import make_plans


@pytest.mark.parametrize(
    ("target", "changes", "cause"),
    [
        ("x86_64", {"host": ""}, "Name the board with --host."),
        ("x86_64", {"host": "-oProxyCommand=false"}, "is not a host's name"),
        ("x86_64", {"host": "pi@$(false)"}, "is not a host's name"),
        ("x86_64", {"model": Path("none.tflite")}, "none.tflite is not a file"),
        ("x86_64", {"offline": Path("none")}, "There are no wheels in none"),
        ("rk3399", {}, "holds no build"),
        ("all", {}, "A board takes one target."),
    ],
)
def test_names_the_cause(tmp_path, target, changes, cause):
    cache, files = Cache(tmp_path / "cache"), tmp_path / "files"
    files.mkdir()
    (files / "install.sh").touch()
    deliver(cache, files, {}, tmp_path / "dist/x86_64")
    # Whatever happens, ssh reaches nothing.
    (tmp_path / "config").write_text("ProxyCommand false\n")
    job = Deployment("pi@board", files / "install.sh", "v", None, tmp_path / "config", False, False)
    with pytest.raises(ForgeError, match=cause):
        deploy(cache, make_plans(target), tmp_path / "dist", replace(job, **changes))
