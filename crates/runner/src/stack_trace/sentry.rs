//! Parses a Sentry event, as an SDK sends it or as the API returns it.
//!
//! Only the exception's type, value and frames are read. Other fields may contain private data.

use serde_json::Value;

use super::{StackFrame, StackTrace, java};

/// Returns the event in `document`, which may be a webhook envelope, or `None` for other JSON.
pub(super) fn extract_event(mut document: Value) -> Option<Value> {
    let is_event = |value: &Value| {
        ["event_id", "eventID", "entries"].iter().any(|key| !value[key].is_null())
            || value["exception"].is_array()
            || value["exception"]["values"].is_array()
    };
    let pointers = ["/data/event", "/data/error", "/event", ""];
    let pointer =
        pointers.iter().find(|pointer| document.pointer(pointer).is_some_and(is_event))?;
    document.pointer_mut(pointer).map(Value::take)
}

pub(super) fn parse_trace(event: &Value) -> Option<StackTrace> {
    let mut entries = event["entries"].as_array().into_iter().flatten();
    let entry = entries.find(|entry| entry["type"] == "exception");
    let exceptions = entry.map_or(&event["exception"], |entry| &entry["data"]);
    let chain = exceptions["values"].as_array().or(exceptions.as_array())?;
    // `chain` starts with the root cause. As in printed traces, use it only for Java, .NET and PHP.
    let is_java = event["platform"] == "java";
    let from_root = is_java || event["platform"] == "csharp" || event["platform"] == "php";
    let mut members = chain.iter().rev();
    let exception = if from_root {
        chain.first()
    } else {
        members.find(|value| value["mechanism"]["is_exception_group"] != true).or(chain.last())
    }?;
    let frames = exception["stacktrace"]["frames"].as_array().into_iter().flatten();
    let frames = frames.rev().filter_map(|value| parse_frame(value, is_java)).collect();
    let message = exception["value"].as_str().unwrap_or("");
    match exception["type"].as_str() {
        // A Go error's type is never printed.
        Some(kind) if kind != "panic" && event["platform"] != "go" => {
            // The Python and Java SDKs send the module separately, and their runtimes print it.
            let module =
                exception["module"].as_str().filter(|_| is_java || event["platform"] == "python");
            let qualified =
                module.map_or_else(|| kind.to_owned(), |module| format!("{module}.{kind}"));
            Some(StackTrace::from_exception(&qualified, message, frames))
        }
        _ => (!message.is_empty()).then(|| StackTrace::from_panic(message, frames)),
    }
}

fn parse_frame(value: &Value, is_java: bool) -> Option<StackFrame> {
    let file = ["filename", "abs_path", "absPath"].iter().find_map(|key| value[key].as_str())?;
    let line = value["lineno"].as_u64().or(value["lineNo"].as_u64())?;
    let path = match value["module"].as_str() {
        Some(class) if is_java => java::build_source_path(class, file),
        _ => file.to_owned(),
    };
    Some(StackFrame::new(&path, line.try_into().ok()?, value["function"].as_str()))
}
