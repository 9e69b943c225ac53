#!/usr/bin/python3
"""Runs in the builder, between ccache and distcc: launcher.py COMPILER ARGUMENT...

Another machine cannot read a precompiled header of ours, so a file that uses one is given that
header's text instead. Those files are most of the work.
"""

from __future__ import annotations

import os
import sys


def without_precompiled_header(command: list[str]) -> list[str]:
    rest, result = command, []
    while rest:
        if rest[:3] == ["-Xclang", "-include-pch", "-Xclang"]:
            rest = rest[4:]
        elif rest[:3] == ["-Xclang", "-include", "-Xclang"]:
            result += ["-include", rest[3]]
            rest = rest[4:]
        else:
            result.append(rest[0])
            rest = rest[1:]
    return result


if __name__ == "__main__":
    command = sys.argv[1:]
    if "-emit-pch" not in command:
        command = ["distcc", *without_precompiled_header(command)]
    os.execvp(command[0], command)
