//! A temporary project fixture that shell command lines are analyzed against.

use std::fs;
use std::path::Path;

use reprogate_shell::{CommandAnalysis, WriteEffect, analyze_command};
use tempfile::TempDir;

pub struct ProjectFixture(TempDir);

impl ProjectFixture {
    pub fn new() -> ProjectFixture {
        let directory = TempDir::new().unwrap();
        for name in [
            "src/lib.rs",
            "src/main.rs",
            "src/.hidden.rs",
            "stats/core.py",
            "stats/latest.py",
            "stats/__pycache__/core.pyc",
            "tests/test_core.py",
            "a",
            "b",
        ] {
            let path = directory.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "old\n").unwrap();
        }
        ProjectFixture(directory)
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn analyze_command(&self, line: &str) -> CommandAnalysis {
        analyze_command(line, self.root())
    }

    /// Formats the writes of `line`: `>` is replace, `>>` append, `<-` copy, `?` unknown content.
    pub fn format_writes(&self, line: &str) -> String {
        let format_path =
            |path: &Path| path.strip_prefix(self.root()).unwrap_or(path).display().to_string();
        let format_content =
            |text: Option<String>| text.map_or("?".into(), |text| format!("{text:?}"));
        let writes = self.analyze_command(line).writes.into_iter().map(|write| {
            let path = format_path(&write.path);
            match write.effect {
                WriteEffect::Replace(content) => format!("{path} > {}", format_content(content)),
                WriteEffect::Append(content) => format!("{path} >> {}", format_content(content)),
                WriteEffect::CopyOf(source) => format!("{path} <- {}", format_path(&source)),
                WriteEffect::InPlace => format!("edit {path}"),
                WriteEffect::Remove => format!("remove {path}"),
                WriteEffect::Touch => format!("touch {path}"),
            }
        });
        writes.collect::<Vec<_>>().join(", ")
    }
}
