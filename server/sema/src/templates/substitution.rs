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

/// The one that is being tried, if any. Only this module looks into it.
#[derive(Default)]
pub struct Substitution(Option<Trial>);

/// What it has met so far.
#[derive(Default)]
struct Trial {
    failure: Option<ReasonId>,
    doubt: Option<ReasonId>,
}

impl Sema<'_> {
    /// What `work` meets is its own: a substitution around this one learns nothing of it.
    pub fn substitute<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> Outcome<T> {
        let outer = self.substitution.0.replace(Trial::default());
        let value = work(self);
        match std::mem::replace(&mut self.substitution.0, outer).unwrap_or_default() {
            Trial { failure: Some(why), .. } => Outcome::Fails(why),
            Trial { doubt: Some(why), .. } => Outcome::Unknown(value, why),
            _ => Outcome::Fits(value),
        }
    }

    /// For work that the substitution in progress needs, but that is no part of it: an error there is an error.
    pub fn outside_substitution<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.substitution.0.take();
        let result = work(self);
        self.substitution.0 = outer;
        result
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
        self.substitution.0.is_some()
    }

    /// Once there is one, the rest of the declaration need not be read.
    pub fn substitution_failure(&self) -> Option<ReasonId> {
        self.substitution.0.as_ref()?.failure
    }

    pub fn fail_substitution(&mut self, why: ReasonId) {
        if let Some(trial) = &mut self.substitution.0 {
            trial.failure.get_or_insert(why);
        }
    }

    pub fn doubt_substitution(&mut self, why: ReasonId) {
        if let Some(trial) = &mut self.substitution.0 {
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
