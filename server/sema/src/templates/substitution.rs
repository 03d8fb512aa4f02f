//! Trying template arguments in a declaration.
//!
//! Invalid code there is no error: it only rules the template out. Code that we do not understand must not
//! be mistaken for either valid or invalid, so a substitution has three outcomes.

use crate::context::{ReasonId, Sema};

#[derive(Clone)]
pub enum Outcome<T> {
    Fits(T),
    Fails(ReasonId),
    /// With what it gave, which holds if it fits after all.
    Unknown(T, ReasonId),
}

/// What the substitution in progress has met so far.
#[derive(Default)]
pub struct Trial {
    failure: Option<ReasonId>,
    doubt: Option<ReasonId>,
}

impl Sema<'_> {
    /// What `work` meets is its own: a substitution around this one learns nothing of it.
    pub fn substitute<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> Outcome<T> {
        let outer = self.trial.replace(Trial::default());
        let value = work(self);
        match std::mem::replace(&mut self.trial, outer).unwrap_or_default() {
            Trial { failure: Some(why), .. } => Outcome::Fails(why),
            Trial { doubt: Some(why), .. } => Outcome::Unknown(value, why),
            _ => Outcome::Fits(value),
        }
    }

    /// Makes an outcome part of the substitution in progress.
    pub fn adopt<T>(&mut self, outcome: Outcome<T>) -> Result<T, ReasonId> {
        match outcome {
            Outcome::Fits(value) => Ok(value),
            Outcome::Unknown(value, why) => {
                self.doubt_substitution(why);
                Ok(value)
            }
            Outcome::Fails(why) => {
                self.fail_substitution(why);
                Err(why)
            }
        }
    }

    pub fn is_substituting(&self) -> bool {
        self.trial.is_some()
    }

    /// Once there is one, the rest of the declaration need not be read.
    pub fn substitution_failure(&self) -> Option<ReasonId> {
        self.trial.as_ref()?.failure
    }

    pub fn fail_substitution(&mut self, why: ReasonId) {
        if let Some(trial) = &mut self.trial {
            trial.failure.get_or_insert(why);
        }
    }

    pub fn doubt_substitution(&mut self, why: ReasonId) {
        if let Some(trial) = &mut self.trial {
            trial.doubt.get_or_insert(why);
        }
    }

    /// For any type or value that is not understood. A type from a missing header is a type of its own, so
    /// it leaves no doubt that the code is valid.
    pub fn note_unknown(&mut self, why: ReasonId) {
        if self[why].category != "undeclared type" {
            self.doubt_substitution(why);
        }
    }
}
