//! What CUDA's headers would declare. See `README.md` in this folder.

mod asynchronous;
pub mod intrinsic;
mod ordering;

pub static PRELUDE: syntax::Prelude =
    syntax::Prelude::new(include_str!(concat!(env!("OUT_DIR"), "/prelude.index")));
