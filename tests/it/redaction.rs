//! Committed and published files contain no credentials, raw output or telemetry data.
//!
//! The token formats follow the public gitleaks rules. Values are generated at run time.

use std::fmt::Write;
use std::time::{Duration, Instant};

use fastrand::Rng;
use reprogate_secrets::{command_may_contain_secret, mask_secrets};

use crate::fixture::*;
use crate::test_repo::TestRepo;

/// `<a20>` is 20 alphanumeric characters. `h` is hex, `u` uppercase and digits, `l` lowercase and
/// digits, `b` base64, `w` base64url, and `p` a password too short to be detected as random.
const CREDENTIAL_TEMPLATES: &str = r#"ghp_<a36>
github_pat_<a22>_<a59>
glpat-<w20>
glptt-<h40>
GR1348941<w20>
AKIA<u16>
aws_secret_access_key=<b40>
AIza<w35>
sk-ant-api03-<w93>AA
sk-proj-<w74>
sk_live_<a24>
xoxb-1234567890-1234567890-<a24>
https://hooks.slack.com/services/T0/B0/<a24>
https://a.webhook.office.com/webhookb2/x/IncomingWebhook/<h32>/y
https://api.telegram.org/bot12345678:A<w34>/getMe
npm_<a36>
pypi-AgEIcHlwaS5vcmc<w60>
rubygems_<h48>
hf_<a34>
dop_v1_<h64>
dapi<h32>
shpat_<h32>
SG.<w22>.<w43>
SK<h32>
PMAK-<h24>-<h34>
pul-<h40>
dp.pt.<a43>
hvs.<w90>
lin_api_<a40>
glsa_<a32>_<h8>
sntryu_<h64>
AGE-SECRET-KEY-1<u58>
sha256~<w43>
abc8Q~<w34>
eyJ<w20>.eyJ<w30>.<w43>
'-----BEGIN RSA PRIVATE KEY----- <b64> <p10> -----END RSA PRIVATE KEY-----'
postgres://app:a/<p10>@db.invalid/x
redis://:<p10>@cache.invalid
https://<h32>@o1.ingest.invalid/2
'app:<p10>@tcp(db.invalid)/x'
'jdbc:mysql://db.invalid/x?user=a&password=<p10>'
'Server=db;Uid=a;Pwd=<p10>;'
'AccountName=a;AccountKey=<b86>=='
'https://api.invalid/?key=<h40>'
'https://a.invalid/b?sv=1&sig=<l20>'
curl -u me:<p10> a.invalid
curl -H 'Authorization: Bearer <p10>'
curl -H 'Authorization: Basic <b16>'
curl -H 'X-Api-Key: <h40>'
curl -H 'Cookie: theme=dark; sid=<p10>'
mysql -uroot -p<p10>
sshpass -p <p10> ssh a
docker login -u me -p <p10>
redis-cli -a <p10> ping
--client-secret <p10>
-Ddb.password=<p10>
env DB_PW=<p10> make
'{"apiKey": "<p10>"}'
'password: <p10>'
'<add key="ClearTextPassword" value="<p10>" />'"#;

const NON_SECRET_COMMANDS: &str = "pytest -q tests/test_auth.py::test_password_reset
pytest -k 'token and not expired'
pytest 'tests/test_hash.py::test_md5[d41d8cd98f00b204e9800998ecf8427e]'
pytest -p no:cacheprovider tests/mysql
pytest --randomly-seed=1234567890
pytest 'tests/test_a.py::test_b[123e4567-e89b-12d3-a456-426614174000]'
python -m unittest tests.test_secrets.TestOAuth2PKCEFlow.test_s256
python manage.py test accounts --settings=app.settings.test
tox -e py311-django42-pg15
uv run --python 3.12 pytest -x
cargo test token::tests::parses_utf8_input
cargo test login -p auth
cargo test --target x86_64-unknown-linux-gnu
cargo +nightly-2025-01-01 miri test
cargo nextest run -E 'test(api_key)'
target/debug/deps/stats-9f86d081884c7d65 --exact a
go test ./internal/auth/... -run TestParseJWTWithRS256Key
go test -run 'TestS3PutObjectV2/sha256_mismatch' -count=1
go test -ldflags '-X main.commit=9fceb02d0ae598e95dc970b74767f19372d61af8'
npm run test:token:integration-v2-suite
npm test -- --testNamePattern='rejects a wrong password'
npx jest src/__tests__/useOAuth2Token.test.tsx
npx vitest run --reporter=verbose
npx playwright test --project=chromium login.spec.ts:42
pnpm --filter @acme/secret-store test
node --max-old-space-size=4096 --test
deno test --allow-net=localhost:8000
mvn -pl core -Dtest=HttpURLConnectionIT#testGetIdV2ForS3 test
./gradlew :app:testDebugUnitTest --tests com.acme.Base64UrlEncoderTest
dotnet test --filter FullyQualifiedName~Utf8JsonReaderTests
bundle exec rspec spec/models/api_key_spec.rb:12
bin/rails test test/controllers/sessions_controller_test.rb
vendor/bin/phpunit --filter testPasswordHashIsBcrypt2y
mix test test/auth_test.exs:7
swift test --filter KeychainTests
bazel test //src/auth:token_test --test_output=errors
ctest -R '^sha256_' --output-on-failure
make check BOARD=stm32f407 -j8
bats tests/login.bats
git diff --exit-code 9fceb02d0ae598e95dc970b74767f19372d61af8
docker run -u 1000:1000 -p 3306:3306 mysql:8
docker run app@sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08
docker compose -p ci run --rm tests
curl -fsS http://localhost:8080/users/a@b.invalid
curl -H 'Content-Type: application/json' http://localhost/health
sh -c 'curl -H \"Authorization: Bearer $API_TOKEN\" localhost'
sh -c 'mysql -p\"$DB_PW\" < a.sql'
sh -c 'TZ=Asia/Tokyo RUST_LOG=app=debug make test'
psql postgres://app@localhost:5432/test -f check.sql
mysql -u root -p app_test
redis-cli -p 6380 ping
ssh -p 2222 localhost true
./app --password-file secrets/db.txt
./app --key certs/server2.pem --no-auth
./app --sort-key name --max-tokens 4096
./app --md5 d41d8cd98f00b204e9800998ecf8427e
./app --since 2024-01-01T12:00:00Z --id 123e4567-e89b-12d3-a456-426614174000
./app fixtures/corpus/Zq7x2Kp9mW4vB8nR.json
openssl dgst -sha256 -verify public.pem
kubectl get secret db -o yaml";

/// Returns `template` with random values for its placeholders, and the values of 10 bytes or more.
fn fill_template(template: &str, rng: &mut Rng) -> (String, Vec<String>) {
    let (lowercase, digits) = ("abcdefghijklmnopqrstuvwxyz", "0123456789");
    let uppercase = lowercase.to_uppercase();
    let (mut text, mut values) = (String::new(), Vec::new());
    for fragment in template.split_inclusive('>') {
        let placeholder = fragment.rsplit_once('<').and_then(|(prefix, placeholder)| {
            Some((
                prefix,
                &placeholder[..1],
                placeholder[1..].strip_suffix('>')?.parse::<usize>().ok()?,
            ))
        });
        let Some((prefix, kind, length)) = placeholder else {
            text += fragment;
            continue;
        };
        let alphabet = match kind {
            "h" => format!("abcdef{digits}"),
            "u" => format!("{uppercase}234567"),
            "l" | "p" => format!("{lowercase}{digits}"),
            "b" => format!("{lowercase}{uppercase}{digits}+/"),
            "w" => format!("{lowercase}{uppercase}{digits}-_"),
            _ => format!("{lowercase}{uppercase}{digits}"),
        };
        let value: String =
            (0..length).map(|_| char::from(rng.choice(alphabet.bytes()).unwrap())).collect();
        text.extend([prefix, &value]);
        values.extend((length >= 10).then_some(value));
    }
    (text, values)
}

/// Returns true if `text` contains 10 consecutive characters of any of `values`.
fn contains_value_fragment(text: &str, values: &[String]) -> bool {
    values.iter().any(|value| (10..=value.len()).any(|end| text.contains(&value[end - 10..end])))
}

fn generate_credentials(seed: u64) -> Vec<(String, Vec<String>)> {
    let mut rng = Rng::with_seed(seed);
    CREDENTIAL_TEMPLATES.lines().map(|template| fill_template(template, &mut rng)).collect()
}

fn commit_and_read_all_files(repo: &TestRepo) -> String {
    repo.commit_all();
    repo.run_shell("git grep -h '' HEAD")
}

#[test]
fn committed_and_published_files_contain_no_credentials() {
    let (repo, credentials) = (create_locked_repo(), generate_credentials(1));
    let comment_lines = credentials.iter().fold(String::new(), |mut comment_lines, (text, _)| {
        let _ = writeln!(comment_lines, "# {text}");
        comment_lines
    });
    repo.write_file("../printed", &comment_lines);
    repo.write_as_agent("tests/helper.sh", "cat ~/printed\n").assert_no_output();
    repo.write_as_agent(TEST, &format!("{comment_lines}{REPRO}")).assert_no_output();
    for (text, _) in &credentials {
        repo.run_command(&format!("reprogate hunt claim -- sh tests/helper.sh {text}"))
            .assert_contains("pass it in an environment variable");
    }
    repo.run_confirm("").assert_success();
    repo.run_command("reprogate amend \"$(cat ~/printed)\"").assert_success();
    repo.write_as_agent(TEST, REPRO).assert_no_output();
    repo.apply_fix().assert_no_output();
    repo.run_command("reprogate verify").assert_success();
    let report = repo.run_shell("reprogate report && reprogate report --json");
    assert!(report.contains("-# curl -u me:***"), "{report}");
    let published = report + &commit_and_read_all_files(&repo);
    let leaks: Vec<_> = credentials
        .iter()
        .filter(|(_, values)| contains_value_fragment(&published, values))
        .collect();
    assert_eq!((credentials.len(), leaks), (60, vec![]));
}

#[test]
fn redaction_misses_under_one_percent_of_random_credentials() {
    let credentials = (0..100).flat_map(generate_credentials);
    let leaks: Vec<_> = credentials
        .filter(|(text, values)| contains_value_fragment(&mask_secrets(text, &[]), values))
        .collect();
    assert!(leaks.len() < 60, "{} of 6000: {leaks:#?}", leaks.len());
}

#[test]
fn non_secret_commands_are_accepted_and_not_redacted() {
    let repo = create_locked_repo();
    repo.write_as_agent("tests/any.sh", "exit 0\n").assert_no_output();
    assert_eq!(NON_SECRET_COMMANDS.lines().count(), 60);
    for line in NON_SECRET_COMMANDS.lines() {
        assert_eq!(mask_secrets(line, &[]), line);
        assert!(!command_may_contain_secret(line), "{line}");
        repo.run_command(&format!("reprogate hunt claim -- sh tests/any.sh {line}"))
            .assert_failure("refuted");
    }
}

#[test]
fn pathological_input_is_redacted_in_linear_time() {
    for fragment in
        ["a://", "password='", "cookie:", "-", "eyJa1.", "PRIVATE KEY-----", "a/", "curl -u "]
    {
        let (text, start) = (fragment.repeat((256 << 10) / fragment.len()), Instant::now());
        mask_secrets(&text, &[]);
        assert!(start.elapsed() < Duration::from_secs(20), "{fragment}");
    }
}

#[test]
fn only_non_secret_variable_is_recorded_with_value() {
    let repo = create_locked_repo();
    repo.write_as_agent(TEST, &format!("echo \"$THING\"\n{REPRO}")).assert_no_output();
    repo.run_as_agent(&format!(
        "reprogate confirm -- TZ=Asia/Tokyo N=3 THING=opensesame {REPRO_COMMAND}"
    ))
    .assert_success();
    repo.apply_fix().assert_no_output();
    repo.run_command("cat .reprogate/bugs/*")
        .assert_contains("Asia/Tokyo")
        .assert_contains("\"3\"")
        .assert_not_contains("opensesame");
    let job = "THING=opensesame GITHUB_ACTIONS=true GITHUB_STEP_SUMMARY=~/summary reprogate verify";
    repo.commit_and_clone("").run_command(job).assert_success();
    repo.run_command("cat ~/summary")
        .assert_contains("test_last")
        .assert_not_contains("opensesame");
}

#[test]
fn env_file_values_are_redacted_in_output_and_test_names() {
    let repo = TestRepo::init_on_bug_branch(&extend_fixture(&[(".gitignore", ".env*\n")]));
    repo.write_file(
        "api/.env.local",
        "WORDS='correct horse'\nexport DB_PW=tr0ub4dor\nTZ=Asia/Tokyo\n",
    );
    let test = ". api/.env.local; echo 1..1; echo \"not ok 1 login[$DB_PW]\"; echo '# got' $WORDS $TZ; exit 1";
    repo.write_as_agent("tests/login.sh", test).assert_no_output();
    repo.run_as_agent("reprogate confirm -- sh tests/login.sh").assert_success();
    let published = repo.run_command("reprogate report; cat .reprogate/bugs/*");
    published
        .assert_contains("login[***]")
        .assert_contains("Asia/Tokyo")
        .assert_not_contains("horse")
        .assert_not_contains("tr0ub4dor");
}

#[test]
fn raw_output_is_stored_only_in_event_log() {
    let repo =
        TestRepo::init_on_bug_branch(&extend_fixture(&[(CONFIG, "notify = 'cat > ~/page'\n")]));
    repo.write_file("../said", "curl: (6) Could not resolve host: a.invalid, mailing Jane Roe\n");
    repo.write_as_agent("tests/call.sh", "cat ~/said; exit 6\n").assert_no_output();
    repo.run_as_agent("reprogate hunt down -- sh tests/call.sh").assert_failure("Jane Roe");
    repo.run_as_agent("reprogate confirm -- sh tests/call.sh").assert_failure("Jane Roe");
    repo.run_as_agent("reprogate close external --note down").assert_success();
    repo.commit_all();
    repo.run_command("git grep -h '' HEAD; cat ~/page")
        .assert_contains("looks like an infrastructure error")
        .assert_not_contains("Jane");
    repo.run_command("reprogate log").assert_success().assert_contains("Jane Roe");
}

#[test]
fn runtime_data_in_panic_message_is_not_committed() {
    let source = "fn f(name: &str) { panic!(\"no scores for user {name}\") }\n";
    for (message, expected) in
        [("no scores for user Jane Roe", "no scores for user"), ("Jane Roe has left", "lib.rs:")]
    {
        let repo = TestRepo::init_on_main(&[("src/lib.rs", source)]);
        let panic = format!("thread 'main' panicked at src/lib.rs:1:20:\n{message}\n");
        repo.run_with_stdin("reprogate start 7 --from -", &panic)
            .assert_success()
            .assert_contains(&format!("`{expected}`"));
        repo.run_as_agent("reprogate close external --note none").assert_success();
        assert!(!commit_and_read_all_files(&repo).contains("Jane"), "{message}");
    }
}
