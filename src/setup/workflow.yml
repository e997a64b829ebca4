# Proves each bug fix again: its repro has to fail on the base branch and pass here.
name: reprogate

on:
  pull_request:
    # `edited` is a new title or a new base branch.
    types: [opened, synchronize, reopened, edited, labeled, unlabeled]
  merge_group:
  # Pull requests share only what the default branch has cached, so this run builds reprogate there.
  # Delete it if you install from an archive.
  schedule:
    - cron: "17 4 * * *"

permissions:
  contents: read
  pull-requests: read

# A run that began before a change must not report after the run that the change started.
concurrency:
  group: reprogate-${{ github.ref }}
  cancel-in-progress: true

jobs:
  verify:
    runs-on: ubuntu-latest
    steps:
      # A merge queue's event has no branch name, title or labels, only the number in its ref.
      - name: Find the queued pull request
        id: queued
        if: github.event_name == 'merge_group'
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          number=${GITHUB_REF##*/pr-}
          gh api "repos/$GITHUB_REPOSITORY/pulls/${number%%-*}" --jq '
            "branch=\(.head.ref)",
            "title=\(.title | gsub("[\r\n]"; " "))",
            "labels=\([.labels[].name] | tojson)"' >>"$GITHUB_OUTPUT"

      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false

      - uses: ./.github/actions/install-reprogate
        with:
          # A release archive's URL and its SHA-256, or reprogate's git URL and a commit's full hash.
          source: ""
          pin: ""

      # Install what your tests need here.

      - name: Prove the fix
        if: github.event_name != 'schedule'
        env:
          # A proof is required on a bug branch (`branches` in .reprogate/config.toml), with this
          # label, or with a title that matches this expression. An empty value turns either off.
          BUG_LABEL: bug
          BUG_TITLE: '^[Ff]ix(\([^)]*\))?!?:'
          WAIVER_LABEL: repro-waived
          BRANCH: ${{ steps.queued.outputs.branch || github.head_ref }}
          TITLE: ${{ steps.queued.outputs.title || github.event.pull_request.title }}
          LABELS: ${{ steps.queued.outputs.labels || toJSON(github.event.pull_request.labels.*.name) }}
        run: |
          has_label() {
            jq -e --arg name "$1" 'any(ascii_downcase == ($name | ascii_downcase))' <<<"$LABELS" >/dev/null
          }
          options=("--branch=$BRANCH")
          if has_label "$BUG_LABEL" || [[ -n $BUG_TITLE && $TITLE =~ $BUG_TITLE ]]; then
            options+=(--require)
          fi
          if has_label "$WAIVER_LABEL"; then options+=(--allow-waiver); fi
          reprogate verify "${options[@]}"
