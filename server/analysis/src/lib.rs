//! Facts about storage, address spaces, access costs and hazards.

pub mod access;
pub mod hazards;
pub mod storage;
