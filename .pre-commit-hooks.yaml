- id: reprogate
  name: reprogate
  description: Refuses a commit of source on a bug branch until the bug is reproduced
  entry: reprogate pre-commit
  # The binary on PATH wrote the gate's state, so that one should read it, not a second build.
  language: system
  pass_filenames: false
  # A commit that only deletes files has none to match.
  always_run: true
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"
