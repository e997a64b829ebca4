//! Table-driven tests of the writes that are reported for each command line.

use crate::project::ProjectFixture;

#[track_caller]
fn assert_writes(table: &[(&str, &str)]) {
    let project = ProjectFixture::new();
    let mismatches = table.iter().filter_map(|(line, expected)| {
        let actual = project.format_writes(line);
        (actual != *expected)
            .then(|| format!("{line}\n  expected: {expected}\n  found:    {actual}\n"))
    });
    let mismatches: String = mismatches.collect();
    assert!(mismatches.is_empty(), "{mismatches}");
}

#[test]
fn redirections_report_target_and_content() {
    assert_writes(&[
        ("echo 'X = 1' > a", r#"a > "X = 1\n""#),
        ("echo -n x  y >>a", r#"a >> "x y""#),
        ("echo x >| a", r#"a > "x\n""#),
        ("echo x > a y", r#"a > "x y\n""#),
        (">a echo x", r#"a > "x\n""#),
        ("echo -e 'x\\n' > a", "a > ?"),
        ("echo $X > a", "a > ?"),
        ("printf '%s\\n' x y > a", r#"a > "x\ny\n""#),
        ("printf '%d' 1 > a", "a > ?"),
        ("> a", r#"a > """#),
        (": > a", r#"a > """#),
        ("make &> a", "a > ?"),
        ("make &>> a", "a >> ?"),
        ("make >& a", "a > ?"),
        ("echo x 2> a", "a > ?"),
        ("echo x > a > b", r#"a > ?, b > "x\n""#),
        ("echo x > a >&2", "a > ?"),
        ("make > a 2>&1", "a > ?"),
        ("{ echo x; echo y; } > a", "a > ?"),
        ("cat b > a", "a <- b"),
        ("cat a > a", "a > ?"),
        ("cat <<< 'x y' > a", r#"a > "x y\n""#),
        ("echo x | tee a b", r#"a > "x\n", b > "x\n""#),
        ("make | tee -a a > /dev/null", "a >> ?"),
        ("echo x > b | tee a", r#"b > "x\n", a > ?"#),
        ("x=$(make 2>a)", "a > ?"),
        ("make | tee >(grep x > a)", "a > ?"),
        ("echo é > 'my dir'/caf\\é\\ 1", r#"my dir/café 1 > "é\n""#),
        ("make > /dev/shm/a", "/dev/shm/a > ?"),
        ("make > /dev/null 2>&1 >&- 3>&2", ""),
        ("make > $OUT", ""),
        ("make > src/$(date).rs", ""),
    ]);
}

#[test]
fn heredocs_report_body_as_content() {
    assert_writes(&[
        ("cat > a <<'END'\n$x `y` \\\n\nEND", r#"a > "$x `y` \\\n\n""#),
        ("cat <<END >> a\n  indented\nEND\n", r#"a >> "  indented\n""#),
        ("cat <<END > a\n\n\nx\nEND", r#"a > "\n\nx\n""#),
        ("cat <<END > a\nEND", r#"a > """#),
        ("cat > a <<END\n\\$x \"y\"\nEND", r#"a > "$x \"y\"\n""#),
        ("cat > a <<END\n$x\nEND", "a > ?"),
        ("cat > a <<END\nx `date`\nEND", "a > ?"),
        ("x=1; cat > a <<END\nx $x ${x}\nEND", r#"a > "x 1 1\n""#),
        ("cat > a <<-END\n\tx\n\tEND", r#"a > "x\n""#),
        ("cat <<'END' | tee a\nx\nEND", r#"a > "x\n""#),
        ("tee a <<\"END\" >/dev/null\nx\nEND", r#"a > "x\n""#),
        ("cd src && cat > a <<END && rm lib.rs\nx\nEND", r#"src/a > "x\n", remove src/lib.rs"#),
        ("cat > a <<A\nx\nA\ncat > b <<B\ny\nB", r#"a > "x\n", b > "y\n""#),
        ("cat > a <<END\nENDING\n END\nrm b\nEND", r#"a > "ENDING\n END\nrm b\n""#),
        ("cat <<END 2>&1 | tee a\nx | y\nEND", r#"a > "x | y\n""#),
        ("bash <<'END'\nrm a\nEND", "remove a"),
        ("python <<'END'\nrm a\nEND", ""),
        ("cat <<END\nEND\\\nrm a", ""),
    ]);
}

#[test]
fn in_place_editors_report_edited_files() {
    assert_writes(&[
        ("sed -i 's|//|/|' a b", "edit a, edit b"),
        ("sed -i '' 's/x/y/' a", "edit a"),
        ("sed -i .bak -e 's/x/y/' a", "edit a"),
        ("sed -Ei.bak s/x/y/ a", "edit a"),
        ("sed s/x/y/ a --in-place=.bak", "edit a"),
        ("sed -i -f b a", "edit a"),
        ("sed -i \"s/$x/y/\" a", "edit a"),
        ("sed -i s/x/y/ absent", ""),
        ("sed -e -i a", ""),
        ("perl -pi -e 's/x/y/' a", "edit a"),
        ("perl -0777 -i.bak -pe 's/x/y/' a", "edit a"),
        ("perl -pi b a", "edit a"),
        ("perl b -pi a", ""),
        ("ruby -i -pe 'x' a", "edit a"),
        ("gawk -i inplace -v n=1 '{print}' a", "edit a"),
        ("awk -i other '{print}' a", ""),
        ("printf '1d\\nw\\n' | ed -s a", "edit a"),
        ("ex -s -c '%s/x/y/|wq' a", "edit a"),
        ("echo 1p | ed -s a", ""),
    ]);
}

#[test]
fn file_commands_report_copies_moves_and_removals() {
    assert_writes(&[
        ("cp a b", "b <- a"),
        ("cp a src", "src/a <- a"),
        ("cp a b src/", "src/a <- a, src/b <- b"),
        ("cp -vt src a", "src/a <- a"),
        ("cp -r stats new/", "new <- stats"),
        ("cp -r stats/. src", "src <- stats"),
        ("cp -rT stats src", "src <- stats"),
        ("cp stats new", ""),
        ("cp -n a b", ""),
        ("cp a .", ""),
        ("cp \"$x\" b", "b > ?"),
        ("cp $x src", ""),
        ("cp $x a b", ""),
        ("cp absent b", "b > ?"),
        ("mkdir -p new/deep && cp a new", "new/a <- a"),
        ("mv a src/lib.rs", "src/lib.rs <- a, remove a"),
        ("mv stats \"$x\"", "remove stats"),
        ("install -m 644 a src", "src/a <- a"),
        ("install -d src/new", ""),
        ("ln -sf b a", "a > ?"),
        ("ln -s b a", ""),
        ("ln -s src/lib.rs", "lib.rs > ?"),
        ("rm -f a absent -- b", "remove a, remove b"),
        ("rm -rf src/", "remove src"),
        ("rm src", ""),
        ("rm -rf .", ""),
        ("unlink a", "remove a"),
        ("touch -r a new", "touch new"),
        ("truncate -s 0 a", r#"a > """#),
        ("dd if=b of=a", "a > ?"),
        ("sort -uo a b", "a > ?"),
        ("curl -sSLo a localhost", "a > ?"),
        ("wget -O a localhost", "a > ?"),
    ]);
}

#[test]
fn content_is_unknown_after_earlier_write_to_same_path() {
    assert_writes(&[
        ("echo x > a; echo y >> a", r#"a > "x\n", a >> ?"#),
        ("echo x > a; echo y > src/../a", r#"a > "x\n", src/../a > ?"#),
        ("echo x > a; cp a b", r#"a > "x\n", b > ?"#),
        ("touch src/new; cp -r src new", "touch src/new, new > ?"),
        ("make || echo x > a; cp a b", "b > ?"),
        ("touch new; rm new; rm -f new", "touch new, remove new"),
    ]);
}

#[test]
fn relative_paths_resolve_against_tracked_directory() {
    assert_writes(&[
        ("cd src && rm lib.rs", "remove src/lib.rs"),
        ("cd src && make > a", "src/a > ?"),
        ("cd src > a", "a > ?"),
        ("cd src || exit 1\ntouch a", "touch src/a"),
        ("cd src; cd ../stats; touch a; cd -; touch b", "touch stats/a, touch src/b"),
        ("(cd src; touch a); touch b", "touch src/a, touch b"),
        ("{ cd src; }; touch a", "touch src/a"),
        ("cd src | cat; touch a", "touch a"),
        ("cd src & touch a", "touch a"),
        ("cd src && ls | cat && touch a", "touch src/a"),
        ("ls | cat && cd src && touch a", "touch src/a"),
        ("pushd src; touch a; popd; touch b", "touch src/a, touch b"),
        ("mkdir new && cd new && touch a", "touch new/a"),
        ("env -C src touch a; touch b", "touch src/a, touch b"),
        ("cd $x; touch a /b", "touch /b"),
        ("cd absent; touch a", ""),
        ("make || cd src; touch a", ""),
        ("source setup.sh; touch a", ""),
        ("source .venv/bin/activate; touch a", "touch a"),
    ]);
}

#[test]
fn wrappers_and_nested_shells_report_inner_writes() {
    assert_writes(&[
        ("bash -c 'echo > a'", r#"a > "\n""#),
        (
            "bash -euo pipefail -lc \"cd src; sh -c 'rm lib.rs'\"; rm a",
            "remove src/lib.rs, remove a",
        ),
        ("eval 'cd src'; touch a", "touch src/a"),
        ("sudo -u me env X=1 nice -n 5 timeout -s KILL 5 nohup /bin/rm a", "remove a"),
        ("time command \\rm a", "remove a"),
        ("time (rm a)", "remove a"),
        ("X=1 'rm' a", "remove a"),
        ("x=a; sh -c 'rm $x'", ""),
        ("sh -c \"rm a $x\"", ""),
        ("bash -nc 'rm a'", ""),
        ("command -v rm a", ""),
        ("ls | xargs rm a", ""),
    ]);
}

#[test]
fn variables_globs_and_braces_expand_to_paths() {
    assert_writes(&[
        ("f=src; rm $f/lib.rs \"${f}/main.rs\"", "remove src/lib.rs, remove src/main.rs"),
        ("export f=a g='a b'; touch $f \"$g\"", "touch a, touch a b"),
        ("f='a b'; rm $f", "remove a, remove b"),
        ("rm $PWD/a \"$(pwd)/b\"", "remove a, remove b"),
        ("HOME=/me; touch ~/a '~/b' ~other/c", "touch /me/a, touch ~/b"),
        ("f=a true; rm $f", ""),
        ("f=a; (f=b); rm $f", "remove a"),
        ("f=a; read f; rm $f", ""),
        ("f=a; f+=x; rm $f", ""),
        ("f=a; make || f=b; rm $f", ""),
        ("rm src/*.rs", "remove src/lib.rs, remove src/main.rs"),
        ("rm s*/?ore.py 'src/*.rs'", "remove stats/core.py"),
        ("touch src/*.py src/[a-z].rs x{1..3}", ""),
        ("rm src/{lib,main}.rs", "remove src/lib.rs, remove src/main.rs"),
        ("touch {a,b{c,d}} '{e,f}'", "touch a, touch bc, touch bd, touch {e,f}"),
        ("mv a{,.bak}", "a.bak <- a, remove a"),
        ("for f in a b; do rm \"$f\"; done", "remove a, remove b"),
        (
            "for f in stats/*.py; do sed -i s/x/y/ $f; done",
            "edit stats/core.py, edit stats/latest.py",
        ),
    ]);
}

#[test]
fn conditional_writes_are_not_reported() {
    assert_writes(&[
        ("make || rm a", ""),
        ("case $x in y | z) ls | cat ;; esac; rm a", "remove a"),
        ("make || true && rm a", "remove a"),
        ("[ -f b ] && rm a; rm b", "remove b"),
        ("grep -q x b && rm a", ""),
        ("if rm a; then rm b; fi", "remove a"),
        ("while make; do rm a; done", ""),
        ("case $x in y) rm a ;; esac", ""),
        ("for f in $x; do rm a; done", ""),
        ("for f in a b; do [ -s $f ] && continue; rm $f; done", ""),
        ("f() { rm a; }", ""),
        ("rm() { :; }; rm a", ""),
        ("f() { cd src; }; f; touch a", ""),
        ("echo ${x:-$(rm a)}", ""),
        ("exit; rm a", ""),
        ("(exit); rm a", "remove a"),
        ("rm a; echo 'open", ""),
    ]);
}

#[test]
fn writes_after_gate_state_change_are_not_reported() {
    assert_writes(&[
        ("rm a; reprogate confirm -- make && rm b", "remove a"),
        ("reprogate confirm -- make > a 2>&1; rm b", "a > ?"),
        ("./bin/reprogate amend why | tail\nrm a", ""),
        ("reprogate start x && rm a", ""),
        ("git -C src switch main && rm a", ""),
        ("reprogate confirm --help; rm a", "remove a"),
        ("reprogate status && git status && rm a", "remove a"),
        ("git show main:a > a; git rm b; git mv a c", ""),
        ("git show main:a > b; cp b a", "a > ?"),
        ("git diff > a", "a > ?"),
    ]);
}
