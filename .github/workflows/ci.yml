name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  run:
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    container:
      # Debian 12, whose Arm compiler and QEMU are the ones that the docs' figures come from.
      image: python:3.11-bookworm
      # Tests put Renode and PlatformIO in network namespaces, which a plain container may not make.
      # The init process reaps the programs that tests interrupt.
      options: --privileged --init
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # .ci/check-installs clones this checkout
          persist-credentials: false
      - name: Give the checkout to root, since git refuses another user's
        run: chown -R root:root .
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run
