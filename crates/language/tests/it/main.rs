//! Tables of cases for each language.

mod comments;
mod functions;
mod outline;
