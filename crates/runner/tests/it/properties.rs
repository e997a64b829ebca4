//! Seeded mutation of real output: parsing never panics and is independent of chunk boundaries.

use fastrand::Rng;
use reprogate_runner::{
    AllowedFailure, Run, Termination, classify_failure, classify_pass, classify_suite, stack_trace,
};
use reprogate_shell::is_constant_failure;

use crate::recording::Recording;
use crate::stack_trace::SAMPLES;

const MUTATION_FRAGMENTS: &[&[u8]] = &[
    b"\n",
    b"\r",
    b"\r\n",
    b"\x1b",
    b"\x1b[",
    b"\x1b]",
    b"\xff",
    b"\xe2\x9c",
    "é✔".as_bytes(),
    b"4294967295",
    b" - ",
    b" (",
    b"[",
    b"]",
    b"\"",
    b": ",
    b"  ",
];

fn mutate_random_sample(rng: &mut Rng, samples: &[String]) -> Vec<u8> {
    let sample = |rng: &mut Rng| {
        let bytes = samples[rng.usize(..samples.len())].as_bytes();
        &bytes[..bytes.len().min(3000)]
    };
    let mut bytes = sample(rng).to_vec();
    for _ in 0..rng.usize(1..8) {
        let start = rng.usize(..=bytes.len());
        let end = bytes.len().min(start + rng.usize(..20));
        let other = sample(rng);
        let insert = match rng.u8(..4) {
            0 => &[],
            1 => &other[rng.usize(..=other.len())..],
            _ => MUTATION_FRAGMENTS[rng.usize(..MUTATION_FRAGMENTS.len())],
        };
        bytes.splice(start..end, insert.iter().copied());
    }
    bytes
}

fn format_verdicts(bytes: &[u8], chunk_size: usize, code: i32) -> String {
    let create_run = |code| {
        Run::from_output(&[], Some("target"), bytes.chunks(chunk_size), Termination::Exited(code))
    };
    let run = create_run(code);
    let failure = classify_failure(&run, &[AllowedFailure::BuildError]);
    let pass = failure.as_ref().map(|failure| {
        assert_eq!(failure.find_mismatch(failure), None);
        classify_pass(&create_run(0), failure)
    });
    format!(
        "{failure:?} {pass:?} {:?} {:?} {}",
        classify_suite(&run),
        run.get_runner_name(),
        run.output()
    )
}

#[test]
fn chunk_boundaries_do_not_change_verdict() {
    let samples: Vec<_> = Recording::load_all().iter().map(Recording::get_output).collect();
    for seed in 0..1000 {
        let mut rng = Rng::with_seed(seed);
        let (bytes, code) = (mutate_random_sample(&mut rng, &samples), rng.i32(0..3));
        assert_eq!(
            format_verdicts(&bytes, rng.usize(1..40), code),
            format_verdicts(&bytes, usize::MAX, code),
            "seed {seed}"
        );
    }
}

#[test]
fn chunk_boundaries_do_not_change_verdict_of_truncated_output() {
    let long_line = format!("test {} ... FAILED\n", "é".repeat(5000));
    let output = format!("running 1 test\n{}target{}", long_line.repeat(60), "x".repeat(900_000));
    let expected = format_verdicts(output.as_bytes(), usize::MAX, 1);
    for chunk_size in [1000, 4097, 65_536] {
        assert!(
            format_verdicts(output.as_bytes(), chunk_size, 1) == expected,
            "chunks of {chunk_size}"
        );
    }
}

#[test]
fn mutated_trace_fails_to_parse_or_has_single_word_type() {
    let samples: Vec<_> = SAMPLES.iter().map(|sample| sample.text.to_owned()).collect();
    for seed in 0..3000 {
        let bytes = mutate_random_sample(&mut Rng::with_seed(seed), &samples);
        let text = String::from_utf8_lossy(&bytes);
        if let Ok(trace) = stack_trace::parse_trace(&text) {
            assert!(
                trace.kind.as_ref().is_none_or(|kind| !kind.is_empty() && !kind.contains(' ')),
                "seed {seed}: {trace:?}"
            );
        }
        assert!(
            !is_constant_failure(&["sh".into(), "-c".into(), format!("make; {text}")]),
            "seed {seed}"
        );
    }
}
