name: Sievert
description: Runs only the tests that a change can affect

inputs:
  command:
    description: The test command, such as `mvn -B verify`. If it is empty, Sievert finds one.
    default: ""
  flags:
    description: Further flags of `sievert test`, such as `--shadow`.
    default: ""
  shard:
    description: This job's part of the tests, as K/N.
    default: ""
  share:
    description: A folder or an HTTP cache through which the jobs share their records.
    default: ""
  share-write:
    description: Whether this job adds its records to the share. Let only trusted jobs do that.
    default: "false"
  share-token:
    description: The bearer token of the share.
    default: ""
  archive:
    description: The path or URL of a release archive. If it is empty, Sievert is built from the source of this action.
    default: ""
  cache-key:
    description: What sets this job's store apart from those of the other jobs in its matrix.
    default: ""
  working-directory:
    description: The project's root.
    default: .

runs:
  using: composite
  steps:
    - name: Name the version
      id: version
      shell: bash
      env:
        SIEVERT_ARCHIVE: ${{ inputs.archive }}
      run: |
        "$GITHUB_ACTION_PATH/install.sh" --version >> "$GITHUB_OUTPUT"

    - name: Restore Sievert
      uses: actions/cache@v4
      with:
        path: |
          ${{ runner.temp }}/sievert
          ~/.cache/sievert/jvm
        key: sievert-tool-${{ runner.os }}-${{ runner.arch }}-${{ steps.version.outputs.version }}

    - name: Install Sievert
      shell: bash
      env:
        SIEVERT_ARCHIVE: ${{ inputs.archive }}
      run: |
        "$GITHUB_ACTION_PATH/install.sh" "$RUNNER_TEMP/sievert"

    - name: Restore the store
      id: store
      uses: actions/cache/restore@v4
      with:
        path: ${{ inputs.working-directory }}/.sievert
        key: sievert-${{ github.job }}-${{ inputs.cache-key }}-${{ inputs.shard }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: sievert-${{ github.job }}-${{ inputs.cache-key }}-${{ inputs.shard }}-

    - name: Run the tests
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        SIEVERT_COMMAND: ${{ inputs.command }}
        SIEVERT_FLAGS: ${{ inputs.flags }}
        SIEVERT_SHARD: ${{ inputs.shard }}
        SIEVERT_SHARE: ${{ inputs.share }}
        SIEVERT_SHARE_WRITE: ${{ inputs.share-write }}
        SIEVERT_SHARE_TOKEN: ${{ inputs.share-token }}
      run: |
        exec "$GITHUB_ACTION_PATH/test.sh"

    # A failure must be kept too, or the next run could skip the test.
    - name: Save the store
      if: always() && steps.store.outputs.cache-primary-key != ''
      uses: actions/cache/save@v4
      with:
        path: ${{ inputs.working-directory }}/.sievert
        key: ${{ steps.store.outputs.cache-primary-key }}

    - name: Report
      if: always() && steps.store.outputs.cache-primary-key != ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        SIEVERT_SHARE: ${{ inputs.share }}
        SIEVERT_SHARE_TOKEN: ${{ inputs.share-token }}
      run: |
        # The folder differs between runners, and tests depend on PATH. So only later steps get it.
        echo "$RUNNER_TEMP/sievert/bin" >> "$GITHUB_PATH"
        # Indented lines are shown as they are, whatever a test is called.
        {
          printf '### Sievert\n\n'
          "$RUNNER_TEMP/sievert/bin/sievert" stats ${SIEVERT_SHARE:+--share "$SIEVERT_SHARE"} | sed 's/^/    /'
        } >> "$GITHUB_STEP_SUMMARY"
