name: cudalint
description: Check CUDA memory use, with no toolkit and no GPU
branding:
  icon: cpu
  color: green

inputs:
  paths:
    description: Files and folders to check, one a line
    default: .
  baseline:
    description: A file written by `--write-baseline`; only findings that are not in it are reported
  sarif-file:
    description: Write the findings to this file too, for code scanning
  args:
    description: More options for `cudalint check`, separated by white space
  executable:
    description: A cudalint that is already installed. Without it, the action builds its own version and caches it

runs:
  using: composite
  steps:
    - id: source
      if: inputs.executable == ''
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        hash=$(find Cargo.toml Cargo.lock server -type f | sort | git hash-object --stdin-paths | git hash-object --stdin)
        echo "key=cudalint-${ImageOS:-$RUNNER_OS}-$RUNNER_ARCH-$hash" >> "$GITHUB_OUTPUT"
    - id: cache
      if: inputs.executable == ''
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/cudalint
        key: ${{ steps.source.outputs.key }}
    - id: build
      if: inputs.executable == '' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: cargo install --locked --path "$GITHUB_ACTION_PATH/server/cudalint" --root "$RUNNER_TEMP/cudalint"
    # Saved before the check, since a job that fails saves nothing afterwards.
    - if: steps.build.outcome == 'success'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/cudalint
        key: ${{ steps.source.outputs.key }}
    - shell: bash
      run: bash "$GITHUB_ACTION_PATH/.github/action.sh"
      env:
        CUDALINT: ${{ inputs.executable || format('{0}/cudalint/bin/cudalint', runner.temp) }}
        PATHS: ${{ inputs.paths }}
        BASELINE: ${{ inputs.baseline }}
        SARIF_FILE: ${{ inputs.sarif-file }}
        ARGS: ${{ inputs.args }}
