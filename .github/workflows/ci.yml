name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  list:
    runs-on: ubuntu-latest
    outputs:
      jobs: ${{ steps.list.outputs.jobs }}
    steps:
      - uses: actions/checkout@v4
      - id: list
        run: |
          jobs=$(.ci/run --jobs)
          echo "jobs=$jobs" >> "$GITHUB_OUTPUT"

  stages:
    needs: list
    name: ${{ matrix.stages }}
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        stages: ${{ fromJSON(needs.list.outputs.jobs) }}
    steps:
      - name: Install what the next two actions need
        run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates git
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: /usr/local/bin/micromamba
      - name: Trust the checkout, which belongs to another user
        run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run ${{ matrix.stages }}

  # These two build a short program with each component but MPI. CMake fetches the libraries.
  macos:
    runs-on: macos-15
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: cmake -S tests/system/platforms -B build
      - run: cmake --build build --parallel 3
      - run: ctest --test-dir build --output-on-failure

  windows:
    runs-on: windows-latest
    timeout-minutes: 40
    defaults:
      run:
        shell: msys2 {0}
    steps:
      - uses: actions/checkout@v4
      - uses: msys2/setup-msys2@v2
        with:
          msystem: UCRT64
          pacboy: gcc:p cmake:p ninja:p zlib:p
      - run: cmake -S tests/system/platforms -B build -G Ninja -DCMAKE_CXX_FLAGS="-O1 -march=native"
      - run: cmake --build build
      - run: ctest --test-dir build --output-on-failure
