//! Tests through the front door: a CUDA snippet in, findings out.

mod support;

mod rule_docs;
