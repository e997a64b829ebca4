//! Tables of project layouts, and the commands that they give.

mod fixture;
mod narrowing;
mod selection;
mod suite;
