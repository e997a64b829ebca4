name: Install reprogate
description: Puts reprogate on PATH, from a checksummed release archive or built once from a commit.

inputs:
  source:
    description: The URL of a reprogate-VERSION-TARGET.tar.gz, or the git URL of reprogate.
    required: true
  pin:
    description: The archive's SHA-256, or the full hash of the commit to build.
    default: ""

runs:
  using: composite
  steps:
    - id: plan
      shell: bash
      env:
        SOURCE: ${{ inputs.source }}
        PIN: ${{ inputs.pin }}
      run: bash "$GITHUB_ACTION_PATH/install.sh" plan

    - id: cache
      if: steps.plan.outputs.key != ''
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/reprogate
        key: ${{ steps.plan.outputs.key }}

    - if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      env:
        SOURCE: ${{ inputs.source }}
        PIN: ${{ steps.plan.outputs.pin }}
      run: bash "$GITHUB_ACTION_PATH/install.sh" install

    # Saved here and not at the job's end, so that a failed proof does not lose the build.
    - if: steps.plan.outputs.key != '' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/reprogate
        key: ${{ steps.plan.outputs.key }}
