//! Detects bug reports in prompts by matching English keywords.
//!
//! A request for non-bug work overrides a symptom, since "add a retry for when the upload fails"
//! also mentions a failure. In the lists below, `_` joins words and `*` matches any suffix.

use crate::globs::matches_wildcard;

/// Only this prefix of a prompt is scanned. The rest is usually a pasted log, not the request.
const MAX_SCAN_BYTES: usize = 2000;

/// Words that precede the verb of a request.
const FILLER_WORDS: &str = "please pls can could would will you we i us let lets now then also and so \
    ok okay hi hey next just first go ahead help me to need want like try should always never";
const FIX_VERBS: &str = "fix fixes fixed fixing hotfix bugfix debug repair diagnose troubleshoot \
    reproduce solve solved";
const FIX_PHRASES: &str = "and_fix please_fix you_fix";
/// Verbs that start a request for non-bug work.
const NON_BUG_VERBS: &str = "add adds added adding implement* create write make support allow* enable \
    provide expose introduce extend improve enhance refactor* rename move extract split merge \
    remove delete drop replace convert migrate upgrade update bump document describe explain \
    summari* review translate clean simplify optimi* raise throw return print show display \
    warn handle use change set give include generate draft list commit push rebase publish \
    deprecate consider design plan run rewrite teach how_to how_do how_does how_can how_should \
    is_it_possible is_there what_happens what_if do_not \
    modify alert notify better keep put switch tidy reduce ensure";
/// Objects of "fix" that have no behavior to reproduce.
const CHORE_KEYWORDS: &str = "typo* spelling grammar wording lint* clippy eslint ruff mypy flake8 formatting \
    indentation whitespace readme docs documentation docstring* comment comments changelog \
    conflict* warnings style naming todo*";
const FEATURE_REQUEST_PHRASES: &str = "feature_request would_be_nice would_be_great would_be_useful would_like \
    ability_to option_to way_to support_for proposal suggestion rfc should_support not_support \
    not_supported";
/// Phrases that contain a symptom keyword but do not report a defect.
const EXCLUDED_PHRASES: &str = "error_handl* error_message* error_code* error_type* error_report* \
    exception_handl* bug_report* bug_track* crash_report* regression_test* linear_regression \
    logistic_regression not_a_bug no_errors no_bugs not_sure not_need not_know not_want not_yet \
    not_have_to not_mind not_think not_care not_forget not_like not_what not_matter not_needed or_not if_not why_not i_do_not never_mind";
const SYMPTOM_PHRASES: &str = "bug bugs buggy defect regress* crash* segfault* segv sigsegv sigabrt \
    segmentation panic* abort* broke* breaks fail* error errors errored exception throw* thrown threw \
    raises traceback wrong* incorrect* invalid unexpected* inconsisten* incompatib* corrupt* \
    garbled mangled malformed truncated hang hangs hanging hung freezes frozen stuck stall* \
    deadlock* unresponsive unusable leak* overflow* underflow* oom flaky flicker* glitch* \
    intermittent* disappear* vanish* missing lost loses losing ignores ignored duplicated twice \
    blank strange* weird* bad badly erroneous* mistakenly improper* spurious* bogus stale \
    mismatch* misalign* overlap* undefined nan unable cause causes causing uncaught unhandled \
    assertion denied refuses slower stopped stops silently forever never no_longer \
    no_effect nothing_happens does_nothing off_by cut_off out_of_memory out_of_bounds \
    out_of_range out_of_sync race_condition infinite_loop false_positive* false_negative* \
    null_pointer after_free times_out timed_out timing_out to_reproduce even_though even_when \
    even_if even_with even_after despite but_got but_get but_gets but_it but_returns used_to \
    supposed_to problem problems issue_with issue_in issue_on issue_when issues a_500 a_404 \
    a_502 500s blows_up dies always keeps does_not did_not do_not can_not could_not wo_not \
    will_not is_not are_not was_not were_not has_not not_found not_available not_compatible \
    doesnt cant wont isnt sigill sigbus sigfpe core_dump* dumps_core data_race race_in unstable \
    instability jumps misses skips is_skipped is_blocked is_interrupted are_reset is_reset \
    duplicates is_off are_off be_off is_different worse wastes imprecis* \
    inaccura* no_such unrecogni* repeatedly randomly too_many too_early too_late";
/// A sentence reports a defect if it has one of these verbs and one of `CONTRAST_PHRASES`.
const OUTPUT_VERBS: &str =
    "returns gives shows prints produces outputs displays says gets got creates";
const CONTRAST_PHRASES: &str = "instead should expected rather_than when null none empty negative";

/// Returns true if `prompt` reports a defect or requests a fix. Does not detect stack traces.
pub fn is_bug_report(prompt: &str) -> bool {
    let text = prompt[..prompt.floor_char_boundary(MAX_SCAN_BYTES)].to_lowercase();
    let text = text.replace('’', "'").replace("can't", "can not").replace("cannot", "can not");
    let text = text.replace("n't", " not");
    let (mut has_symptom, mut is_non_bug_request) = (false, false);
    for sentence in split_sentences(&text) {
        let words = tokenize_sentence(sentence);
        let is_filler = |word: &&&str| starts_with_phrase(&[word], FILLER_WORDS);
        let request = &words[words.iter().take_while(is_filler).count()..];
        let contains = |phrases| contains_phrase(&words, phrases);
        if starts_with_phrase(request, FIX_VERBS) || contains_phrase(request, FIX_PHRASES) {
            if !contains(CHORE_KEYWORDS) || contains("bug crash*") {
                return true;
            }
            is_non_bug_request = true;
        } else if requests_non_bug_work(request) || contains(FEATURE_REQUEST_PHRASES) {
            is_non_bug_request |= !has_symptom;
        } else {
            has_symptom |= contains_symptom(&words);
        }
    }
    has_symptom && !is_non_bug_request
}

/// Splits `text` into sentences. A period inside a word, as in `core.py`, is not a separator.
fn split_sentences(text: &str) -> impl Iterator<Item = &str> {
    text.split(['\n', '?', ';']).flat_map(|line| line.split(". ")).flat_map(|part| part.split(": "))
}

/// Splits `sentence` into words. An option like `--debug` keeps its dashes to avoid a false match.
fn tokenize_sentence(sentence: &str) -> Vec<&str> {
    sentence
        .split(|c: char| !(c.is_alphanumeric() || matches!(c, '_' | '-')))
        .flat_map(|word| word.splitn(if word.starts_with('-') { 1 } else { usize::MAX }, '-'))
        .filter(|word| !word.is_empty())
        .collect()
}

/// Returns true if `request` starts with a non-bug verb that is not a noun, as in "merge fails".
fn requests_non_bug_work(request: &[&str]) -> bool {
    let predicates = "is are does did has was fails failed crashes hangs throws returns breaks";
    starts_with_phrase(request, NON_BUG_VERBS)
        && (request[0] == "how"
            || !request.iter().skip(1).take(2).any(|word| starts_with_phrase(&[word], predicates)))
}

fn contains_symptom(words: &[&str]) -> bool {
    let is_excluded = |index: usize| {
        (index.saturating_sub(2)..=index).any(|start| {
            match_leading_phrases(&words[start..], EXCLUDED_PHRASES)
                .any(|length| start + length > index)
        })
    };
    let is_error_name = |word: &str| word.ends_with("error") || word.ends_with("exception");
    let is_participle = |word: &str| word.ends_with("ing") || word.ends_with("ed");
    let is_symptom = |index: usize| {
        let rest = &words[index..];
        let is_negated_verb = matches!(rest, ["not", verb, ..] if is_participle(verb));
        let length = match_leading_phrases(rest, SYMPTOM_PHRASES).next();
        let length = length.or((is_error_name(rest[0]) || is_negated_verb).then_some(1));
        length.is_some_and(|length| !(index..index + length).any(is_excluded))
    };
    (0..words.len()).any(is_symptom)
        || (contains_phrase(words, OUTPUT_VERBS) && contains_phrase(words, CONTRAST_PHRASES))
        || (contains_phrase(words, "expected") && contains_phrase(words, "got actual received but"))
}

fn contains_phrase(words: &[&str], list: &str) -> bool {
    (0..words.len()).any(|index| starts_with_phrase(&words[index..], list))
}

fn starts_with_phrase(words: &[&str], list: &str) -> bool {
    match_leading_phrases(words, list).next().is_some()
}

/// Returns the word count of each phrase in `list` that `words` starts with.
fn match_leading_phrases<'a>(words: &'a [&str], list: &'a str) -> impl Iterator<Item = usize> + 'a {
    let initial = words.first().and_then(|word| word.bytes().next());
    let candidates =
        list.split_ascii_whitespace().filter(move |phrase| phrase.bytes().next() == initial);
    candidates.filter_map(|phrase| {
        phrase.split('_').try_fold(0, |length, part| {
            matches_wildcard(part, words.get(length)?).then_some(length + 1)
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn is_bug_report_accepts_defect_descriptions() {
        for prompt in [
            "Could you please fix the rounding of refunds?",
            "The sidebar doesn’t open on a phone",
            "merge fails when both lists are empty",
            "parse_date gives March instead of April",
            "I get a KeyError from the importer. Add a test for it too.",
            "We expected three rows but saw two",
            "Update the parser.\r\nThen fix the crash on empty input.",
            "EXPORT HANGS AT 99%",
        ] {
            assert!(is_bug_report(prompt), "{prompt}");
        }
    }

    #[test]
    fn is_bug_report_rejects_non_bug_requests() {
        for prompt in [
            "",
            "Please add a banner for when the payment fails",
            "Write a retry helper. It should never throw.",
            "Can you fix the spelling in the guide?",
            "It would be nice to see failed jobs first",
            "Our error handling could be shorter",
            "How does the crash reporter work?",
            "Looks good, but I don't need the table",
            "--fix is the option that I meant",
        ] {
            assert!(!is_bug_report(prompt), "{prompt}");
        }
    }

    #[test]
    fn is_bug_report_ignores_text_after_scan_limit() {
        let padding = "€".repeat(MAX_SCAN_BYTES);
        assert!(is_bug_report(&format!("It crashes. {padding}")));
        assert!(!is_bug_report(&format!("{padding}. It crashes.")));
    }
}
