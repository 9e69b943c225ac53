import io
import tarfile

import pytest

from tflite_forge.archives import Entry, read_archive, read_tar, select, write_tar
from tflite_forge.errors import InputError


def test_strips_keeps_and_drops_whole_folders():
    entries = [Entry(f"./top/{name}") for name in ("lite/a", "lite/test/b", "literal/c", "LICENSE")]
    kept = select(entries, "x", strip=1, keep=("lite", "LICENSE"), drop=("lite/test",))
    assert [entry.name for entry in kept] == ["lite/a", "LICENSE"]


@pytest.mark.parametrize(
    "entries",
    [
        [Entry("../x")],
        [Entry("/etc/x")],
        [Entry("a/../../x")],
        [Entry("a", link="/etc")],
        [Entry("a/b", link="../../x")],
        [Entry("a", link="b"), Entry("a/x")],
        [Entry("a", link="b"), Entry("a")],
    ],
)
def test_nothing_may_land_outside_the_folder(entries):
    with pytest.raises(InputError, match=r"evil\.tar holds"):
        list(select(entries, "evil.tar"))


def test_a_tar_keeps_modes_and_links():
    entries = [Entry("bin/tool", b"#!", executable=True), Entry("bin/alias", link="tool")]
    file = io.BytesIO()
    write_tar(file, entries)
    file.seek(0)
    with tarfile.open(fileobj=file) as tar:
        assert list(read_tar(tar)) == entries


def test_a_link_to_a_file_that_the_archive_lacks_is_named(tmp_path):
    with tarfile.open(tmp_path / "x.tar", "w") as tar:
        link = tarfile.TarInfo("a")
        link.type, link.linkname = tarfile.LNKTYPE, "../outside"
        tar.addfile(link)
    with pytest.raises(InputError, match=r"x\.tar cannot be unpacked"):
        list(read_archive(tmp_path / "x.tar", "x.tar"))


@pytest.mark.parametrize("name", ["x.tar.xz", "x.whl", "x.deb"])
def test_a_file_that_is_no_archive_is_named(tmp_path, name):
    (tmp_path / "file").write_text("<html>Not found</html>")
    with pytest.raises(InputError, match=f"{name} cannot be unpacked"):
        list(read_archive(tmp_path / "file", name))
