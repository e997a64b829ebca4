//! Parsing of reported errors and stack traces.

use reprogate_runner::stack_trace::{ParseTraceError, parse_trace};

pub struct TraceSample {
    pub text: &'static str,
    /// The expected error type or, if there is none, the expected message prefix.
    expected_error: &'static str,
    /// `path:line function`, innermost first.
    frames: &'static [&'static str],
}

pub const SAMPLES: &[TraceSample] = &[
    TraceSample {
        text: r#"Traceback (most recent call last):
  File "/srv/a.py", line 3, in load
    cache[key]
KeyError: 'x'

During handling of the above exception, another exception occurred:

Traceback (most recent call last):
  File "/srv/job.py", line 84, in run
    except ValueError: load()
  File "/srv/a.py", line 5, in load
    raise Missing(key)
    ^^^^^^^^^^^^^^^^^^
app.errors.Missing: x"#,
        expected_error: "errors.Missing",
        frames: &["/srv/a.py:5 load", "/srv/job.py:84 run"],
    },
    TraceSample {
        text: "TypeError [ERR_INVALID_ARG_TYPE]: The \"path\" argument must be of type string
    at mean (/srv/my app/stats.js:2:9)
    at Array.map (<anonymous>)
    at async file:///srv/job.mjs:7:1 {
  code: 'ERR_INVALID_ARG_TYPE'
}",
        expected_error: "TypeError",
        frames: &["/srv/my app/stats.js:2 mean", "/srv/job.mjs:7"],
    },
    TraceSample {
        text: "Error: no scores for user 17\n    at mean (/srv/stats.js:2:9)",
        expected_error: "no scores for user",
        frames: &["/srv/stats.js:2 mean"],
    },
    TraceSample {
        text: "thread 'main' (71) panicked at src/lib.rs:4:5:
index out of bounds: the len is 0 but the index is 3
stack backtrace:
   0: core::panicking::panic_fmt
             at /rustc/1a2b/library/core/src/panicking.rs:75:14
   1: stats::last
             at ./src/lib.rs:4:5
   2: job::main
             at ./src/main.rs:9:1",
        expected_error: "index out of bounds: the len is",
        frames: &["./src/lib.rs:4 stats::last", "./src/main.rs:9 job::main"],
    },
    TraceSample {
        text: "thread 'main' panicked at 'called `Result::unwrap()` on an `Err` value: Eof', src/a.rs:2:5",
        expected_error: "called `Result::unwrap()` on an `Err` value",
        frames: &["src/a.rs:2"],
    },
    TraceSample {
        text: "panic: runtime error: index out of range [3] with length 0 [recovered]

goroutine 1 [running]:
main.guard.func1()
\t/srv/guard.go:8 +0x1
panic({0x1, 0x2})
\t/go/src/runtime/panic.go:860 +0x13a
stats.(*List).Last(...)
\t/srv/stats/list.go:12

goroutine 2 [sleep]:
main.idle()
\t/srv/idle.go:1 +0x1",
        expected_error: "runtime error: index out of range",
        frames: &["/srv/stats/list.go:12 stats.(*List).Last"],
    },
    TraceSample {
        text: "Exception in thread \"main\" java.lang.RuntimeException: job failed
\tat com.x.Job.run(Job.java:20)
\tSuppressed: java.io.IOException: close
\t\tat com.x.Pool.close(Pool.java:5)
Caused by: java.lang.ArithmeticException: / by zero
\tat java.base/java.lang.Math.floorDiv(Native Method)
\tat app//com.x.Stats$Mean.of(Stats.java:7) ~[app.jar:1]
\t... 1 more",
        expected_error: "ArithmeticException",
        frames: &["com/x/Stats.java:7 com.x.Stats$Mean.of", "com/x/Job.java:20 com.x.Job.run"],
    },
    TraceSample {
        text: r#"{"user": {"email": "private"}, "exception": {"values": [{"type": "KeyError"},
            {"type": "ZeroDivisionError", "value": "division by zero", "stacktrace": {"frames": [
                {"filename": "job.py", "lineno": 84},
                {"filename": "stats.py", "lineno": 2, "function": "mean", "vars": {"key": "private"}}]}}]}}"#,
        expected_error: "ZeroDivisionError",
        frames: &["stats.py:2 mean", "job.py:84"],
    },
    TraceSample {
        text: r#"{"platform": "java", "entries": [{"type": "request", "data": {"cookies": "private"}},
            {"type": "exception", "data": {"values": [{"type": "ArithmeticException", "stacktrace": {"frames": [
                {"module": "com.x.Stats", "filename": "Stats.java", "lineNo": 7, "function": "mean"}]}}]}}]}"#,
        expected_error: "ArithmeticException",
        frames: &["com/x/Stats.java:7 mean"],
    },
    TraceSample {
        text: r#"Traceback (most recent call last):
  File "/srv/a.py", line 3, in load
    cache[key]
KeyError: 'x'
Traceback (most recent call last):
  File "/srv/a.py", line 3, in load
    cache[key]
...
Alice"#,
        expected_error: "KeyError",
        frames: &["/srv/a.py:3 load"],
    },
    TraceSample {
        text: r#"  + Exception Group Traceback (most recent call last):
  |   File "/srv/job.py", line 9, in run
  | ExceptionGroup: two (2 sub-exceptions)
  +-+---------------- 1 ----------------
    | Traceback (most recent call last):
    |   File "/srv/a.py", line 3, in load
    | KeyError: 1
    +---------------- 2 ----------------
    | Traceback (most recent call last):
    |   File "/srv/b.py", line 4, in save
    | OSError: 2"#,
        expected_error: "KeyError",
        frames: &["/srv/a.py:3 load"],
    },
    TraceSample {
        text: r"panicked at src/a.rs:2:5:
explicit panic",
        expected_error: "explicit panic",
        frames: &["src/a.rs:2"],
    },
    TraceSample {
        text: r"caught runtime error: integer divide by zero
goroutine 1 [running]:
main.mean()
    /srv/a.go:9 +0x1",
        expected_error: "runtime error: integer",
        frames: &["/srv/a.go:9 main.mean"],
    },
    TraceSample {
        text: r"    at com.x.Old.run(Old.java:1)
java.lang.IllegalStateException: shut
    at com.x.Job.run(Job.java:20)",
        expected_error: "IllegalStateException",
        frames: &["com/x/Job.java:20 com.x.Job.run"],
    },
    TraceSample {
        text: r"/srv/a.rb:3:in 'Cart#total': no rate (Shop::Missing)
    from /srv/job.rb:9:in`run'",
        expected_error: "Shop::Missing",
        frames: &["/srv/a.rb:3 Cart#total", "/srv/job.rb:9 run"],
    },
    TraceSample {
        text: r"NoMethodError (undefined method):
app/a.rb:3:in `total'",
        expected_error: "NoMethodError",
        frames: &["app/a.rb:3 total"],
    },
    TraceSample {
        text: r"PHP Fatal error:  Uncaught Shop\Missing: no rate in /srv/a.php:3
Stack trace:
#0 /srv/job.php(9): total()
#1 {main}",
        expected_error: r"Shop\Missing",
        frames: &["/srv/a.php:3", "/srv/job.php:9"],
    },
    TraceSample {
        text: r"System.Exception: job
 ---> System.FormatException: bad
   at Shop.Cart.Total(Int32 n) in /src/Cart.cs:line 11
   --- End of inner exception stack trace ---
   at Shop.Job.Run() in /src/Job.cs:line 4",
        expected_error: "FormatException",
        frames: &["/src/Cart.cs:11 Shop.Cart.Total", "/src/Job.cs:4 Shop.Job.Run"],
    },
    TraceSample {
        text: r#"{"data": {"error": {"exception": {"values": [{"type": "KeyError"}]}}}}"#,
        expected_error: "KeyError",
        frames: &[],
    },
];

fn assert_trace_matches(sample: &TraceSample, text: &str) {
    let trace = parse_trace(text).expect(text);
    let frames = trace.frames.iter().map(|frame| {
        let function = frame.function.as_deref().unwrap_or("");
        format!("{}:{} {function}", frame.path, frame.line).trim_end().to_owned()
    });
    match &trace.kind {
        Some(kind) => assert_eq!(kind, sample.expected_error, "{text}"),
        None => assert!(trace.message.starts_with(sample.expected_error), "{text}"),
    }
    assert_eq!(frames.collect::<Vec<_>>(), sample.frames, "{text}");
    assert!(!format!("{trace:?}").contains("private"));
}

#[test]
fn every_format_is_parsed_with_any_line_ending() {
    for sample in SAMPLES {
        assert_trace_matches(sample, sample.text);
        assert_trace_matches(sample, &format!("\u{feff}{}\r\n", sample.text.replace('\n', "\r\n")));
    }
}

#[test]
fn log_lines_around_trace_are_ignored() {
    for sample in SAMPLES.iter().filter(|sample| !sample.text.starts_with('{')) {
        assert_trace_matches(
            sample,
            &format!("INFO started at 10:15:02\n{}\nINFO stopped\n", sample.text),
        );
        for prefix in ["2025-03-01T10:15:02.123Z app[web.1]: ", "worker-1  | "] {
            let lines: Vec<_> = sample.text.lines().map(|line| format!("{prefix}{line}")).collect();
            assert_trace_matches(sample, &lines.join("\n"));
        }
    }
}

#[test]
fn markdown_and_json_formatting_is_removed_from_trace() {
    for sample in SAMPLES.iter().filter(|sample| !sample.text.starts_with('{')) {
        let text = sample.text;
        assert_trace_matches(sample, &text.replace('\n', "\n\n"));
        assert_trace_matches(sample, &text.replace('"', "\u{201d}").replace('\'', "\u{2019}"));
        assert_trace_matches(sample, &format!("> ```\n> {}\n> ```", text.replace('\n', "\n> ")));
        assert_trace_matches(
            sample,
            &serde_json::json!({"error": text, "user": "private"}).to_string(),
        );
    }
}

#[test]
fn wrapped_or_reordered_trace_keeps_innermost_frame() {
    for text in [
        "KeyError: 1\n  File \"job.py\", line 9, in run\n  File \"a.py\", line 3, in load",
        "KeyError: 1\n  File \"a.js\", line 3, col 1, in load\n  File \"job.js\", line 9, col 1, in run",
        "<b>Fatal error</b>: Uncaught KeyError: no\nrate in <b>a.php</b> on line <b>3</b>",
        "Shop.KeyException: no rate at \nShop.Cart.Total() in a.cs:line 3 at \nShop.Job.Run()",
    ] {
        let trace = parse_trace(text).expect(text);
        assert!(trace.kind.is_some_and(|kind| kind.starts_with("Key")), "{text}");
        assert_eq!(trace.frames[0].line, 3, "{text}");
    }
}

#[test]
fn error_message_is_preserved() {
    assert_eq!(parse_trace(SAMPLES[0].text).map(|trace| trace.message), Ok("x".into()));
}

#[test]
fn generic_error_type_is_qualified_or_dropped() {
    let python = |error: &str| format!("  File \"a.py\", line 1, in f\n{error}: bad");
    let java = |error: &str| format!("{error}: bad\n\tat com.x.A.f(A.java:1)");
    let sentry = |kind: &str, module: &str| {
        let exception = serde_json::json!({"type": kind, "module": module, "value": "bad"});
        serde_json::json!({"platform": "python", "exception": [exception]}).to_string()
    };
    for (text, expected) in [
        (python("struct.error"), Some("struct.error")),
        (python("binascii.Error"), Some("binascii.Error")),
        (python("requests.exceptions.Timeout"), Some("exceptions.Timeout")),
        (python("json.decoder.JSONDecodeError"), Some("JSONDecodeError")),
        (python("OSError"), Some("OSError")),
        (python("Exception"), None),
        (python("Warning"), None),
        (python("AssertionError"), None),
        (python("__main__.Failure"), None),
        (java("java.lang.Exception"), Some("lang.Exception")),
        (java("java.lang.AssertionError"), None),
        ("System.Exception: bad\n   at A.F() in a.cs:line 3".into(), Some("System.Exception")),
        ("a.rb:1:in `f': bad (Timeout::Error)".into(), Some("Timeout::Error")),
        ("a.rb:1:in `f': bad (Failure)".into(), None),
        ("Fatal error: Uncaught Shop\\Exception: bad in a.php:3".into(), Some("Shop\\Exception")),
        ("Fatal error: Uncaught Exception: bad in a.php:3".into(), None),
        ("Error: bad\n    at f (a.js:1:1)".into(), None),
        (sentry("error", "struct"), Some("struct.error")),
        (sentry("error", "builtins"), None),
    ] {
        assert_eq!(parse_trace(&text).expect(&text).kind.as_deref(), expected, "{text}");
    }
}

#[test]
fn text_without_trace_fails_to_parse() {
    for text in [
        "",
        "the mean is wrong",
        "I panicked at the TypeError: look at cart.rb:3 or at a.php:4",
        "Error: it broke at 10:15:02",
        "[1]",
        r#"{"message": "hello"}"#,
    ] {
        assert_eq!(parse_trace(text), Err(ParseTraceError), "{text}");
    }
}
