//! Seeded property tests of payload and patch parsing. `REPROGATE_TEST_CASES` sets the case count.

use std::path::Path;

use fastrand::Rng;
use reprogate_agent::{Agent, PatchOperation, ToolAction};

use crate::{adapters, patch};

const FRAGMENTS: [&str; 16] = [
    "\"",
    "\\n",
    "\\r\\n",
    "{",
    "]",
    "null",
    "é",
    "\\ud83d",
    " ",
    "\\n@@",
    "\\n-",
    "\\n\\n",
    "\\n*** Move to: b",
    "\\n*** Update File: a\\n",
    "\\n*** End of File",
    "\\n*** Delete File:",
];

fn get_seeds() -> std::ops::Range<u64> {
    0..std::env::var("REPROGATE_TEST_CASES").map_or(3000, |count| count.parse().unwrap())
}

fn mutate_bytes(rng: &mut Rng, bytes: &mut Vec<u8>) {
    let start = rng.usize(..=bytes.len());
    let end = (start + rng.usize(..12)).min(bytes.len());
    match rng.u8(..4) {
        0 => drop(bytes.drain(start..end)),
        1 => bytes.insert(start, rng.u8(..)),
        _ => drop(bytes.splice(start..start, rng.choice(FRAGMENTS).unwrap().bytes())),
    }
}

#[test]
fn mutated_payload_parses_without_panic_and_ignores_bom() {
    let mut samples = Vec::new();
    for agent in Agent::ALL {
        let files = adapters::get_fixture_directory(agent).read_dir().unwrap();
        samples
            .extend(files.filter_map(|file| Some((agent, std::fs::read(file.ok()?.path()).ok()?))));
    }
    samples.sort();
    let current = Some("def mean(values):\r\n\treturn sum(values) // len(values)");
    let mut prediction_count = 0;
    for seed in get_seeds() {
        let rng = &mut Rng::with_seed(seed);
        let (agent, mut bytes) = rng.choice(&samples).unwrap().clone();
        (0..rng.u8(1..4)).for_each(|_| mutate_bytes(rng, &mut bytes));
        let payload = agent.read_payload(&bytes[..]).ok();
        let with_bom = ["\u{feff}".as_bytes(), &bytes].concat();
        assert_eq!(agent.read_payload(&with_bom[..]).ok(), payload, "seed {seed}");
        match payload.map(|payload| payload.action) {
            Some(ToolAction::Edit { edit, .. }) => {
                prediction_count += edit.apply(current).iter().len();
            }
            Some(ToolAction::Patch(patch)) => {
                for operation in patch.values() {
                    if let PatchOperation::Write { edit, .. } = operation {
                        prediction_count += edit.apply(current).iter().len();
                    }
                }
            }
            _ => {}
        }
    }
    assert!(prediction_count > 0, "no mutation reached an edit");
}

#[test]
fn generated_patch_transforms_old_text_into_new_text() {
    for seed in get_seeds() {
        let rng = &mut Rng::with_seed(seed);
        let (mut old, mut new) = ("first\n".to_owned(), "first\n".to_owned());
        let mut body = "*** Update File: a\n@@\n first".to_owned();
        for _ in 0..rng.u8(..12) {
            let line = rng.choice(["", "a", "  a", "é ", "@@", "+", "*** Add File: b"]).unwrap();
            let prefix = rng.choice([" ", "-", "+"]).unwrap();
            body.extend(["\n", prefix, line]);
            old.extend([line, "\n"].into_iter().filter(|_| prefix != "+"));
            new.extend([line, "\n"].into_iter().filter(|_| prefix != "-"));
        }
        assert_eq!(
            patch::apply_patch(&patch::parse_patch(&body), "a", &old),
            Some(new),
            "seed {seed}"
        );
    }
}

#[test]
fn patch_with_malformed_hunks_reports_every_file() {
    for seed in get_seeds() {
        let rng = &mut Rng::with_seed(seed);
        let mut hunks = b"@@ f\n a\n-b\n+c\n*** End of File".to_vec();
        (0..rng.u8(1..6)).for_each(|_| mutate_bytes(rng, &mut hunks));
        let hunks = String::from_utf8_lossy(&hunks).replace("\\n", "\n");
        let patch = patch::parse_patch(&format!("*** Update File: x\n{hunks}\n*** Delete File: y"));
        assert!(patch.contains_key(Path::new("x")), "seed {seed}");
        assert_eq!(patch[Path::new("y")], PatchOperation::Remove, "seed {seed}");
    }
}
