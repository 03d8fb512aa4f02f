//! Architectures and their bank, sector and occupancy rules.
