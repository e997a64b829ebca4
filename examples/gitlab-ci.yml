# Proves each bug fix again: its repro has to fail on the target branch and pass here.
#
# Copy the job into .gitlab-ci.yml, and fill in REPROGATE_SOURCE and REPROGATE_PIN. They belong in
# the file, because a fork's pipeline is not given this project's CI/CD variables. The title and
# labels are read when a pipeline is made, so run a new one after changing them.
reprogate:
  image: rust:1
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    # The default shallow clone may not reach the commit that the branch forked from.
    GIT_DEPTH: "0"
    # The git URL of reprogate, and the full hash of the commit to build.
    REPROGATE_SOURCE: ""
    REPROGATE_PIN: ""
  cache:
    key: reprogate-$REPROGATE_PIN
    paths: [.reprogate-build]
    when: always
  before_script:
    # Outside the checkout, so that a toolchain file in it has no say in how this is built.
    - |
      : "${REPROGATE_SOURCE:?set REPROGATE_SOURCE to the git URL of reprogate}"
      : "${REPROGATE_PIN:?set REPROGATE_PIN to the full hash of a commit of reprogate}"
      root=$CI_PROJECT_DIR/.reprogate-build
      mkdir -p .git/info && echo /.reprogate-build >>.git/info/exclude
      if [ ! -x "$root/bin/reprogate" ]; then
        (cd / && cargo install --locked --git "$REPROGATE_SOURCE" --rev "$REPROGATE_PIN" --root "$root" reprogate)
      fi
      export PATH="$root/bin:$PATH"
    # Install what your tests need here.
  script:
    # reprogate reads the branch and its base from GitLab's variables, so no name meets a shell.
    - |
      set --
      case ",${CI_MERGE_REQUEST_LABELS:-}," in *,bug,*) set -- --require ;; esac
      case "${CI_MERGE_REQUEST_TITLE:-}" in [Ff]ix:* | [Ff]ix!:* | [Ff]ix\(*\):* | [Ff]ix\(*\)!:*) set -- --require ;; esac
      case ",${CI_MERGE_REQUEST_LABELS:-}," in *,repro-waived,*) set -- "$@" --allow-waiver ;; esac
      reprogate verify "$@"
