"""Reads a YAML file as plain data that remembers its lines, and checks it against a model."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Annotated, TypeVar

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    GetPydanticSchema,
    PlainSerializer,
    ValidationError,
    ValidationInfo,
)

from tflite_forge.errors import ConfigError, suggest

FORMAT_VERSION = "1"
LARGEST_FILE = 256 * 1024
DEEPEST_NESTING = 16
PASTED = "Type plain spaces in place of the pasted ones."

Keys = tuple[str | int, ...]


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


Model = TypeVar("Model", bound=Frozen)


def _only(extra: str) -> AfterValidator:
    def check(text: str) -> str:
        plain = text.isascii() and all(c.isalnum() or c in extra for c in text)
        if not text or not plain or text[0] in "-." or ".." in text.split("/"):
            raise ValueError(
                f"{text!r} may hold only letters, digits and the marks {extra}, "
                "and may not start with - or . or contain /../"
            )
        return text

    return AfterValidator(check)


# These reach command lines, file names and C++ strings, so they hold nothing that could be syntax.
Name = Annotated[str, _only("_-.")]
Word = Annotated[str, _only("_-.,+~/")]


def _beside_its_file(path: Path, info: ValidationInfo) -> Path:
    assert isinstance(info.context, Section) and info.field_name
    try:
        found = (info.context.where(info.field_name).file.parent / path.expanduser()).resolve()
    except RuntimeError as error:
        raise ValueError(f"{path}: {error}") from None
    if not found.exists():
        raise ValueError(f"{found} does not exist")
    return found


def _series(text: str, info: ValidationInfo) -> Path:
    return _beside_its_file(Path(text), info) if "/" in text else Path(text)


# Only the last part is ever written out, so that no path of this PC reaches a delivered file.
_LAST_PART = PlainSerializer(lambda path: path.name, str)
# Relative to the file that gives it.
LocalPath = Annotated[Path, AfterValidator(_beside_its_file), _LAST_PART]
# A folder of patches, named after the input that they change. A bare name is one under patches/.
Series = Annotated[
    Path, GetPydanticSchema(lambda _, schema: schema(str)), AfterValidator(_series), _LAST_PART
]


@dataclass(frozen=True)
class Place:
    file: Path
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else str(self.file)


@dataclass(frozen=True)
class Section:
    """A mapping from a file, and the file and line of each key in it."""

    place: Place
    values: Mapping[str, object] = field(default_factory=dict)
    places: Mapping[Keys, Place] = field(default_factory=dict)

    def where(self, *keys: str | int) -> Place:
        while keys and keys not in self.places:
            keys = keys[:-1]
        return self.places.get(keys, self.place)

    def child(self, key: str) -> Section:
        value = self.values.get(key, {})
        if not isinstance(value, dict):
            raise ConfigError(f"{self.where(key)}: '{key}' must hold keys and values.")
        places = {keys[1:]: place for keys, place in self.places.items() if keys[:1] == (key,)}
        return Section(self.where(key), value, places)

    def children(self) -> dict[str, Section]:
        return {key: self.child(key) for key in self.values}

    def only(self, keys: Iterable[str]) -> Section:
        values = {key: self.values[key] for key in keys if key in self.values}
        return Section(self.place, values, self.places)

    def refuse_unknown(self, known: Iterable[str]) -> None:
        names = list(known)
        for key in self.values:
            if key not in names:
                raise ConfigError(f"{self.where(key)}: unknown key '{key}'.", suggest(key, names))

    def parse(self, model: type[Model], name: str) -> Model:
        fields = model.model_fields.items()
        self.refuse_unknown(f.alias or key for key, f in fields if key != "name" and not f.exclude)
        try:
            return model.model_validate({**self.values, "name": name}, context=self)
        except ValidationError as invalid:
            first = invalid.errors()[0]
            key = f"'{first['loc'][0]}'" if first["loc"] else f"'{name}'"
            problem = {
                "missing": "this key is missing",
                "tuple_type": "this must be a list, such as [a, b]",
            }.get(first["type"], first["msg"].removeprefix("Value error, "))
            if first["type"] == "literal_error":
                problem += f", not {first['input']!r}"
            if first["type"] == "path_type":
                problem = "this must be one path"
            raise ConfigError(f"{self.where(*first['loc'])}: {key}: {problem}.") from None


def inherit(
    name: str, find: Callable[[str], Section], names: Iterable[str], seen: tuple[str, ...] = ()
) -> Section:
    """The section `name`, laid over the one that its `extends` names."""
    section = find(name)
    values = dict(section.values)
    parent_name = values.pop("extends", None)
    if parent_name is None:
        return section
    chain, known, place = (*seen, name), list(names), section.where("extends")
    if isinstance(parent_name, str) and parent_name not in known and parent_name.lower() in known:
        parent_name = parent_name.lower()
    if not isinstance(parent_name, str) or parent_name not in known:
        raise ConfigError(
            f"{place}: there is no '{parent_name}' to extend.", suggest(str(parent_name), known)
        )
    if parent_name in chain:
        raise ConfigError(
            f"{place}: 'extends' forms a cycle: {' -> '.join((*chain, parent_name))}."
        )
    parent = inherit(parent_name, find, known, chain)
    places = {keys: place for keys, place in parent.places.items() if not values.keys() & keys[:1]}
    return Section(section.place, {**parent.values, **values}, {**places, **section.places})


def read(path: Path) -> Section:
    """The file's keys, less `version`. Every scalar is text, so 3.10 stays 3.10."""
    places: dict[Keys, Place] = {}

    def convert(node: yaml.Node, keys: Keys) -> object:
        if isinstance(node, yaml.ScalarNode):
            return node.value
        if isinstance(node, yaml.SequenceNode):
            return [enter(item, item, (*keys, i)) for i, item in enumerate(node.value)]
        mapping = {}
        for key, value in node.value:
            place = f"{path}:{key.start_mark.line + 1}"
            if not isinstance(key, yaml.ScalarNode):
                raise ConfigError(f"{place}: a key must be plain text.")
            if "\xa0" in key.value:
                raise ConfigError(f"{place}: the key '{key.value}' holds a no-break space.", PASTED)
            if first := places.get((*keys, key.value)):
                raise ConfigError(f"{place}: the key '{key.value}' is already given at {first}.")
            mapping[key.value] = enter(key, value, (*keys, key.value))
        return mapping

    def enter(start: yaml.Node, node: yaml.Node, keys: Keys) -> object:
        places[keys] = Place(path, start.start_mark.line + 1)
        return convert(node, keys)

    with path.open("rb") as file:
        content = file.read(LARGEST_FILE + 1)
    if len(content) > LARGEST_FILE:
        raise ConfigError(f"{path}: the file is larger than {LARGEST_FILE // 1024} KiB.")
    root = _compose(path, content)
    values = convert(root, ()) if root else None
    if not isinstance(values, dict):
        raise ConfigError(
            f"{path}: the file must hold keys and values, starting with 'version: 1'."
        )
    version = values.pop("version", None)
    if version is None:
        raise ConfigError(f"{path}: 'version' is missing.", "Add the line 'version: 1'.")
    if version != FORMAT_VERSION:
        raise ConfigError(
            f"{places['version',]}: format version '{version}' is not known.",
            f"This tflite-forge reads version {FORMAT_VERSION}. Update it to read newer files.",
        )
    return Section(Place(path), values, places)


def _likely_cause(content: bytes, line: int) -> str:
    """What pasting from a web page or a chat leaves behind, on that line or the one before."""
    near = "".join(content.decode(errors="replace").split("\n")[max(line - 1, 0) : line + 1])
    causes = {
        "\t": "YAML allows no tabs here; use spaces.",
        "\xa0": f"This line or the one before holds a no-break space. {PASTED}",
        "```": "Remove the ``` lines, which are Markdown.",
    }
    return next((cure for mark, cure in causes.items() if mark in near), "")


class _Loader(yaml.BaseLoader):
    """Refuses aliases and deep nesting, with which a small file can exhaust the memory or stack."""

    def __init__(self, path: Path, content: bytes) -> None:
        super().__init__(content)
        self._path, self._depth = path, 0

    def get_event(self) -> yaml.Event:
        event: yaml.Event = super().get_event()  # type: ignore[no-untyped-call]
        self._depth += isinstance(event, yaml.CollectionStartEvent)
        self._depth -= isinstance(event, yaml.CollectionEndEvent)
        place = Place(self._path, event.start_mark.line + 1 if event.start_mark else None)
        if isinstance(event, yaml.AliasEvent):
            raise ConfigError(f"{place}: YAML aliases are not allowed.", "Use 'extends'.")
        if self._depth > DEEPEST_NESTING:
            raise ConfigError(f"{place}: the values are nested too deeply.")
        return event


# A plan reads each target three times.
@lru_cache
def _compose(path: Path, content: bytes) -> yaml.Node | None:
    try:
        return _Loader(path, content).get_single_node()
    except yaml.MarkedYAMLError as error:
        line = f":{error.problem_mark.line + 1}" if error.problem_mark else ""
        cure = _likely_cause(content, error.problem_mark.line if error.problem_mark else 0)
        problem = ", ".join(filter(None, (error.context, error.problem)))
        raise ConfigError(f"{path}{line}: {problem}.", cure) from None
    except yaml.YAMLError:
        raise ConfigError(f"{path}: the file is not UTF-8 text.", "Save it as UTF-8.") from None
