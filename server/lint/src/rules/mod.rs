//! One file a rule.

// Storage

// Address spaces and limits

// Costs and hazards

// The simulator's own

// Directives
pub mod unused_allow;

use crate::Rule;

pub static ALL: &[&Rule] = &[
    // Storage
    // Address spaces and limits
    // Costs and hazards
    // The simulator's own
    // Directives
    &unused_allow::RULE,
];

pub fn find(name: &str) -> Option<&'static Rule> {
    ALL.iter().copied().find(|rule| rule.name == name)
}
