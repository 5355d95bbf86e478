name: tflite-repro
description: Fuzzes an app's TensorFlow Lite models on the real interpreter, and fails on a fault that is in no baseline

inputs:
  models:
    description: A model, a folder, an APK or an AAR; several take a line each
    required: true
  baseline:
    description: The faults that are accepted, as `tflite-repro accept` writes them
    default: ""
  reach:
    description: What the app may do to its models. One of values, declared or any
    default: declared
  time:
    description: Seconds to fuzz for
    default: "600"
  out:
    description: The folder for summary.md, junit.xml, findings.sarif, report.html and the findings
    default: tflite-repro-results

runs:
  using: composite
  steps:
    - id: builds
      shell: bash
      run: echo "key=$("$GITHUB_ACTION_PATH/scripts/ci.sh" key)" >>"$GITHUB_OUTPUT"
    # Restoring and saving are apart, since a cache is otherwise not saved after a red run.
    - id: cached
      uses: actions/cache/restore@cdf6c1fa76f9f475f3d7449005a359c84ca0f306 # v5.0.3
      with:
        path: |
          ~/.cache/tflite-repro/*
          !~/.cache/tflite-repro/corpus
          !~/.cache/tflite-repro/downloads
          ~/.cargo/bin/cargo-fuzz
          ~/.cargo/registry
        key: tflite-repro-builds-${{ steps.builds.outputs.key }}
    - uses: actions/cache/restore@cdf6c1fa76f9f475f3d7449005a359c84ca0f306 # v5.0.3
      with:
        path: ~/.cache/tflite-repro/corpus
        key: tflite-repro-corpus-${{ runner.arch }}-${{ github.run_id }}
        restore-keys: tflite-repro-corpus-${{ runner.arch }}-
    - shell: bash
      run: CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$HOME/.cache/tflite-repro/target} "$GITHUB_ACTION_PATH/scripts/ci.sh" --models "$MODELS" --baseline "$BASELINE" --reach "$REACH" --time "$TIME" --out "$RESULTS"
      env:
        MODELS: ${{ inputs.models }}
        BASELINE: ${{ inputs.baseline }}
        REACH: ${{ inputs.reach }}
        TIME: ${{ inputs.time }}
        RESULTS: ${{ inputs.out }}
    - if: ${{ !cancelled() && steps.cached.outputs.cache-hit != 'true' && hashFiles(format('{0}/campaign.json', inputs.out)) != '' }}
      uses: actions/cache/save@cdf6c1fa76f9f475f3d7449005a359c84ca0f306 # v5.0.3
      with:
        path: |
          ~/.cache/tflite-repro/*
          !~/.cache/tflite-repro/corpus
          !~/.cache/tflite-repro/downloads
          ~/.cargo/bin/cargo-fuzz
          ~/.cargo/registry
        key: tflite-repro-builds-${{ steps.builds.outputs.key }}
    - if: ${{ !cancelled() }}
      uses: actions/cache/save@cdf6c1fa76f9f475f3d7449005a359c84ca0f306 # v5.0.3
      with:
        path: ~/.cache/tflite-repro/corpus
        key: tflite-repro-corpus-${{ runner.arch }}-${{ github.run_id }}-${{ github.run_attempt }}
