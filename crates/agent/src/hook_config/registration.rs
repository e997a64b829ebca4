//! The required hook registrations, and detection of matching entries, including user-written ones.

use serde_json::Value;

use super::command::INSTALL_CHECK;
use crate::{Agent, Hook};

/// Handler keys that make a hook non-blocking or conditional.
const NON_BLOCKING_KEYS: [&str; 3] = ["async", "asyncRewake", "if"];

/// Specifies that `agent` must run `hook` on `event`, for each of `tools`.
pub(crate) struct HookRegistration {
    pub agent: Agent,
    pub event: &'static str,
    pub hook: Hook,
    pub tools: &'static [&'static str],
}

/// A handler that runs a reprogate hook, and its matcher group. In a flat schema they are equal.
#[derive(Clone, Copy)]
pub(crate) struct HookEntry<'a> {
    pub group: &'a Value,
    pub handler: &'a Value,
}

impl HookRegistration {
    pub const fn new(
        agent: Agent,
        event: &'static str,
        hook: Hook,
        tools: &'static [&'static str],
    ) -> Self {
        Self { agent, event, hook, tools }
    }

    /// Returns true if one of the commands in `handler` runs this hook.
    pub fn is_run_by(&self, handler: &Value) -> bool {
        parse_handler_hooks(handler, self.agent).contains(&Some(self.hook))
    }

    pub fn find_entries<'a>(&self, settings: &'a Value) -> impl Iterator<Item = HookEntry<'a>> {
        let entries = iter_array(&settings["hooks"][self.event]).flat_map(|group| {
            let handlers = iter_array(&group["hooks"]).chain([group]);
            handlers.map(move |handler| HookEntry { group, handler })
        });
        entries.filter(|entry| self.is_run_by(entry.handler))
    }

    /// Returns the required tools that no matcher in `entries` selects.
    pub fn list_unmatched_tools(&self, entries: &[HookEntry]) -> Vec<&'static str> {
        let matchers = entries.iter().map(|entry| entry.group["matcher"].as_str().unwrap_or(""));
        let is_matched = |tool| matchers.clone().any(|matcher| matches_tool(matcher, tool));
        self.tools.iter().copied().filter(|tool| !is_matched(tool)).collect()
    }
}

pub(crate) fn iter_array(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub(crate) fn list_non_blocking_keys(handler: &Value) -> Vec<&'static str> {
    let is_set = |key: &&str| !matches!(handler[key], Value::Null | Value::Bool(false));
    NON_BLOCKING_KEYS.into_iter().filter(is_set).collect()
}

/// Returns the command of `handler` as a shell command line, including any `args`.
///
/// The `INSTALL_CHECK` prefix is removed.
pub(crate) fn get_command_line(handler: &Value) -> Option<String> {
    let command = handler["command"].as_str().or(handler["bash"].as_str())?;
    let command = command.trim_start_matches(INSTALL_CHECK);
    let Some(args) = handler["args"].as_array() else { return Some(command.to_owned()) };
    let arguments = [command].into_iter().chain(args.iter().filter_map(Value::as_str));
    Some(arguments.map(quote_argument).collect::<Option<Vec<_>>>()?.join(" "))
}

/// Shell-quotes `argument`, except for `${CLAUDE_PROJECT_DIR}`, which the client expands itself.
fn quote_argument(argument: &str) -> Option<String> {
    match argument.strip_prefix("${CLAUDE_PROJECT_DIR}") {
        Some(rest) => Some(format!("\"$CLAUDE_PROJECT_DIR\"{}", shlex::try_quote(rest).ok()?)),
        None => Some(shlex::try_quote(argument).ok()?.into_owned()),
    }
}

/// Returns true if `handler` runs one reprogate hook for `agent` and no other command.
pub(crate) fn runs_only_reprogate_hook(handler: &Value, agent: Agent) -> bool {
    matches!(parse_handler_hooks(handler, agent)[..], [Some(_)])
}

/// Returns, for each command in `handler`, the hook that it runs for `agent`, if any.
fn parse_handler_hooks(handler: &Value, agent: Agent) -> Vec<Option<Hook>> {
    let line = get_command_line(handler).filter(|line| line.contains("reprogate"));
    let line = line.unwrap_or_default();
    // Replace the backslash in a Windows path, which `shlex` would parse as an escape.
    let tokens = shlex::split(&line.replace(';', " ; ").replace("\\reprogate", "/reprogate"));
    let parse_hook = |command: &[String]| {
        let is_prefix = |token: &&String| {
            token.contains('=') || ["env", "exec", "command", "then"].contains(&token.as_str())
        };
        let mut argv = command.iter().skip_while(is_prefix);
        let program = argv.next()?.rsplit('/').next()?;
        let hook = Hook::from_name(argv.next()?);
        let is_for_agent = Agent::from_args(argv) == Some(agent);
        hook.filter(|_| is_for_agent && matches!(program, "reprogate" | "reprogate.exe"))
    };
    let is_operator = |token: &String| ["&&", "||", ";", "|"].contains(&token.as_str());
    tokens.unwrap_or_default().split(is_operator).map(parse_hook).collect()
}

/// Returns true if `matcher` selects `tool`.
///
/// A matcher is a list of names or a regular expression. Only the commonly used regex syntax is
/// supported: alternation, one group, anchors and `.*`.
fn matches_tool(matcher: &str, tool: &str) -> bool {
    if matcher.is_empty() || matcher == "*" {
        return true;
    }
    if matcher.chars().all(|character| character.is_alphanumeric() || "_-|, ".contains(character)) {
        return matcher.split(['|', ',']).any(|name| name.trim() == tool);
    }
    let group =
        matcher.split_once('(').and_then(|(head, rest)| Some((head, rest.split_once(')')?)));
    let (prefix, (alternatives, suffix)) = group.unwrap_or(("", (matcher, "")));
    alternatives.trim_start_matches("?:").split('|').any(|alternative| {
        let patterns = format!("{prefix}{alternative}{suffix}");
        patterns.split('|').any(|pattern| matches_pattern(pattern, tool))
    })
}

fn matches_pattern(pattern: &str, tool: &str) -> bool {
    let anchored = format!("^{tool}$");
    let mut rest = anchored.as_str();
    let skip_past = |part| rest.split_once(part).map(|(_, after)| rest = after).is_some();
    pattern.split(".*").all(skip_past)
}
