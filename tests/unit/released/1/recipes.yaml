# Every key of format version 1. Later releases must still open this folder, so never edit it.
version: 1
recipes:
  default:
    tensorflow: 2.14.1
    revision: 3
    builder: cmake
    patches: [source]
    artifacts: [plugin, python, c_api, benchmark_model, testkit]
  other:
    extends: default
    delegate: upstream
    sanitizer: address
inputs:
  source:
    from: debian-source
    file: source_1.0.orig.tar.xz
    sha256: "0000000000000000000000000000000000000000000000000000000000000000"
    suites: [sid]
    strip: 1
    keep: [a]
    drop: [a/b]
    licenses: [a/LICENSE]
  tool:
    from: conda
    file: tool-1-0.conda
    sha256: "1111111111111111111111111111111111111111111111111111111111111111"
    subdir: noarch
    arch: aarch64
    into: tools
    use: [compile, smoke, oldest]
