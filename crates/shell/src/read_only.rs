//! Identifies read-only commands. Any command that is not listed here may write any file.

use crate::options::{OptionSpec, ParsedArgs, SED_OPTIONS, SORT_OPTIONS};
use crate::scope::{UNKNOWN, is_known};

pub(crate) fn is_read_only_program(name: &str, arguments: &[&str]) -> bool {
    let lacks_options = |options: &[&str]| has_no_option(arguments, options);
    let lacks_flags = |spec: OptionSpec, names| !spec.parse_gnu(arguments).has_option(names);
    match name {
        ":" | "[" | "basename" | "break" | "cat" | "cd" | "cksum" | "cmp" | "column" | "comm"
        | "continue" | "cut" | "date" | "df" | "diff" | "dirname" | "du" | "echo" | "egrep"
        | "exit" | "false" | "fgrep" | "fold" | "grep" | "head" | "hexdump" | "id" | "jq"
        | "ls" | "md5sum" | "nl" | "nproc" | "od" | "paste" | "popd" | "printenv" | "printf"
        | "ps" | "pushd" | "pwd" | "read" | "readlink" | "realpath" | "rev" | "seq" | "set"
        | "sha1sum" | "sha256sum" | "shasum" | "stat" | "strings" | "tac" | "tail" | "test"
        | "tr" | "true" | "type" | "uname" | "wc" | "which" | "whoami" => true,
        "export" => arguments.is_empty(),
        "rg" => lacks_options(&["--pre", "--hostname-bin"]),
        "find" => lacks_options(&["-delete", "-exec", "-ok", "-fprint", "-fls"]),
        "sort" => lacks_options(&["--o", "--compress"]) && lacks_flags(SORT_OPTIONS, &["o"]),
        "tree" => lacks_options(&[]) && lacks_flags(OptionSpec::new("LPI", &[]), &["o", "R"]),
        "file" => lacks_options(&[]) && lacks_flags(OptionSpec::default(), &["C", "compile"]),
        // `uniq` writes to its second operand.
        "uniq" => {
            arguments.iter().all(|argument| is_known(argument))
                && OptionSpec::new("fsw", &[]).parse_gnu(arguments).operands.len() < 2
        }
        "sed" => lacks_options(&[]) && is_read_only_sed(arguments),
        "awk" => lacks_options(&[]) && is_read_only_awk(arguments),
        _ => false,
    }
}

/// Returns true if a git command is read-only. The operands of `options` start at the subcommand.
pub(crate) fn is_read_only_git(options: &ParsedArgs) -> bool {
    let [subcommand, arguments @ ..] = &options.operands[..] else { return false };
    let has_only = |allowed: &[&str]| arguments.iter().all(|argument| allowed.contains(argument));
    options.iter_names().all(|name| matches!(name, "C" | "P" | "no-pager" | "no-optional-locks"))
        && has_no_option(arguments, &["--output", "--ext-diff", "--op", "-O"])
        && match *subcommand {
            "blame" | "cat-file" | "check-ignore" | "describe" | "diff" | "diff-tree"
            | "for-each-ref" | "grep" | "log" | "ls-files" | "ls-tree" | "merge-base"
            | "rev-list" | "rev-parse" | "shortlog" | "show" | "show-ref" | "status" => true,
            "branch" => has_only(&["-a", "-r", "-v", "-vv", "--all", "--list", "--show-current"]),
            "remote" | "tag" => has_only(&["-v", "-l", "--list"]),
            "stash" | "worktree" => matches!(arguments, ["list" | "show", ..]),
            "config" => matches!(arguments, ["--get" | "--list" | "-l" | "get" | "list", ..]),
            _ => false,
        }
}

/// Returns true if setting the variable `name` cannot make a read-only program write files.
pub(crate) fn is_safe_variable(name: &str) -> bool {
    !["GIT_", "LD_", "DYLD_", "BASH_"].iter().any(|prefix| name.starts_with(prefix))
        && !["PATH", "ENV", "HOME"].iter().any(|suffix| name.ends_with(suffix))
}

/// Returns true if no argument starts with one of `options`, or could after expansion.
fn has_no_option(arguments: &[&str], options: &[&str]) -> bool {
    arguments.iter().all(|argument| {
        let may_be_option =
            argument.starts_with(UNKNOWN) || argument.starts_with('-') && !is_known(argument);
        !may_be_option && !options.iter().any(|option| argument.starts_with(option))
    })
}

fn is_read_only_sed(arguments: &[&str]) -> bool {
    let options = SED_OPTIONS.parse_gnu(arguments);
    let is_safe = |name| matches!(name, "n" | "e" | "E" | "r" | "quiet" | "expression");
    let mut scripts: Vec<_> = options.get_values(&["e", "expression"]).collect();
    if scripts.is_empty() {
        scripts.extend(options.operands.first());
    }
    options.iter_names().all(is_safe)
        && scripts.into_iter().all(|script| validate_read_only_sed_script(script).is_some())
}

/// Returns `Some` if `script` has only addresses, `p`, `d`, `q`, `=` and non-writing substitutions.
fn validate_read_only_sed_script(script: &str) -> Option<()> {
    let mut characters = Some(script).filter(|script| is_known(script))?.chars();
    while let Some(character) = characters.next() {
        let (delimiter, part_count) = match character {
            '/' => ('/', 1),
            's' => (characters.next().filter(|delimiter| "/|#,:@!".contains(*delimiter))?, 2),
            _ if character.is_ascii_digit() || "$,+~!{}; \npdqgI=".contains(character) => continue,
            _ => return None,
        };
        for part in 0..part_count {
            let mut in_class = false;
            loop {
                match characters.next()? {
                    '\\' => drop(characters.next()),
                    '[' if part == 0 => in_class = true,
                    ']' => in_class = false,
                    // sed implementations differ on whether a delimiter in `[…]` ends the pattern.
                    next if next == delimiter && in_class => return None,
                    next if next == delimiter => break,
                    _ => {}
                }
            }
        }
    }
    Some(())
}

fn is_read_only_awk(arguments: &[&str]) -> bool {
    let options = OptionSpec::new("Fv", &[]).parse_posix(arguments);
    options.iter_names().all(|name| matches!(name, "F" | "v"))
        && options.operands.first().is_some_and(|script| {
            is_known(script) && !script.contains(['>', '|', '@']) && !script.contains("system")
        })
}
