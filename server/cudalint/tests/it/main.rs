//! Tests of the built binary.

mod support;
