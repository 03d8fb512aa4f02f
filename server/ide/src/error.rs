//! Why a job could not be done.

use std::fmt;
use std::path::PathBuf;

#[derive(Debug)]
pub enum Error {
    Unreadable(PathBuf, source::LoadError),
    /// A mistake in `cudalint.toml`, at a line and column.
    Settings(PathBuf, source::Position, String),
    /// A bug of ours, which cost this file's result.
    Internal(PathBuf, String),
    Cancelled,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Error::Unreadable(path, cause) => write!(f, "cannot read {}: {cause}", path.display()),
            Error::Settings(path, at, message) => {
                write!(f, "{}:{}:{}: {message}", path.display(), at.line, at.column)
            }
            Error::Internal(path, message) => {
                write!(f, "{} was not analysed, because of a bug in cudalint: {message}", path.display())
            }
            Error::Cancelled => f.write_str("cancelled"),
        }
    }
}

impl std::error::Error for Error {}
