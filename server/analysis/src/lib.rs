//! Facts about storage, address spaces, access costs and hazards.
