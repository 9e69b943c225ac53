"""Where the project's own data lives: the checkout, or the copy inside an installed package."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_INSTALLED_DATA = _PACKAGE / "data"

ROOT = _INSTALLED_DATA if _INSTALLED_DATA.is_dir() else _PACKAGE.parents[1]


def read_tree(folder: Path) -> dict[str, bytes]:
    """Every source file under `folder`, by relative name, in name order."""
    names = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {
        name.as_posix(): (folder / name).read_bytes()
        for name in sorted(names)
        if not any(part == "__pycache__" or part.startswith(".") for part in name.parts)
    }


def own_code(*modules: str) -> dict[str, bytes]:
    """The text of these files of the factory, for the key of a stage that they shape."""
    return {name: (_PACKAGE / name).read_bytes() for name in modules}
