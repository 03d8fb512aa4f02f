//! Tests through the front door: a CUDA snippet in, findings out.

mod support;

mod budgets;
mod cache;
mod editor;
mod expansion;
mod fixes;
mod merging;
mod project;
mod costs;
mod hazards;
mod rule_docs;
mod simulator;
mod spaces;
mod verify;
mod storage;
