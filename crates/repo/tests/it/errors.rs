//! Tests that the error codes, which other programs depend on, do not change.

use reprogate_repo::Error;
use strum::VariantNames;

#[test]
fn error_codes_are_stable() {
    assert_eq!(
        Error::VARIANTS.join(" "),
        "file-error unreadable-repository repository-refused worktree-elsewhere utf-16 no-git \
         git-failed name-not-utf-8 newer-format git-read-only index-busy damaged-journal immovable-file"
    );
}
