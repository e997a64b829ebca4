use reprogate_language::{Insertions, MAX_SOURCE_BYTES, find_changed_functions};

/// Replaces `§` in `text` with two values. Returns the changed functions and `has_other_changes`.
fn diff_template(path: &str, text: &str) -> Option<(String, bool)> {
    let changed = find_changed_functions(path, &text.replace('§', "1"), &text.replace('§', "2"))?;
    let names: Vec<_> = changed.functions.into_iter().map(|function| function.name).collect();
    Some((names.join(" "), changed.has_other_changes))
}

#[test]
fn change_is_attributed_to_innermost_named_function() {
    for (path, text, names, has_other_changes) in [
        (
            "a.py",
            "def a():\n    return 0\n\nasync def b(x: int\n) -> int:\n    return §\n",
            "b",
            false,
        ),
        ("a.py", "def a():\n    def b(): return §\n    return b\n", "b", false),
        ("a.py", "def a():\n    '''Doc §.'''\n    return 0  # §\n", "", false),
        ("a.py", "import m§\ndef a():\n    return '''\nx''' * §\n", "a", false),
        ("a.py", "def a():\n    return 0\nX = §\n", "", true),
        ("a.py", "@cache(§)\ndef a():\n    return 0\n", "", true),
        ("a.js", "function a(s) { return /[}'/]/.test(`${`{`}`) + §; }", "a", false),
        ("a.js", "const a = (x) => x + §\nconst b = async y => { return § }\n", "a b", false),
        ("a.js", "exports.a = function () { if (x) { [].map(() => §); } };", "a", false),
        ("a.js", "const m = require('m§');\nmodule.exports = { a§ };\nexport { b§ };", "", false),
        ("a.js", "module.exports = { retries: § };", "", true),
        ("a.jsx", "function A() { return <p>it's §</p>; }", "A", false),
        ("a.ts", "class A {\n  get<T>(x: T): { y: T } { return <T>§; }\n}", "get", false),
        (
            "a.rs",
            "impl A {\n  pub fn a<'a>(x: &'a str) -> char { §; '}' }\n  fn b();\n}",
            "a",
            false,
        ),
        ("a.go", "package p\nfunc (r R) A() interface{} { return `}` + § }\n", "A", false),
        ("A.java", "import a.B§;\nclass A { A() { f(§); } int b() { return §; } }", "A b", false),
        ("A.java", "class A { @Size(§) int b() { return 0; } }", "", true),
        ("A.kt", "import a.B§\nfun a() = §\nfun b() {\n  f(\"§\")\n}\n", "a b", false),
        (
            "a.rb",
            "require 'a§'\nclass A\n  def self.a = §\n  def b\n    <<~E\n      §\n    E\n  end\nend\n",
            "a b",
            false,
        ),
        ("a.php", "<?php\nuse A§;\nclass A { function a() { return §; } }\n", "a", false),
        ("A.cs", "using A§;\nclass A { int P => §; void B() { F(§); } }", "P B", false),
        ("a.c", "#include <a§.h>\nchar *a(int new) { return f(§); }\n", "a", false),
        ("a.c", "#define A §\nint a(void) { return A; }\n", "", true),
        ("a.cpp", "template <class T> T &A::b() { return c[§]; }\n", "A::b", false),
    ] {
        for text in [text.to_owned(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
            let expected = Some((names.to_owned(), has_other_changes));
            assert_eq!(diff_template(path, &text), expected, "{text}");
        }
    }
}

#[test]
fn python_indentation_change_modifies_function() {
    let old = "def a():\n    if x:\n        b()\n    c()\n";
    let changed = find_changed_functions("a.py", old, &old.replace("    c", "        c")).unwrap();
    assert_eq!(changed.functions.len(), 1);
}

#[test]
fn added_function_is_not_a_top_level_change() {
    for (path, added) in [("a.js", "export const a = () => 1;\n"), ("a.py", "def a(): pass\n")] {
        assert!(!find_changed_functions(path, "", added).unwrap().has_other_changes, "{added}");
        assert!(find_changed_functions(path, added, "").unwrap().has_other_changes, "{added}");
    }
}

#[test]
fn unknown_malformed_and_oversized_files_are_not_analyzed() {
    assert_eq!(diff_template("a.vue", "function a() { return §; }"), None);
    assert_eq!(diff_template("a.js", "function a( { return §;"), None);
    assert_eq!(diff_template("a.js", &format!("a(§);{}", " ".repeat(MAX_SOURCE_BYTES))), None);
}

#[test]
fn deep_nesting_does_not_overflow_stack() {
    let text = format!("function a() {{ {}§{} }}", "[".repeat(50_000), "]".repeat(50_000));
    assert_eq!(diff_template("a.js", &text), Some(("a".to_owned(), false)));
}

#[test]
fn crash_is_inserted_as_first_statement() {
    for (path, text, expected) in [
        ("a.py", "def a():\n\tif x: y\n", "def a():\n\t__import__(\"os\")._exit(70)\n\tif x: y\n"),
        (
            "a.py",
            "def a():\n  'Doc'\n  y\n",
            "def a():\n  'Doc'; __import__(\"os\")._exit(70)\n  y\n",
        ),
        ("a.rs", "fn a() { 1 }", "fn a() {if true { panic!() }; 1 }"),
        ("a.rs", "const fn a() { 1 }", "const fn a() { 1 }"),
        ("a.cpp", "constexpr int a() { return 1; }", "constexpr int a() { return 1; }"),
        ("a.rb", "def a = 1", "def a = (::Kernel.exit!(70); 1)"),
        (
            "A.java",
            "class A { A() { this(1); } }",
            "class A { A() { this(1);java.lang.Runtime.getRuntime().halt(70); } }",
        ),
        (
            "A.cs",
            "class A { void B() => C(); }",
            "class A { void B() /*=>*/{ global::System.Environment.Exit(70);  C(); } }",
        ),
    ] {
        let mut insertions = Insertions::default();
        insertions.insert_crash(&find_changed_functions(path, "", text).unwrap().functions[0]);
        assert_eq!(insertions.apply(text), expected);
    }
}
