//! Detects the writes of programs that create, edit, copy, move or remove their file arguments.

use std::path::{Path, PathBuf};

use crate::WriteEffect;
use crate::editors::list_edited_files;
use crate::file_system_model::FileKind;
use crate::interpreter::Interpreter;
use crate::limits::Result;
use crate::options::{OptionSpec, ParsedArgs, SORT_OPTIONS};
use crate::output::Stream;
use crate::scope::is_known;
use crate::syntax::WriteMode;

const COPY_OPTIONS: OptionSpec = OptionSpec::new("tS", &["target-directory", "suffix"]);
const INSTALL_OPTIONS: OptionSpec =
    OptionSpec::new("tSmog", &["target-directory", "suffix", "mode", "owner", "group"]);
const CURL_OPTIONS: OptionSpec =
    OptionSpec::new("AbcCdDeEFHKmoPQrtTuUwxXyYz", &["output", "data", "header"]);
const WGET_OPTIONS: OptionSpec = OptionSpec::new("aABDeiIlnoOPQRtTUwX", &["output-document"]);

impl Interpreter {
    pub fn eval_writer(&mut self, name: &str, arguments: &[&str], input: &Stream) -> Result<()> {
        let parse_flags = || OptionSpec::default().parse_gnu(arguments);
        match name {
            "tee" | "sponge" => {
                let options = parse_flags();
                let is_append = options.has_option(&["a", "append"]);
                let mode = if is_append { WriteMode::Append } else { WriteMode::Replace };
                self.record_writes(options.operands, input.to_effect(mode).as_ref())
            }
            "rm" | "unlink" => self.eval_remove(&parse_flags()),
            "mkdir" => self.eval_mkdir(&OptionSpec::new("m", &["mode"]).parse_gnu(arguments)),
            "cp" | "mv" | "ln" => self.eval_copy(name, &COPY_OPTIONS.parse_gnu(arguments)),
            "install" => match INSTALL_OPTIONS.parse_gnu(arguments) {
                options if options.has_option(&["d", "directory"]) => self.eval_mkdir(&options),
                options => self.eval_copy(name, &options),
            },
            "touch" => match OptionSpec::new("dtr", &["date", "reference"]).parse_gnu(arguments) {
                options if options.has_option(&["c", "no-create"]) => Ok(()),
                options => self.record_writes(options.operands, Some(&WriteEffect::Touch)),
            },
            "truncate" => {
                let options = OptionSpec::new("sr", &["size", "reference"]).parse_gnu(arguments);
                let is_emptied = options.get_last_value(&["s", "size"]) == Some("0");
                let effect = WriteEffect::Replace(is_emptied.then(String::new));
                self.record_writes(options.operands, Some(&effect))
            }
            _ if let Some(files) = list_edited_files(name, arguments, input) => {
                self.record_edits(&files)
            }
            _ => {
                let files = list_output_files(name, arguments);
                self.record_writes(files, Some(&WriteEffect::Replace(None)))
            }
        }
    }

    fn record_edits(&mut self, files: &[&str]) -> Result<()> {
        for file in files {
            if let Some(path) = self.resolve_path(file)?
                && self.files.get_file_kind(&path) == Some(FileKind::File)
            {
                self.record_write(path, Some(WriteEffect::InPlace))?;
            }
        }
        Ok(())
    }

    fn record_writes(&mut self, files: Vec<&str>, effect: Option<&WriteEffect>) -> Result<()> {
        for file in files.into_iter().filter(|file| *file != "-") {
            if let Some(path) = self.resolve_path(file)?
                && !self.files.is_directory(&path)
            {
                self.record_write(path, effect.cloned())?;
            }
        }
        Ok(())
    }

    fn eval_mkdir(&mut self, options: &ParsedArgs) -> Result<()> {
        for operand in &options.operands {
            if let Some(path) = self.resolve_path(operand)? {
                self.files.create_directory(&path);
            }
        }
        Ok(())
    }

    fn eval_remove(&mut self, options: &ParsedArgs) -> Result<()> {
        if options.has_option(&["i", "interactive"]) {
            return Ok(());
        }
        let is_recursive = options.has_option(&["r", "R", "recursive"]);
        for operand in &options.operands {
            let Some(path) = self.resolve_path(operand)? else { continue };
            // `rm` rejects `.` and `..`.
            let is_rejected = ends_with_dot_component(operand)
                || self.files.is_directory(&path) && !is_recursive && !path.is_symlink();
            if !is_rejected && self.files.get_file_kind(&path).is_some() {
                self.record_write(path, Some(WriteEffect::Remove))?;
            }
        }
        Ok(())
    }

    /// Evaluates `cp`, `mv`, `ln` or `install`, which resolve destination paths the same way.
    fn eval_copy(&mut self, name: &str, options: &ParsedArgs) -> Result<()> {
        let target_directory = options.get_last_value(&["t", "target-directory"]);
        let (sources, destination) = match (target_directory, &options.operands[..]) {
            (Some(directory), sources) => (sources, directory),
            (None, sources @ [_]) if name == "ln" => (sources, "."),
            (None, [sources @ .., last]) => (sources, *last),
            (None, []) => return Ok(()),
        };
        let destination_path = self.resolve_path(destination)?;
        let is_directory = destination_path.as_ref().is_some_and(|path| {
            let replaces_link =
                name == "ln" && options.has_option(&["n", "h"]) && path.is_symlink();
            self.files.is_directory(path) && !replaces_link
        });
        let implies_directory = is_directory || destination.ends_with('/') || sources.len() > 1;
        let is_into_directory = target_directory.is_some()
            || implies_directory && !options.has_option(&["T", "no-target-directory"]);
        let overwrites = match name {
            "ln" => options.has_option(&["f", "force"]),
            _ => !options.has_option(&["n"]),
        };
        let may_skip_existing =
            !overwrites || options.has_option(&["i", "interactive", "u", "update", "no-clobber"]);
        let accepts_directories =
            name != "cp" || options.has_option(&["r", "R", "a", "recursive", "archive"]);
        let is_link = name == "ln" || name == "cp" && options.has_option(&["s", "symbolic-link"]);
        // An unknown argument may be an option that turns the last operand into a source.
        let is_ambiguous = options.has_option(&["parents"]) || sources.len() > 1 && !is_directory;

        for source in sources {
            let source_path = self.resolve_path(source)?;
            let kind = source_path.as_ref().and_then(|path| self.files.get_file_kind(path));
            let is_source_directory = kind == Some(FileKind::Directory);
            let target = match &destination_path {
                _ if is_ambiguous => None,
                // A directory can be copied to a new name that ends in a slash.
                Some(path) if is_into_directory && (is_directory || !is_source_directory) => {
                    resolve_destination(path, source)
                }
                other => other.clone(),
            };
            let is_skipped = may_skip_existing
                && target.as_ref().is_none_or(|path| self.files.get_file_kind(path).is_some());
            if is_skipped || target == source_path || is_source_directory && !accepts_directories {
                continue;
            }
            if let Some(target) = target {
                let copied = source_path.clone().filter(|_| !is_link);
                let effect = copied.map_or(WriteEffect::Replace(None), WriteEffect::CopyOf);
                self.record_write(target, Some(effect))?;
            }
            if let Some(source_path) = source_path.filter(|_| name == "mv" && kind.is_some()) {
                self.record_write(source_path, Some(WriteEffect::Remove))?;
            }
        }
        Ok(())
    }
}

/// Returns the files that the output option of the program `name` overwrites.
fn list_output_files<'a>(name: &str, arguments: &[&'a str]) -> Vec<&'a str> {
    let file = match name {
        "dd" => arguments.iter().rev().find_map(|argument| argument.strip_prefix("of=")),
        "sort" => SORT_OPTIONS.parse_gnu(arguments).get_last_value(&["o", "output"]),
        "wget" => WGET_OPTIONS.parse_gnu(arguments).get_last_value(&["O", "output-document"]),
        "curl" => match CURL_OPTIONS.parse_gnu(arguments) {
            options if options.has_option(&["output-dir"]) => None,
            options => return options.get_values(&["o", "output"]).collect(),
        },
        _ => None,
    };
    file.into_iter().collect()
}

/// Returns the destination path of `source` when it is copied into `directory`.
fn resolve_destination(directory: &Path, source: &str) -> Option<PathBuf> {
    if ends_with_dot_component(source) {
        return Some(directory.into());
    }
    let name = Path::new(source).file_name()?.to_str()?;
    is_known(name).then(|| directory.join(name))
}

fn ends_with_dot_component(path: &str) -> bool {
    matches!(path.trim_end_matches('/').rsplit('/').next(), Some("." | ".."))
}
