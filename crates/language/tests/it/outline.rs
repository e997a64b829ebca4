use reprogate_language::{
    find_changed_tests, find_language, list_defined_names, parse_test_outline, remove_symbol_uses,
};

#[test]
fn parse_test_outline_returns_names_and_lines() {
    for (path, text, expected) in [
        (
            "a.py",
            "class TestA:\n  @mark\n  def test_a(self):\n    b = '''\nc\n'''\n    d()\n",
            "TestA::test_a 1..7",
        ),
        ("a.py", "a = '''\ndef test_a(): pass\n'''\n", ""),
        ("a.ts", "describe('a', () => {\n  it('b', () => {\n`\nc`\n  });\n});\n", "a::b 1..5"),
        (
            "a.rs",
            "fn a() {}\n#[tokio::test]\n// b\n#[ignore]\nasync fn c() {}\n#[cfg(test)]\nfn d() {}\n",
            "c 1..5",
        ),
        ("a.go", "package a\nfunc TestA(t *T) {\n}\nfunc (s S) TestB() {}\n", "TestA 1..3"),
        ("A.java", "class A {\n  @Test\n  void a() {}\n  void b() {}\n}\n", "A::a 1..3"),
        ("A.kt", "class A {\n  @Test\n  fun `a b`() {}\n}\n", "A::a b 1..3"),
        ("a.rb", "def test_a\nend\nit 'b' do\nend\n", "test_a 0..2, b 2..4"),
        (
            "a.php",
            "<?php class A {\n#[Test]\nfunction a() {}\nfunction testB() {}\n}\n",
            "A::a 1..3, A::testB 3..4",
        ),
        ("A.cs", "class A {\n[Fact]\nvoid B() {}\n}\n", "A::B 1..3"),
        (
            "a.js",
            "test.each([1])('a', f);\nDeno.test('b', f);\nit.only('c', f);\nitem('d');\n",
            "a 0..1, b 1..2",
        ),
        ("a.cc", "TEST(A, B) {\n}\n", "A.B 0..2"),
        ("a.unknown", "it('a', () => {});\n", ""),
    ] {
        let tests = parse_test_outline(path, text).tests;
        let tests: Vec<_> = tests
            .iter()
            .map(|test| {
                format!(
                    "{} {:?}",
                    [&test.groups[..], std::slice::from_ref(&test.name)].concat().join("::"),
                    test.lines
                )
            })
            .collect();
        assert_eq!(tests.join(", "), expected, "{text}");
    }
}

#[test]
fn parse_test_outline_returns_import_lines() {
    let outline =
        parse_test_outline("a.py", "import a\nb = '''\nimport c\n'''\nfrom d import (\n  e,\n)\n");
    let lines: Vec<_> = outline.imports.into_iter().map(|import| import.lines).collect();
    assert_eq!(lines, [0..1, 4..7]);
}

#[test]
fn list_defined_names_omits_locals_and_imports() {
    for (path, text, expected) in [
        ("a.py", "import z\nA = f(z=1)\nclass B:\n  def c(z):\n    z = 1\n", "A B c"),
        ("a.js", "const z = require('z'), a = 1;\nexport function b(y) { let y }", "a b z"),
        ("a.rs", "use z::Z; enum A { B } struct C { d: z::Z } fn e() { let z; }", "A B C d e"),
        ("a.go", "package z\ntype A struct{ B z }\nfunc (z A) C() { z := 1 }\n", "A B C"),
        ("A.java", "class A { int b; void c(int z) {} }", "A b c"),
        ("a.rb", "module A\n  B = 1\n  def c(z)\n    z = 1\n  end\nend\n", "A B c"),
    ] {
        assert_eq!(Vec::from_iter(list_defined_names(path, text)).join(" "), expected, "{path}");
    }
}

#[test]
fn has_test_name_applies_root_patterns_only_in_root() {
    for (path, expected) in
        [("test.js", true), ("src/test.js", false), ("a/test_b.py", true), ("latest.py", false)]
    {
        assert_eq!(find_language(path).unwrap().has_test_name(path), expected, "{path}");
    }
}

#[test]
fn find_changed_tests_returns_only_added_or_modified_tests() {
    let old = "import a\n\nclass TestA:\n    def test_old(self):\n        pass\n";
    let added = "    @fixture\n    def test_data(self):\n        pass\n    @mark(\n        1,\n    )\n    def test_new(self):\n        pass\n";
    let new = old.replace("import a", "import a, b") + added;
    for text in [new.clone(), new.replace('\n', "\r\n")] {
        let names: Vec<_> =
            find_changed_tests("t.py", old, &text).tests.into_iter().map(|it| it.name).collect();
        assert_eq!(names, ["test_new"]);
    }
    assert!(
        !find_changed_tests("t.py", old, &old.replace("import a", "import b")).has_other_changes
    );
    assert!(find_changed_tests("t.py", old, &format!("CASES = [1]\n{old}")).has_other_changes);
}

#[test]
fn remove_symbol_uses_removes_tests_and_imports() {
    let (names, kept) = (["total".to_owned()].into(), "def test_mean():\n    mean()\n");
    for (import, expected_import) in [
        ("from s import mean, total\n", "from s import mean\n"),
        ("from s import (\n    total,\n    mean,\n)\n", "from s import (mean)\n"),
        ("from s import total\n", ""),
    ] {
        let text = format!("{import}def test_total():\n    total()\n{kept}");
        assert_eq!(remove_symbol_uses("t.py", &text, &names), format!("{expected_import}{kept}"));
    }
}
