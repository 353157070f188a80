# Builds and tests the wheels of both distributions. The settings are under [tool.cibuildwheel] in pyproject.toml.
name: Wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheels:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, windows-2025, windows-11-arm, macos-15-intel, macos-15]
        folder: [., detector]
        # Some of mitmproxy's own dependencies have no wheels for these.
        exclude:
          - { os: windows-11-arm, folder: . }
        include:
          - { folder: ., skip: "*-musllinux_* cp3??t-*" }
    runs-on: ${{ matrix.os }}
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: python -m pip install "cibuildwheel~=4.4"
      - run: python -m cibuildwheel --config-file pyproject.toml ${{ matrix.folder }}
        env:
          CIBW_SKIP: ${{ matrix.skip }}
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-${{ strategy.job-index }}
          path: wheelhouse/*.whl
