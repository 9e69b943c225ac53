"""Downloads one pinned input from where it was published, through that place's own client.

Each function leaves the file in `folder` under its own name, or raises Unavailable.
"""

from __future__ import annotations

import asyncio
import subprocess
import sys
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

import rattler
from packaging.utils import parse_wheel_filename
from rattler.package_streaming import download_to_path

from tflite_forge import archives, commands, images
from tflite_forge.config.recipes import Input
from tflite_forge.console import Activity
from tflite_forge.engine.client import Container
from tflite_forge.workshop import Workshop

# Arguments: deb or deb-src, the suite, the architecture, the package.
# The pin vouches for the file, so an index that is past its date (as on a mirror) is no danger.
APT_GET = """
set -eu
state=/tmp/apt/$1-$2-$3
apt() {
    apt-get -o Dir::Etc::SourceList="$state/list" -o Dir::Etc::SourceParts=- \
        -o Dir::State::Lists="$state/lists" -o Dir::Cache="$state" -o Acquire::Retries=3 \
        -o APT::Architecture="$architecture" -o APT::Architectures="$architecture" "$@"
}
architecture=$3
if [ ! -e "$state/updated" ]; then
    mkdir -p "$state/lists/partial"
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' "Release: $BASE_SUITE")
    echo "$1 [check-valid-until=no] $(echo "$mirror" | head -n 1) $2 main" >"$state/list"
    apt update --error-on=any
    touch "$state/updated"
fi
rm -rf /tmp/got && mkdir /tmp/got && cd /tmp/got
case $1 in
deb) apt download "$4" ;;
deb-src) apt source --only-source --download-only --tar-only "$4" ;;
esac
"""


class Unavailable(Exception):
    """Says what the origin answered."""


class Origins(ExitStack):
    def __init__(self, workshop: Workshop, activity: Activity) -> None:
        super().__init__()
        self._workshop = workshop
        self._activity = activity

    def download(self, item: Input, folder: Path) -> None:
        if item.origin == "conda":
            self._from_conda(item, folder)
        elif item.origin == "pypi":
            self._from_pypi(item, folder)
        else:
            self._from_debian(item, folder)

    @cached_property
    def _debian(self) -> Container:
        return self.enter_context(self._workshop.engine.container(images.BASE, network=True))

    def _from_debian(self, item: Input, folder: Path) -> None:
        package, *_, last = item.file.removesuffix(".deb").split("_")
        binary = item.origin == "debian-package"
        architecture = last if binary and last != "all" else "amd64"
        answers = []
        for suite in item.suites:
            outcome = self._debian.run(
                [
                    "sh",
                    "-c",
                    APT_GET,
                    "sh",
                    "deb" if binary else "deb-src",
                    suite,
                    architecture,
                    package,
                ],
                seconds=3600,
                environment={"BASE_SUITE": images.SUITE},
                on_line=self._activity.log,
            )
            if outcome.code != 0:
                answers.append(f"{suite}: {commands.first_error(outcome.output)}")
                continue
            self._debian.get("/tmp/got", folder / suite)
            if (folder / suite / item.file).is_file():
                (folder / suite / item.file).rename(folder / item.file)
                return
            offered = ", ".join(entry.name for entry in archives.read_folder(folder / suite))
            answers.append(f"{suite} now has {offered}")
        raise Unavailable("; ".join(answers))

    def _from_conda(self, item: Input, folder: Path) -> None:
        url = f"{rattler.Channel('conda-forge').base_url}{item.subdir}/{item.file}"
        try:
            asyncio.run(download_to_path(rattler.Client.default_client(), url, folder / item.file))
        except Exception as error:  # rattler's errors share no base class.
            if "no space left" in str(error).lower():
                raise OSError(28, "No space left on device") from None
            raise Unavailable(f"conda-forge: {error}") from None

    def _from_pypi(self, item: Input, folder: Path) -> None:
        name, version, _, tags = parse_wheel_filename(item.file)
        tag = min(tags, key=str)
        command = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:"]
        command += [f"--dest={folder}", f"--abi={tag.abi}", f"--platform={tag.platform}"]
        command += [f"--python-version={tag.interpreter[2:]}", f"{name}=={version}"]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        self._activity.log(result.stdout + result.stderr)
        if not (folder / item.file).is_file():
            raise Unavailable(f"pip: {commands.first_error(result.stderr or result.stdout)}")
