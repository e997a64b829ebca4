# shellcheck shell=sh
# Each hook ends here if reprogate is not on PATH. The test for that is in hooks.json itself, so
# that the usual call starts no second shell.

# The client may still be writing the payload, and should not meet a closed pipe.
cat >/dev/null 2>&1

# Exit 127 would tell nobody why, and exit 2 would block the very command that installs it.
echo '{"systemMessage": "reprogate is not on PATH, so nothing is gated. Install it with cargo install --locked --path . in its checkout, or disable the plugin."}'
