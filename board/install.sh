#!/bin/sh
# Installs the wheels beside this script into a virtual environment. Run it on the board.
set -eu

usage() {
    cat <<'TEXT'
Usage: sh install.sh [--venv FOLDER] [--python PROGRAM] [--offline FOLDER]
                     [--system-site-packages] [--keep-runtime]

  --venv FOLDER            the virtual environment to make or reuse (default: ~/tflite-venv)
  --python PROGRAM         the Python to make it with (default: the first of 3.7 or later)
  --offline FOLDER         take pip and NumPy from this folder of wheels, not from the network
  --system-site-packages   let a new environment see the system's packages, such as its OpenCV
  --keep-runtime           install only tflite_gpu, over the system's own TensorFlow Lite runtime
TEXT
}

fail() {
    printf 'error: %s\n' "$@" >&2
    exit 1
}

here=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
venv=${HOME:-.}/tflite-venv
python=''
offline=''
system_packages=''
keep_runtime=''

while [ $# -gt 0 ]; do
    case $1 in
    --venv | --python | --offline)
        [ $# -ge 2 ] || fail "$1 needs a value."
        case $1 in --venv) venv=$2 ;; --python) python=$2 ;; *) offline=$2 ;; esac
        shift
        ;;
    --system-site-packages) system_packages=$1 ;;
    --keep-runtime) keep_runtime=1 system_packages=--system-site-packages ;;
    -h | --help) usage && exit ;;
    *) usage >&2 && fail "unknown argument '$1'." ;;
    esac
    shift
done
[ -z "$offline" ] || [ -d "$offline" ] || fail "the folder '$offline' does not exist."

# Both names belong to others on PyPI, so the wheels are only ever installed by path.
set -- "$here"/tflite_runtime-*.whl "$here"/tflite_gpu-*.whl
if [ $# -ne 2 ] || [ ! -f "$1" ] || [ ! -f "$2" ]; then
    fail "$here must hold one tflite_runtime wheel and one tflite_gpu wheel. Copy the whole folder again."
fi
if [ -f "$here/SHA256SUMS" ] && command -v sha256sum >/dev/null; then
    (cd "$here" && while read -r sum name; do
        case $name in *.whl) echo "$sum  $name" ;; esac
    done <SHA256SUMS | sha256sum -c - >/dev/null) || fail "a wheel is damaged. Copy the folder again."
fi

[ -z "$keep_runtime" ] || shift

is_recent() {
    "$1" -c 'import sys; sys.exit(sys.version_info < (3, 7))' 2>/dev/null
}

choose_python() {
    if [ -n "$python" ]; then
        is_recent "$python" || fail "'$python' is not Python 3.7 or later."
        return
    fi
    for name in python3 python3.14 python3.13 python3.12 python3.11 python3.10 python3.9 python3.8 python3.7; do
        is_recent "$name" || continue
        python=${python:-$name}
        if "$name" -c 'import ensurepip' 2>/dev/null; then
            python=$name
            return
        fi
    done
    [ -n "$python" ] ||
        fail "Python 3.7 or later is needed. On Ubuntu 18.04, run: sudo apt install python3.8 python3.8-venv python3-venv" \
            "Elsewhere, run: sudo apt install python3 python3-venv"
}

check_architecture() {
    # A 32-bit system may run on a 64-bit kernel, so the kernel's word is not enough.
    machine=$("$1" -c 'import platform, sys; print(platform.machine() if sys.maxsize > 2**32 else "32-bit")')
    case $2 in
    *_"$machine".whl) ;;
    *) fail "this Python is $machine, and ${2##*/} is for another architecture." ;;
    esac
}

if [ -f "$venv/pyvenv.cfg" ] && [ -x "$venv/bin/pip" ]; then
    is_recent "$venv/bin/python" || fail "$venv has no Python of 3.7 or later. Name another folder with --venv."
    check_architecture "$venv/bin/python" "$1"
else
    choose_python
    check_architecture "$python" "$1"
    if ! "$python" -c 'import ensurepip' 2>/dev/null; then
        package=$("$python" -c 'import sys; print("python%d.%d-venv" % sys.version_info[:2])')
        fail "$python cannot make virtual environments. Run: sudo apt install $package python3-venv"
    fi
    "$python" -m venv $system_packages "$venv" || fail "could not make a virtual environment in $venv."
fi

pip_install() {
    [ -z "$offline" ] || set -- --no-index --find-links "$offline" "$@"
    "$venv/bin/python" -m pip install --disable-pip-version-check "$@"
}

# pip knows manylinux2014 wheels from version 19.3.
pip_install --upgrade pip || true
"$venv/bin/python" -c 'import pip, sys; sys.exit([int(n) for n in pip.__version__.split(".")[:2]] < [19, 3])' ||
    fail "pip is older than 19.3 and could not be upgraded. With no network, use --offline with a folder that holds a pip wheel."

pip_install --only-binary :all: "$@" ||
    fail "pip could not install the wheels. With no network, use --offline with a folder that holds a NumPy wheel."
# A rebuilt wheel may carry the version that is already installed.
pip_install --quiet --force-reinstall --no-deps "$@"

"$venv/bin/python" - <<'PYTHON' || fail "tflite_gpu is installed in $venv, but cannot run there."
try:
    from tflite_gpu._runtime import interpreter_module

    interpreter_module()
except ImportError as error:
    raise SystemExit(error)
PYTHON

# Boards of one architecture share their wheels, so `tflite-gpu doctor` learns the target from this.
note=$venv/tflite-gpu-target.json
"$venv/bin/python" - "$here/manifest.json" "$note" <<'PYTHON' || fail "could not read manifest.json, or write $note."
import json, os, sys

manifest, note = sys.argv[1:]
if os.path.exists(manifest):
    with open(manifest) as file:
        target = json.load(file)["target"]
    with open(note, "w") as file:
        json.dump({"version": 1, "target": target["name"], "device_tree": target["device_tree"]}, file)
elif os.path.exists(note):
    os.remove(note)
PYTHON

printf '\nInstalled. To use it and to check the GPU, run:\n  . "%s/bin/activate"\n  tflite-gpu doctor\n' "$venv"
