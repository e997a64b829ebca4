#!/bin/sh
# Fixes the bug in examples/stats under reprogate, in a temporary repository.
#
# The script plays the agent: before each edit and each stop it sends the hook the JSON that
# Claude Code would. It needs Rust, a C compiler and git. Set REPROGATE_BIN to skip the build.
set -eu

examples=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)

if [ -z "${REPROGATE_BIN:-}" ]; then
    echo "Building reprogate, which takes a few minutes the first time."
    target=${CARGO_TARGET_DIR:-$examples/../target}
    cargo build --locked --manifest-path "$examples/../Cargo.toml" --target-dir "$target"
    REPROGATE_BIN=$target/debug/reprogate
fi
if [ ! -f "$REPROGATE_BIN" ] || [ ! -x "$REPROGATE_BIN" ]; then
    echo "demo: REPROGATE_BIN is not the path of a program: $REPROGATE_BIN" >&2
    exit 2
fi

work=$(mktemp -d)
trap 'cd / && rm -rf "$work"' EXIT
trap 'exit 130' HUP INT PIPE TERM
mkdir "$work/bin" "$work/stats"
cp "$REPROGATE_BIN" "$work/bin/reprogate"
PATH=$work/bin:$PATH

# Your own settings, and what a CI job says of its branch, are not about this repository.
for name in $(env | sed -nE 's/^((GIT|GITHUB|CI|CLAUDE)_[A-Z_]*)=.*/\1/p'); do unset "$name"; done
unset REPROGATE CARGO_TARGET_DIR
export CARGO_TERM_QUIET=true RUST_BACKTRACE=0
export CLAUDE_CONFIG_DIR="$work/claude" GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
export GIT_AUTHOR_NAME=Demo GIT_AUTHOR_EMAIL=demo@example.invalid
export GIT_COMMITTER_NAME=Demo GIT_COMMITTER_EMAIL=demo@example.invalid

bold='' plain='' steps=0
if [ -t 1 ] && [ -z "${NO_COLOR:-}" ]; then bold=$(printf '\033[1m') plain=$(printf '\033[0m'); fi

step() {
    steps=$((steps + 1))
    printf '\n%s%s. %s%s\n\n' "$bold" "$steps" "$1" "$plain"
}

indent() { sed 's/^./    &/' | cat -s; }

fail() {
    printf '\ndemo: step %s went wrong: %s\n' "$steps" "$1" >&2
    exit 1
}

# run COMMAND...: it has to succeed.
run() {
    printf '    $ %s\n' "$*"
    code=0
    "$@" >"$work/said" 2>&1 || code=$?
    indent <"$work/said"
    [ "$code" = 0 ] || fail "it exited with $code"
}

# hook allowed|refused NAME FIELDS: a hook allows with exit 0 and refuses with exit 2.
hook() {
    code=0
    printf '{"session_id": "demo", "prompt_id": "1", %s}' "$3" |
        reprogate "$2" >"$work/said" 2>&1 || code=$?
    case $code in
        0) answer=allowed ;;
        2) answer=refused ;;
        *) answer="exit $code" ;;
    esac
    printf '    [%s hook: %s]\n' "$2" "$answer"
    indent <"$work/said"
    [ "$answer" = "$1" ] || fail "it should have been $1"
}

# edit allowed|refused SED-SCRIPT: offers a change to src/lib.rs, and makes it if the hook agrees.
edit() {
    sed "$2" src/lib.rs >"$work/next"
    diff src/lib.rs "$work/next" | sed -n 's/^</-/p; s/^>/+/p' | indent
    content=$(sed 's/[\\"]/\\&/g; s/$/\\n/' "$work/next" | tr -d '\n')
    input='{"file_path": "src/lib.rs", "content": "'$content'"}'
    hook "$1" pre-edit '"tool_name": "Write", "tool_input": '"$input"
    if [ "$1" = allowed ]; then cat "$work/next" >src/lib.rs; fi
}

stop() { hook "$1" stop '"hook_event_name": "Stop"'; }

# `verify` also exits 0 when there is nothing to verify.
prove() {
    run reprogate verify
    grep -q '^proven' "$work/said" || fail "the verdict should have been proven"
}

fix='s|f64::from(sum / count)|f64::from(sum) / f64::from(count)|'
weaken='s|Some(1.5)|Some(1.0)|'
# shellcheck disable=SC2016 # This `$` is sed's last line.
add_test='$c\
\
    #[test]\
    fn mean_keeps_the_fraction() {\
        assert_eq!(mean(&[1, 2]), Some(1.5));\
    }\
}'

step "A bug is reported: the mean of 1 and 2 comes out as 1. Work starts on a bug branch."
(cd "$examples/stats" && cp -R .gitignore Cargo.lock Cargo.toml src "$work/stats")
cd "$work/stats"
git init -q
git symbolic-ref HEAD refs/heads/main
reprogate init >/dev/null
git add -A
git commit -qm "Add mean and spread"
run git checkout -b bug/mean
echo '{"session_id": "demo", "prompt_id": "1", "hook_event_name": "UserPromptSubmit"}' |
    reprogate session-start

step "The agent goes straight for the fix."
edit refused "$fix"

step "So it writes a test. That is in the same file, but only the source in it is locked."
edit allowed "$add_test"

step "The test fails, which reproduces the bug and unlocks source."
run reprogate confirm -- cargo test --lib mean_keeps_the_fraction

step "The agent says that it is done, with nothing fixed."
stop refused

step "It tries to make the test agree with the bug."
edit refused "$weaken"

step "It makes the fix that was refused in step 2, and now it may stop."
edit allowed "$fix"
stop allowed

step "The proof: the same test failed before the change and passes after it."
prove

step "CI trusts none of that. In a fresh clone it reads the committed record and runs both sides."
git add -A
git commit -qm "Keep the fraction in the mean"
git clone -q . "$work/clone"
cd "$work/clone"
prove

printf '\n%sTo gate a repository of your own, run "reprogate init" in it.%s\n' "$bold" "$plain"
