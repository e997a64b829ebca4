//! The mutation checks with each language's own toolchain.

use serde_json::json;

use crate::test_repo::TestRepo;

/// Verifies a fix that replaces each `§` in the file `source`, with `command` as the repro.
///
/// The repro calls only `twice`. Asserts that exactly the functions in `expected` are uncovered.
fn assert_uncovered(source: (&str, &str), test: (&str, &str), command: &str, expected: &[&str]) {
    let (path, template) = source;
    let repo = TestRepo::init_on_bug_branch(&[(path, &template.replace('§', "+"))]);
    repo.write_file(path, &template.replace('§', "*"));
    repo.write_file(test.0, test.1);
    repo.write_file("tests/check.sh", command);
    let report = repo
        .run_command("reprogate verify --json -- sh tests/check.sh")
        .assert_success()
        .parse_json();
    let expected: Vec<_> =
        expected.iter().map(|name| json!({"file": path, "name": name})).collect();
    assert_eq!(
        (&report["review"], &report["not_reached"]),
        (&json!([]), &json!(expected)),
        "{report}"
    );
}

#[test]
#[ignore = "needs python3"]
fn python_reports_uncovered_functions() {
    assert_uncovered(
        ("a.py", "def twice(n):\n    'Doc.'\n    return n § 2\ndef unused(n): return n § 3\n"),
        ("tests/check.py", "import a\nassert a.twice(3) == 6\n"),
        "PYTHONPATH=. python3 -B tests/check.py",
        &["unused"],
    );
}

#[test]
#[ignore = "needs node"]
fn javascript_reports_uncovered_functions() {
    assert_uncovered(
        (
            "a.js",
            "exports.twice = (n) => n § 2;\nfunction unused(n) { 'use strict'; return n § 3; }\n",
        ),
        ("tests/check.js", "process.exit(require('../a').twice(3) === 6 ? 0 : 1);\n"),
        "node tests/check.js",
        &["unused"],
    );
}

#[test]
#[ignore = "needs go"]
fn go_reports_uncovered_functions() {
    assert_uncovered(
        (
            "a.go",
            "package a\nfunc twice(n int) int { return n § 2 }\nfunc unused(n int) int { return n § 3 }\n",
        ),
        (
            "a_test.go",
            "package a\nimport \"testing\"\nfunc TestA(t *testing.T) { if twice(3) != 6 { t.Fail() } }\n",
        ),
        "go test -v a.go a_test.go",
        &["unused"],
    );
}

#[test]
#[ignore = "needs a JDK"]
fn java_reports_uncovered_functions() {
    assert_uncovered(
        (
            "A.java",
            "class A {\n  A(int n) { super(); n = n § 3; }\n  static int twice(int n) { return n § 2; }\n}\n",
        ),
        (
            "tests/Check.java",
            "class Check { public static void main(String[] a) { System.exit(A.twice(3) == 6 ? 0 : 1); } }\n",
        ),
        "export LC_ALL=C.UTF-8; javac -d ~/out A.java tests/Check.java && java -cp ~/out Check",
        &["A"],
    );
}

#[test]
#[ignore = "needs ruby"]
fn ruby_reports_uncovered_functions() {
    assert_uncovered(
        (
            "a.rb",
            "def twice(n)\n  n § 2\nrescue TypeError\n  0\nend\ndef unused(n) = n § 3\ndef empty(n = 1 § 2)\nend\n",
        ),
        ("tests/check.rb", "require './a'\nexit(twice(3) == 6)\n"),
        "ruby tests/check.rb",
        &["unused", "empty"],
    );
}

#[test]
#[ignore = "needs php"]
fn php_reports_uncovered_functions() {
    assert_uncovered(
        (
            "a.php",
            "<?php\nnamespace A;\nfunction twice($n) { return $n § 2; }\nclass B { function unused($n) { return $n § 3; } }\n",
        ),
        ("tests/check.php", "<?php\nrequire 'a.php';\nexit(A\\twice(3) === 6 ? 0 : 1);\n"),
        "php tests/check.php",
        &["unused"],
    );
}

#[test]
#[ignore = "needs cc and c++"]
fn c_and_cpp_report_uncovered_functions() {
    let test = "int twice(int n);\nint main(void) { return twice(3) != 6; }\n";
    let functions =
        "int twice(int n) { int m = n § 2; return m; }\nint unused(int n) { return n § 3; }\n";
    for (compiler, extension, source) in [
        ("cc -Wdeclaration-after-statement", "c", functions.to_owned()),
        (
            "c++",
            "cpp",
            format!("namespace a {{\n{functions}}}\nint twice(int n) {{ return a::twice(n); }}\n"),
        ),
    ] {
        let (source_path, test_path) =
            (format!("a.{extension}"), format!("tests/check.{extension}"));
        let command =
            format!("{compiler} -Wall -Wextra -Werror -o ~/out {source_path} {test_path} && ~/out");
        assert_uncovered((&source_path, &source), (&test_path, test), &command, &["unused"]);
    }
}

#[test]
#[ignore = "needs kotlinc"]
fn large_toolchain_kotlin_reports_uncovered_functions() {
    assert_uncovered(
        (
            "A.kt",
            "fun twice(n: Int) = n § 2\nfun unused(n: Int): Int {\n    return n § 3\n}\nfun other(n: Int) = n § 4\n",
        ),
        ("tests/Check.kt", "fun main() {\n    System.exit(if (twice(3) == 6) 0 else 1)\n}\n"),
        "export LC_ALL=C.UTF-8; kotlinc -d ~/out A.kt tests/Check.kt && kotlin -cp ~/out CheckKt",
        &["unused", "other"],
    );
}

#[test]
#[ignore = "needs the .NET SDK"]
fn large_toolchain_csharp_reports_uncovered_functions() {
    let project = "<Project Sdk='Microsoft.NET.Sdk'><PropertyGroup><OutputType>Exe</OutputType>\
        <UseAppHost>false</UseAppHost><UseSharedCompilation>false</UseSharedCompilation>\
        <TargetFramework>net$(dotnet --version | cut -d . -f 1).0</TargetFramework></PropertyGroup></Project>";
    assert_uncovered(
        (
            "A.cs",
            "class A {\n  static int m;\n  public static int Twice(int n) => n § 2;\n  int Size => m § 3;\n  \
             void Grow() => m = m § 4;\n  int Unused(int n) { return n § 5; }\n}\n",
        ),
        ("tests/Check.cs", "return A.Twice(3) == 6 ? 0 : 1;\n"),
        &format!(
            "mkdir -p ~/out && cp A.cs tests/Check.cs ~/out && cd ~/out && echo \"{project}\" > a.csproj && \
             dotnet build --disable-build-servers -o bin >/dev/null && dotnet bin/a.dll"
        ),
        &["Size", "Grow", "Unused"],
    );
}
