//! Lists the files that a program edits in place.

use crate::options::{OptionSpec, ParsedArgs, SED_OPTIONS};
use crate::output::Stream;

const PERL_OPTIONS: OptionSpec = OptionSpec::new("eEI", &[]).with_optional("iMmFxCdDV");
const RUBY_OPTIONS: OptionSpec = OptionSpec::new("eIrCE", &[]).with_optional("iFxWK");
const AWK_OPTIONS: OptionSpec = OptionSpec::new("ifvFe", &["include", "file", "assign", "source"]);

pub(crate) fn list_edited_files<'a>(
    name: &str,
    arguments: &[&'a str],
    input: &Stream,
) -> Option<Vec<&'a str>> {
    match name {
        // BSD sed takes the argument after `-i` as a suffix. GNU-style parsing treats that suffix
        // as the script and the script as a file, which does not exist and is therefore skipped.
        "sed" | "gsed" => {
            let options = SED_OPTIONS.parse_gnu(arguments);
            let is_in_place = options.has_option(&["i", "I", "in-place"]);
            is_in_place.then(|| get_file_operands(options, &["e", "f", "expression", "file"]))
        }
        "perl" | "ruby" => {
            let spec = if name == "perl" { PERL_OPTIONS } else { RUBY_OPTIONS };
            let options = spec.parse_posix(arguments);
            let is_check_or_chdir =
                options.has_option(&["c"]) || name == "ruby" && options.has_option(&["C"]);
            let is_in_place =
                options.has_option(&["i"]) && options.has_option(&["p", "n"]) && !is_check_or_chdir;
            is_in_place.then(|| get_file_operands(options, &["e", "E"]))
        }
        "awk" | "gawk" => {
            let options = AWK_OPTIONS.parse_posix(arguments);
            let is_in_place = options.get_values(&["i", "include"]).any(|name| name == "inplace");
            is_in_place.then(|| get_file_operands(options, &["e", "f", "file", "source"]))
        }
        "ed" | "ex" => {
            let options = OptionSpec::new("cpuS", &["cmd"]).parse_gnu(arguments);
            let plus_commands = options.operands.iter().filter_map(|arg| arg.strip_prefix('+'));
            let scripts = plus_commands.chain(options.get_values(&["c"])).chain(input.as_text());
            let mut commands = scripts.flat_map(|script| script.split(['\n', '|'])).map(str::trim);
            let has_write_command = commands.any(|name| matches!(name, "w" | "wq" | "x" | "wq!"));
            let file = options.operands.iter().find(|operand| !operand.starts_with(['+', '-']))?;
            has_write_command.then(|| vec![*file])
        }
        _ => None,
    }
}

/// Returns the file operands, skipping the script operand unless one of `script_options` is set.
fn get_file_operands<'a>(options: ParsedArgs<'a>, script_options: &[&str]) -> Vec<&'a str> {
    let script_count = usize::from(!options.has_option(script_options));
    options.operands.into_iter().skip(script_count).collect()
}
