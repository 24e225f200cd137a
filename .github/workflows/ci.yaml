name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # A newer clippy would fail code that has not changed.
      - run: rustup default 1.100
      - run: .ci/run
        env:
          LSMOS_KIND_IMAGES: registry
      - run: cargo run --quiet --package lsmos-e2e --example deny -- check advisories
