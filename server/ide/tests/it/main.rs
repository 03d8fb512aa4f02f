//! Tests through the front door: a CUDA snippet in, findings out.

mod support;

mod cache;
mod editor;
mod rule_docs;
