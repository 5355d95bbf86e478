name: Pull request

on: pull_request

permissions:
  contents: read

concurrency:
  group: pull-request-${{ github.ref }}
  cancel-in-progress: true

env:
  NIGHTLY_SHARDS: 1
  NIGHTLY_SECONDS: 120
  # The boundary alone, and without the night's corpus.
  NIGHTLY_FLAGS: --no-operators
  NIGHTLY_DIR: out/quick

jobs:
  tests:
    runs-on: ubuntu-24.04
    container: rust:1.94-bookworm
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - run: scripts/test.sh --tier quick

  quick:
    runs-on: ubuntu-24.04-arm
    container: rust:1.94-bookworm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: ./.github/actions/restore
      - run: scripts/nightly.sh
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        if: ${{ !cancelled() }}
        with:
          name: results
          path: out/quick/results
          retention-days: 14
