#!/usr/bin/env bash
# `plan` settles what SOURCE and PIN name, and `install` fetches or builds it.
set -euo pipefail

# Outside the checkout, so that its toolchain file and Cargo settings have no say in the build.
cd "$RUNNER_TEMP"
root=$RUNNER_TEMP/reprogate

fail() {
    echo "::error title=reprogate::$1"
    exit 1
}

is_archive() { [[ $SOURCE == *.tar.gz ]]; }

plan() {
    [ -n "$SOURCE" ] || fail "Set source in the workflow to a release archive's URL or to reprogate's git URL."
    if is_archive; then
        [[ $PIN =~ ^[0-9a-fA-F]{64}$ ]] || fail "Set pin in the workflow to the archive's SHA-256."
    else
        if [ -z "$PIN" ]; then
            PIN=$(git ls-remote -- "$SOURCE" HEAD | awk '$2 == "HEAD" { print $1 }')
            echo "::warning title=reprogate::reprogate is not pinned. Set pin in the workflow to $PIN"
        fi
        [[ $PIN =~ ^[0-9a-fA-F]{40}$ ]] || fail "Set pin in the workflow to a commit's full hash."
        # A binary that was built on a newer image may not start on an older one.
        echo "key=reprogate-$RUNNER_OS-$RUNNER_ARCH-${ImageOS:-}-$PIN" >>"$GITHUB_OUTPUT"
    fi
    echo "pin=$PIN" >>"$GITHUB_OUTPUT"
    echo "$root/bin" >>"$GITHUB_PATH"
}

unpack() {
    curl --fail --silent --show-error --location --retry 3 --output reprogate.tar.gz --url "$SOURCE"
    echo "$PIN  reprogate.tar.gz" | shasum -a 256 --check --status ||
        fail "The archive's SHA-256 is not the pinned one, so nothing was installed."
    mkdir -p "$root/bin"
    tar -xzf reprogate.tar.gz -C "$root/bin"
}

if [ "$1" = plan ]; then
    plan
elif is_archive; then
    unpack
else
    cargo install --locked --git "$SOURCE" --rev "$PIN" --root "$root" reprogate
fi
