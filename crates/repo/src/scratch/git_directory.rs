//! The scratch checkout's own `.git`, for builds and tests that run `git describe` or `git ls-files`.
//!
//! It shares the repository's objects through alternates and has no remote, so git commands in a
//! test cannot modify the real repository.

use std::path::Path;

use fs_err as fs;
use git2::ObjectFormat;

use crate::store::{create_parent_directory, read_file};
use crate::{ObjectId, Repo, Result, files};

fn write_file(git_directory: &Path, name: &str, content: impl AsRef<[u8]>) -> Result<()> {
    let path = git_directory.join(name);
    create_parent_directory(&path)?;
    Ok(fs::write(&path, content)?)
}

pub(super) fn create_git_directory(repo: &Repo, root: &Path) -> Result<()> {
    let directory = root.join(".git");
    files::remove_path(&directory)?;
    fs::create_dir_all(directory.join("refs"))?;
    let is_sha256 =
        repo.get_head()?.is_some_and(|head| head.0.object_format() == ObjectFormat::Sha256);
    let format = if is_sha256 { "1\n[extensions]\nobjectformat = sha256" } else { "0" };
    write_file(&directory, "config", format!("[core]\nrepositoryformatversion = {format}\n"))?;
    let objects = repo.common_dir().join("objects");
    write_file(&directory, "objects/info/alternates", objects.as_os_str().as_encoded_bytes())?;
    let args = ["for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags"];
    write_file(&directory, "packed-refs", repo.run_git(&args)?)?;
    for name in ["shallow", "info/exclude"] {
        if let Some(content) = read_file(&repo.common_dir().join(name))? {
            write_file(&directory, name, content)?;
        }
    }
    Ok(())
}

/// Detaches HEAD at `commit`, with a copy of `index`.
pub(super) fn set_head(root: &Path, commit: ObjectId, index: &Path) -> Result<()> {
    let directory = root.join(".git");
    write_file(&directory, "HEAD", format!("{commit}\n"))?;
    Ok(fs::copy(index, directory.join("index")).map(drop)?)
}

/// Creates the `.git` of `copy`, which is the copy of the submodule at `source`, if both exist.
pub(super) fn create_for_submodule(source: &Path, copy: &Path) -> Result<()> {
    let repo = Repo::discover(source).filter(|repo| repo.root() == source && copy.is_dir());
    let Some(repo) = repo else { return Ok(()) };
    let Some(head) = repo.get_head()? else { return Ok(()) };
    create_git_directory(&repo, copy)?;
    set_head(copy, head, &repo.git_dir.join("index"))
}
