//! Tests of the crate through its public interface.

mod corpus;
mod coverage;
mod duplicate_names;
mod fail_then_pass;
mod failing;
mod flaky;
mod invalid_failures;
mod junit_xml;
mod packages;
mod passing;
mod process;
mod properties;
mod recording;
mod results;
mod stack_trace;
mod test_cases;
mod undefined_name;
mod usage;
