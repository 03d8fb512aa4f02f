//! Rewrites the IR as nvcc would.
