//! The `init` command. It plans all changes before writing, so invalid input modifies no file.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use reprogate_agent::Agent;
use reprogate_gate::store::{read_file, remove_file, write_file};
use reprogate_gate::{AgentCaller, Error, Reason, Repo, find_context, resolve_path};
use reprogate_path::RepoPath;
use reprogate_policy::{CONFIG, Config, MARKER_PATH, WORKFLOW_PATH};
use reprogate_project::{ProjectFiles, detect_suite};
use serde_json::json;

use super::plan::{WritePlan, read_text_file};
use super::workflow::{self, ACTION_FILES, matches_template};
use super::{SetupError, agents, git_hook};
use crate::cli::InitArgs;
use crate::exit::ExitStatus;
use crate::output::printer::{BOLD, Printer, SUCCESS, WARN, format_hint, format_labeled};

const GITIGNORE: &str = ".gitignore";
const CONFIG_FILES: [&str; 2] = [CONFIG, GITIGNORE];
const CI_FILES: [&str; 3] = [WORKFLOW_PATH, ACTION_FILES[0].0, ACTION_FILES[1].0];

/// The action label and the path of a changed file.
type ChangedFile = (&'static str, String);

pub fn run_init(args: &InitArgs, printer: &mut Printer) -> Result<ExitStatus> {
    let repo = Repo::discover(&resolve_path(&std::env::current_dir()?));
    let user_settings = if args.user { agents::plan_user_settings(args.remove)? } else { None };
    let write_user_settings =
        || user_settings.map_or(Ok(None), |(path, text)| write_or_remove_file(&path, text));
    let Some(repo) = repo else {
        let is_user_only = args.user && !args.git_hook && args.ci.is_none();
        ensure!(is_user_only, Error::from(Reason::NoRepository));
        let hint = "run `reprogate init --user` in each repository that you want to gate";
        print_changes(printer, args, write_user_settings()?.as_slice(), &[], &format_hint(hint));
        return Ok(ExitStatus::Success);
    };
    // Recover an interrupted proof's files now, since no hook will do so after removal.
    if let Ok(Some(context)) = find_context(repo.root(), &AgentCaller::default()) {
        printer.print_notes(context.workspace.list_swap_notes());
        // Fail during a swap, since restoring a swapped `.gitignore` would undo `init`'s edit.
        ensure!(!context.workspace.is_swapping(), Error::from(Reason::Busy));
    }
    let is_full_removal = args.remove
        && args.agents.is_empty()
        && !(args.local || args.user || args.git_hook || args.ci.is_some());
    let plan = if args.remove {
        plan_removal(&repo, args, is_full_removal)?
    } else {
        plan_installation(&repo, args)?
    };

    // Update the git hook first, since it is the only remaining step that validates its input.
    let mut changed = Vec::new();
    if args.git_hook || is_full_removal {
        changed.extend(update_git_hook(&repo, args)?);
    }
    changed.extend(write_user_settings()?);
    for (name, text) in plan {
        let Some((verb, _)) = write_or_remove_file(&repo.root().join(name), text)? else {
            continue;
        };
        for directory in RepoPath(name).ancestors().rev().filter(|_| verb == "removed") {
            let _ = std::fs::remove_dir(repo.root().join(directory));
        }
        changed.push((verb, name.to_owned()));
    }
    if is_full_removal {
        reprogate_gate::remove_scratch_checkouts(repo.root())?;
    }

    // Reopen the repository, since the old handle may have cached the previous `.gitignore`.
    let repo = Repo::discover(repo.root()).ok_or(Error::from(Reason::NoRepository))?;
    let marker = (!args.remove || repo.root().join(MARKER_PATH).exists()).then_some(MARKER_PATH);
    let settings_files = agents::list_selected_files(args).map(|(_, name)| name);
    let (local, mut shared): (Vec<_>, Vec<_>) = settings_files.partition(|_| args.local);
    for name in marker.into_iter().chain(local.into_iter().filter(|_| !args.remove)) {
        if !repo.is_ignored(name)? {
            repo.add_exclude_rule(name)?;
        }
    }
    shared
        .extend(CONFIG_FILES.into_iter().chain(CI_FILES.into_iter().filter(|_| args.ci.is_some())));
    let ignored = if args.remove { Vec::new() } else { repo.list_ignored_files(&shared)? };
    print_changes(printer, args, &changed, &ignored, &format_next_steps(&repo, args, &changed));
    Ok(ExitStatus::Success)
}

/// Installs or removes the pre-commit hook.
fn update_git_hook(repo: &Repo, args: &InitArgs) -> Result<Option<ChangedFile>> {
    let directory = repo.get_hooks_directory()?;
    if directory.exists() && !directory.is_dir() {
        ensure!(args.remove, SetupError::GitHooksOff);
        return Ok(None);
    }
    // Other repositories may share an external hooks directory. Only explicit removal edits it.
    let roots = [repo.root(), repo.get_main_root(), repo.common_dir()];
    let is_inside = roots.iter().any(|root| resolve_path(&directory).starts_with(root));
    ensure!(is_inside || args.remove, SetupError::GitHooksShared(directory));
    let hook = directory.join("pre-commit");
    let (verb, is_changed) = if args.remove {
        ("uninstalled", (is_inside || args.git_hook) && git_hook::remove_hook(&hook)?)
    } else {
        ("wrote", git_hook::install_hook(&hook)?)
    };
    let name = repo.to_relative_path(&hook).unwrap_or_else(|| hook.display().to_string());
    Ok(is_changed.then_some((verb, name)))
}

fn print_changes(
    printer: &mut Printer,
    args: &InitArgs,
    changed: &[ChangedFile],
    ignored: &[String],
    next_steps: &str,
) {
    let files: Vec<_> = changed.iter().map(|(_, name)| name).collect();
    printer.print_result(&json!({ "changed": files, "ignored": ignored }), || {
        let lines: String =
            changed.iter().map(|(verb, name)| format_labeled(SUCCESS, verb, name)).collect();
        let text = match (changed.is_empty(), args.remove) {
            (true, _) => format_labeled(BOLD, "unchanged:", "no file needed a change"),
            (false, true) => lines,
            (false, false) => lines + next_steps,
        };
        if ignored.is_empty() {
            return text;
        }
        let hint = format!("at the repository's root, run `git add -f {}`", ignored.join(" "));
        let warning = format!("git ignores {}", ignored.join(", "));
        text + &format_labeled(WARN, "ignored:", warning) + &format_hint(hint)
    });
}

/// Writes `text` to `file`, or deletes it for `None`. A symlink is followed and preserved, since
/// settings are often stored in a dotfiles repository.
fn write_or_remove_file(file: &Path, text: Option<String>) -> Result<Option<ChangedFile>> {
    let path = resolve_path(file);
    let empty_text = if file.extension() == Some("json".as_ref()) { "{}\n" } else { "" };
    let text = text.or_else(|| (path != file).then(|| empty_text.to_owned()));
    if read_file(&path)?.as_deref() == text.as_deref().map(str::as_bytes) {
        return Ok(None);
    }
    let Some(text) = text else {
        remove_file(&path)?;
        // This fails unless the parent directory is now empty.
        let _ = path.parent().map(std::fs::remove_dir);
        return Ok(Some(("removed", file.display().to_string())));
    };
    write_file(&path, text)?;
    Ok(Some(("wrote", file.display().to_string())))
}

fn render_default_config(repo: &Repo) -> String {
    let template = include_str!("config.toml");
    let read_file = |name: &str| read_text_file(repo, name).ok().flatten();
    let list_directory = |path: &str| {
        let entries = std::fs::read_dir(repo.root().join(path)).into_iter().flatten().flatten();
        let mut names: Vec<_> =
            entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.sort();
        names
    };
    detect_suite(&ProjectFiles::new(&read_file, &list_directory)).map_or(
        template.to_owned(),
        |suite| {
            template.replace(
                "# suite = \"make test\"",
                &format!("suite = {}", serde_json::json!(suite)),
            )
        },
    )
}

fn is_marker_line(line: &str) -> bool {
    line.trim().trim_start_matches(['\u{feff}', '/']) == MARKER_PATH
}

fn plan_installation(repo: &Repo, args: &InitArgs) -> Result<WritePlan> {
    let mut plan = agents::plan_installation(repo, args)?;
    match read_text_file(repo, CONFIG)?.map(|text| Config::parse_lenient(&text).1) {
        Some(Some(error)) => bail!(Error::from(Reason::BadConfig(error))),
        Some(None) => {}
        None => plan.push((CONFIG, Some(render_default_config(repo)))),
    }
    let ignore = read_text_file(repo, GITIGNORE)?.unwrap_or_default();
    if !args.local && !args.user && !ignore.lines().any(is_marker_line) {
        let newline = if ignore.contains("\r\n") { "\r\n" } else { "\n" };
        let separator = if ignore.is_empty() || ignore.ends_with('\n') { "" } else { newline };
        plan.push((GITIGNORE, Some(format!("{ignore}{separator}/{MARKER_PATH}{newline}"))));
    }
    if args.ci.is_some() {
        let new = workflow::render_workflow(args.install_from.as_deref(), args.pin.as_deref())?;
        let text = match read_text_file(repo, WORKFLOW_PATH)? {
            Some(old) if args.install_from.is_none() => old,
            Some(old) if !matches_template(&old) => bail!(SetupError::WorkflowEdited),
            _ => new,
        };
        for (name, template) in ACTION_FILES {
            if workflow::uses_install_action(&text) && read_text_file(repo, name)?.is_none() {
                plan.push((name, Some(template.to_owned())));
            }
        }
        plan.push((WORKFLOW_PATH, Some(text)));
    }
    Ok(plan)
}

/// Plans the removal of what `init` wrote. Files edited since then are preserved.
fn plan_removal(repo: &Repo, args: &InitArgs, is_full_removal: bool) -> Result<WritePlan> {
    let mut plan = agents::plan_removal(repo, args, is_full_removal)?;
    let is_unedited = |name, template: &str| {
        read_text_file(repo, name)
            .map(|text| text.is_some_and(|text| text.lines().eq(template.lines())))
    };
    let removes_ci = is_full_removal || args.ci.is_some();
    if removes_ci && read_text_file(repo, WORKFLOW_PATH)?.as_deref().is_some_and(matches_template) {
        plan.push((WORKFLOW_PATH, None));
        for (name, template) in ACTION_FILES {
            plan.extend(is_unedited(name, template)?.then_some((name, None)));
        }
    }
    if is_full_removal && is_unedited(CONFIG, &render_default_config(repo))? {
        plan.push((CONFIG, None));
    }
    let ignore = read_text_file(repo, GITIGNORE)?.unwrap_or_default();
    if is_full_removal && ignore.lines().any(is_marker_line) {
        let rest: String =
            ignore.split_inclusive('\n').filter(|line| !is_marker_line(line)).collect();
        plan.push((GITIGNORE, Some(rest).filter(|rest| !rest.is_empty())));
    }
    Ok(plan)
}

fn format_next_steps(repo: &Repo, args: &InitArgs, changed: &[ChangedFile]) -> String {
    let config = read_text_file(repo, CONFIG).ok().flatten().unwrap_or_default();
    let fallback = format!("none found; set `suite` in {CONFIG} to check fixes for regressions");
    let suite = Config::parse_lenient(&config).0.suite.unwrap_or(fallback);
    let mut text = format_labeled(BOLD, "suite:", suite);
    if args.ci.is_some() {
        let mut steps = "add the steps that install your test dependencies".to_owned();
        if args.install_from.is_none() {
            steps += "; set `source` and `pin` to select the reprogate build to install";
        } else if args.pin.is_none() {
            steps += "; set `pin` to a commit hash, or the workflow installs the latest commit";
        }
        text += &format_labeled(BOLD, "workflow:", steps);
    }
    text += &agents::format_next_steps(repo, args);
    let settings_files = Agent::ALL.map(|agent| agent.get_config().file);
    let mut shared = [&settings_files[..], &CONFIG_FILES, &CI_FILES].concat();
    shared.retain(|name| changed.iter().any(|(_, file)| file == name));
    let mut hint = "check the hooks with `reprogate doctor`".to_owned();
    if !shared.is_empty() {
        hint = format!("commit {} on your main branch, then {hint}", shared.join(", "));
    }
    text + &format_hint(hint)
}
