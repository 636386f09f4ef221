# A tag such as v0.2.0 builds wheels and binaries, and attaches them to a draft release.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Build the binary
        env:
          NAME: reweight-${{ matrix.target }}
        run: |
          rustup update stable
          cargo +stable install --locked --path . --root "$RUNNER_TEMP/install" --target-dir "$RUNNER_TEMP/target"
          mkdir dist "$NAME"
          cp "$RUNNER_TEMP"/install/bin/* README.md LICENSE-* "$NAME"
          "$NAME/reweight" render box --size 32x32 --spp 16 -o "$RUNNER_TEMP/box.exr"
          tar -czf "dist/$NAME.tar.gz" "$NAME"
      - name: Build the wheel
        uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: "2_28"
          args: --release --out dist
      - name: Test the wheel
        run: |
          python -m venv "$RUNNER_TEMP/env"
          python=$(find "$RUNNER_TEMP/env" -maxdepth 2 \( -name python -o -name python.exe \) | head -n 1)
          "$python" -m pip install dist/*.whl pytest
          "$python" -m pytest python/tests
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist

  release:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --draft --verify-tag
