"""Write X(name, newest version) for each op that TensorFlow Lite's register.cc lists."""

import re
import sys
from pathlib import Path

COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
REGISTRATION = re.compile(r"AddBuiltin\(BuiltinOperator_(\w+),[\w:]+\(\)(?:,\d+,(\d+))?\)")


def main(register: Path, output: Path) -> None:
    code = "".join(COMMENT.sub("", register.read_text()).split())
    ops = REGISTRATION.findall(code)
    if len(ops) != code.count("AddBuiltin("):
        sys.exit(f"error: {register} registers an op in a form that this script does not know")
    # A patch may register an op a second time.
    newest = dict(sorted((name, int(version or 1)) for name, version in ops))
    output.write_text("".join(f"X({name}, {version})\n" for name, version in newest.items()))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
