from types import SimpleNamespace

import pytest

from tflite_forge.commands import failure, first_error, follow
from tflite_forge.engine.outcome import Outcome

NINJA = """[1/3] Building CXX object absl/strerror.cc.o
a.cc:1:1: warning: unused variable 'error_code'
[2/3] Building CXX object b.cc.o
FAILED: b.cc.o
/usr/bin/clang++ -Werror=format -c b.cc
b.cc:7:3: error: use of undeclared identifier 'x'
    7 |   x;
b.cc:9:1: error: expected ';'
ninja: build stopped: subcommand failed."""


def test_picks_the_first_real_error_with_its_source_line():
    assert first_error(NINJA) == "b.cc:7:3: error: use of undeclared identifier 'x'\n    7 |   x;"


def test_follows_bazel_and_picks_the_compilers_error():
    lines = ["ERROR: /work/BUILD:6:1: Compiling b.cc failed", "b.cc:7:3: error: no", "    7 |   x;"]
    lines += ["[1,236 / 1,609] Compiling c.cc", "INFO: 71 processes: 12 internal, 59 local."]
    assert first_error("\n".join(lines)) == "b.cc:7:3: error: no\n    7 |   x;"
    seen = []
    activity = SimpleNamespace(log=len, progress=lambda *counts: seen.append(counts))
    for line in lines:
        follow(activity, line)
    assert seen == [(1236, 1609)]


@pytest.mark.parametrize(
    ("outcome", "expected"),
    [
        (Outcome(1, "error: No space left on device"), "disk is full"),
        (Outcome(137, "", timed_out=True), "time limit"),
        (Outcome(137, ""), "was killed"),
        (Outcome(1, "clang++: error: unable to execute command: Killed"), "ran out of memory"),
        (Outcome(3, "last words"), "exit status 3:\nlast words"),
    ],
)
def test_names_the_cause(outcome, expected):
    assert expected in str(failure("The compile", outcome, "cure"))


def test_a_chained_python_error_is_shown_without_its_traceback():
    chained = "Traceback\nValueError: first\n\nDuring handling of it:\n\nTraceback\nOSError: second"
    assert first_error(chained) == "ValueError: first"
