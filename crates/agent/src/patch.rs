//! Parses the `apply_patch` format, which several agents use.
//!
//! Parsing never fails: every file named in a header is reported, so a patch is still checked when
//! a client's parser is more lenient than this one.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::edit::{EditOperation, ToolEdit};
use crate::hunk::parse_hunks;

/// The operation that a patch performs on one path. Paths are not normalized, and may be relative.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum PatchOperation {
    /// Writes the result of applying `edit` to the file at `from`, which differs for a moved file.
    Write {
        from: PathBuf,
        edit: ToolEdit,
    },
    Remove,
}

/// Maps each path that a patch changes to its operation.
pub type Patch = BTreeMap<PathBuf, PatchOperation>;

const ADD_HEADER: &str = "*** Add File:";
const UPDATE_HEADER: &str = "*** Update File:";
const DELETE_HEADER: &str = "*** Delete File:";
const MOVE_HEADER: &str = "*** Move to:";

fn parse_header_path(header: &str, line: &str) -> Option<PathBuf> {
    line.trim().strip_prefix(header).map(|path| path.trim().into())
}

fn is_section_boundary(line: &str) -> bool {
    let headers = [ADD_HEADER, UPDATE_HEADER, DELETE_HEADER, "*** End Patch"];
    headers.iter().any(|header| line.starts_with(header))
}

pub(crate) fn parse(text: &str) -> Patch {
    let (mut patch, mut lines) = (Patch::new(), text.lines().peekable());
    while let Some(header) = lines.next() {
        let mut body = Vec::new();
        if is_section_boundary(header.trim_start()) {
            // Within hunks, a line with a leading space is context, even if it resembles a header.
            let has_hunks = parse_header_path(UPDATE_HEADER, header).is_some();
            let is_body = |line: &&str| {
                !is_section_boundary(if has_hunks { line } else { line.trim_start() })
            };
            body.extend(std::iter::from_fn(|| lines.next_if(is_body)));
        }
        if let Some(path) = parse_header_path(DELETE_HEADER, header) {
            patch.insert(path, PatchOperation::Remove);
        } else if let Some(path) = parse_header_path(ADD_HEADER, header) {
            let added = body.iter().filter_map(|line| line.strip_prefix('+'));
            let content = added.flat_map(|line| [line, "\n"]).collect();
            let edit = ToolEdit(vec![EditOperation::Overwrite(content)]);
            patch.insert(path.clone(), PatchOperation::Write { from: path, edit });
        } else if let Some(path) = parse_header_path(UPDATE_HEADER, header) {
            add_update_section(&mut patch, path, &body);
        }
    }
    patch
}

/// Adds an update section for `path` to `files`, on top of any earlier section for that path.
fn add_update_section(files: &mut Patch, path: PathBuf, body: &[&str]) {
    let moved_to = body.first().and_then(|line| parse_header_path(MOVE_HEADER, line));
    let change = parse_hunks(&body[usize::from(moved_to.is_some())..]);
    let (from, mut edit) = match files.insert(path.clone(), PatchOperation::Remove) {
        Some(PatchOperation::Write { from, edit }) => (from, edit),
        Some(PatchOperation::Remove) => (path.clone(), ToolEdit(vec![EditOperation::Unknown])),
        None => (path.clone(), ToolEdit(Vec::new())),
    };
    edit.0.push(change.map_or(EditOperation::Unknown, EditOperation::Hunks));
    files.insert(moved_to.unwrap_or(path), PatchOperation::Write { from, edit });
}
