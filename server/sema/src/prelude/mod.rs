//! What CUDA's headers would declare. See `README.md` in this folder.

pub mod intrinsic;

/// The `#define`s that stand before every file.
pub const MACROS: &str = "";

/// Self-contained declarations of those of `identifiers` that the prelude knows.
pub fn declarations(_identifiers: &mut dyn Iterator<Item = &str>) -> String {
    String::new()
}
