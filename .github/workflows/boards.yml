# Builds and tests every board in targets/. A tag also publishes them.
name: Boards

on:
  push:
    branches: [main]
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  TFLITE_FORGE_CACHE: ${{ github.workspace }}/cache
  # Optional: an earlier release's download address, for when an archive has dropped an input.
  TFLITE_FORGE_MIRROR: ${{ vars.TFLITE_FORGE_MIRROR }}

jobs:
  matrix:
    runs-on: ubuntu-24.04
    outputs:
      compiles: ${{ steps.matrix.outputs.compiles }}
      boards: ${{ steps.matrix.outputs.boards }}
    steps:
      - uses: actions/checkout@v4
      - id: matrix
        run: ./forge matrix --github >> "$GITHUB_OUTPUT"

  compile:
    needs: matrix
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.matrix.outputs.compiles) }}
    steps:
      - uses: actions/checkout@v4
      - run: ./forge compile --target "$TARGET"
        env:
          TARGET: ${{ matrix.target }}
      - uses: actions/upload-artifact@v4
        with:
          name: compiled-${{ matrix.compile }}
          path: cache/compiled
          if-no-files-found: error

  board:
    needs: [matrix, compile]
    # One failed compile leaves the boards of the others to be tested.
    if: ${{ !cancelled() && needs.matrix.result == 'success' }}
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.matrix.outputs.boards) }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: compiled-${{ matrix.compile }}
          path: cache/compiled
      - run: ./forge build --target "$TARGET"
        env:
          TARGET: ${{ matrix.target }}
      - uses: actions/upload-artifact@v4
        with:
          name: dist-${{ matrix.target }}
          path: dist
          if-no-files-found: error

  release:
    needs: board
    if: ${{ github.ref_type == 'tag' }}
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          pattern: dist-*
          merge-multiple: true
          path: dist
      - run: ./forge release --target all
      - uses: softprops/action-gh-release@v2
        with:
          files: release/files/*
          fail_on_unmatched_files: true
      - uses: actions/upload-pages-artifact@v3
        with:
          path: release/index

  index:
    needs: release
    runs-on: ubuntu-24.04
    permissions:
      pages: write
      id-token: write
    environment: github-pages
    steps:
      - uses: actions/deploy-pages@v4
