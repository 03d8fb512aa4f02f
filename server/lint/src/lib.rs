//! Turns facts into diagnostics and fixes.
