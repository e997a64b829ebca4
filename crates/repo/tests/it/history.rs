//! Tests the resolution of a user-supplied base name.

use reprogate_repo::{Repo, resolve_path};

#[test]
fn resolve_base_name_prefers_branch_over_tag() -> Result<(), Box<dyn std::error::Error>> {
    let directory = tempfile::tempdir()?;
    let root = resolve_path(directory.path());
    Repo::create_test_repository(&root, "fix/1")?;
    let git = git2::Repository::open(&root)?;
    let author = git2::Signature::now("test", "test")?;
    let commit = || {
        let parent = git.head()?.peel_to_commit()?;
        git.commit(Some("HEAD"), &author, &author, "Next", &parent.tree()?, &[&parent])
    };
    let [first, local, remote, head] = [commit()?, commit()?, commit()?, commit()?];
    git.reference("refs/heads/main", local, false, "")?;
    git.reference("refs/remotes/origin/main", remote, false, "")?;
    git.reference("refs/remotes/origin/develop", first, false, "")?;
    git.reference_symbolic("refs/remotes/origin/HEAD", "refs/remotes/origin/main", false, "")?;
    for tag in ["main", "origin/main", "origin/HEAD", "develop", "refs/heads/develop", "v1"] {
        git.reference(&format!("refs/tags/{tag}"), head, false, "")?;
    }

    let repo = Repo::discover(&root).ok_or("no repository")?;
    for (name, mut expected) in [
        ("main", vec![local, remote]),
        ("origin/main", vec![remote]),
        ("origin/HEAD", vec![remote]),
        ("develop", vec![first]),
        ("main~1", vec![first]),
        ("origin/main^", vec![local]),
        ("main~4", vec![]),
        ("v1", vec![head]),
        ("refs/tags/main", vec![head]),
        ("HEAD", vec![head]),
        ("HEAD~2", vec![local]),
        (&first.to_string(), vec![first]),
        ("no such name", vec![]),
        ("", vec![]),
    ] {
        expected.sort();
        let actual: Vec<_> =
            repo.resolve_base_name(name)?.iter().map(ToString::to_string).collect();
        assert_eq!(actual, expected.iter().map(ToString::to_string).collect::<Vec<_>>(), "{name}");
    }
    Ok(())
}
