name: Restore
description: Brings back the library builds and the newest corpus, for scripts/nightly.sh
runs:
  using: composite
  steps:
    - id: key
      shell: bash
      run: echo "key=$(scripts/nightly.sh key)" >>"$GITHUB_OUTPUT"
    - uses: actions/cache@cdf6c1fa76f9f475f3d7449005a359c84ca0f306 # v5.0.3
      with:
        path: |
          ~/.cache/tflite-repro
          /usr/local/cargo/bin/cargo-fuzz
          /usr/local/cargo/registry
          target
        key: builds-${{ steps.key.outputs.key }}
        restore-keys: builds-
    - uses: actions/cache/restore@cdf6c1fa76f9f475f3d7449005a359c84ca0f306 # v5.0.3
      with:
        path: out/nightly/corpus
        key: corpus-${{ github.run_id }}
        restore-keys: corpus-
