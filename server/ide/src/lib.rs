//! The facade: settings, caches, check, explain, hover, hints and actions.

mod allow;
mod analysed;
mod check;
mod error;
pub mod settings;
mod workspace;

pub use analysed::{Analysed, Instance, Unit};
pub use analysis::Gap;
pub use check::{Checked, Coverage};
pub use error::Error;
pub use syntax::{Problem, ProblemKind};
pub use workspace::{STACK_BYTES, Workspace, surviving};
