//! Runs the IR on the CPU as a GPU would.
