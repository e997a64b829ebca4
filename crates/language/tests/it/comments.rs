use reprogate_language::Insertions;
use reprogate_language::tokens::tokenize_lines;

#[test]
fn tokenize_lines_omits_only_comments() {
    for (path, text, expected) in [
        ("a.py", "a = (1 # é\n  * 6\n  // 2)\n", "a = (1 * 6 // 2)"),
        ("a.py", "'''\n# b\n'''\n", "''' # b '''"),
        ("a.js", "/**\n * b\n */\na = '// c' // d\n", "a = '// c'"),
        ("a.rs", "/// b\n#[a] /* c */ fn a() {}\n", "#[a] fn a() {}"),
        ("a.go", "package a // b\n", "package a"),
        ("A.java", "/** b */ class A {} // c\n", "class A {}"),
        ("A.kt", "/** b */ class A // c\n", "class A"),
        ("a.rb", "=begin\nb\n=end\na # c\n", "a"),
        ("a.php", "<?php # b\na(); // c\n", "<?php a();"),
        ("A.cs", "/// b\nclass A {} // c\n", "class A {}"),
        ("a.c", "# include <a.h>\n/* b */\n", "# include <a.h>"),
        ("a.sh", "#!/bin/sh\n# b\na\n", "#!/bin/sh a"),
        ("a.yml", "# b\na: 1\n", "a: 1"),
        ("a.txt", "# a\n// b\n", "# a // b"),
    ] {
        let lines = tokenize_lines(path, text);
        assert_eq!(lines.len(), text.lines().count());
        let code: String = lines.iter().flat_map(|line| line.tokens.iter().copied()).collect();
        assert_eq!(code.replace(' ', ""), expected.replace(' ', ""), "{path}");
    }
}

#[test]
fn tokenize_lines_keeps_each_literal_and_operator_whole() {
    for (path, text, expected, comment) in [
        (
            "a.rs",
            "fn é<'a>(b: &'a u8) { c::d('x', 1.5) } // e",
            "fn|é|<|'|a|>|(|b|:|&|'|a|u8|)|{|c|::|d|(|'x'|,|1.5|)|}",
            "// e",
        ),
        ("a.py", "\u{feff}a = f'b # c' // 2  # d\r\n", "a|=|f|'b # c'|/|/|2", "# d"),
        ("a.vue", "a !== \"b c\"", "a|!==|\"b c\"", ""),
    ] {
        let line = &tokenize_lines(path, text)[0];
        assert_eq!((&*line.tokens.join("|"), line.comment), (expected, comment));
    }
}

#[test]
fn comments_are_not_inserted_inside_literals() {
    for (path, text, expected) in [
        ("a.py", "a\nb\nc\n", Some("a\n# B\nb\nc\n")),
        ("a.sh", "cat <<E\nb\nE", None),
        ("a.lua", "a = [[\nb\n]]", Some("a = [[\nb\n]]\n-- B\n")),
        ("a.py", "a = '''\nb\n'''\n", None),
        ("a.jsx", "a = <p>\nb\n</p>\n", None),
        ("a.rb", "a = <<E\nb\nE\n", None),
        ("a.php", "<p>\nb\n<?php a();\n", None),
        ("a.php", "<?php a(); ?>\nb\n", None),
        ("a.c", "#define A \\\n  1\n", None),
        ("a.html", "a\nb\n", None),
    ] {
        let actual = Insertions::from_comments(path, text, [(1, "B")]).apply(text);
        assert_eq!(actual, expected.unwrap_or(text));
    }
}
