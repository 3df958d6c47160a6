//! Runs as people and other programs read them.

mod glance;
mod glossary;
mod grid;
mod plain;
#[cfg(test)]
mod sample;
pub mod terminal;
mod triage;
