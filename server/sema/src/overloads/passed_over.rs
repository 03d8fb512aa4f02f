//! The templates among some overloads that need not be tried.
//!
//! Trying one deduces its arguments and substitutes them, which may make many classes. A library has a dozen
//! overloads of `get`, and most either take another kind of object or are a last resort.

use std::cmp::Ordering;

use super::select::Candidate;
use crate::context::{OverloadId, Sema};
use crate::lower::{Form, Val};
use crate::types::Kind;

impl Sema<'_> {
    /// Whether the first parameter is to be deduced as an instance of a class template that the argument is not.
    pub(super) fn takes_other_class(&mut self, overload: OverloadId, explicit: usize, first: &Val) -> bool {
        let parameter = self.pattern(overload).first().copied().filter(|parameter| !parameter.is_open_pack);
        let Some(pattern) = parameter.map(|parameter| self.referent(parameter.ty)) else { return false };
        let Some(wanted) = self.view().template_to_match(pattern) else { return false };
        let is_other = match (&first.form, self.kind(first.ty)) {
            (Form::List(_) | Form::Functions(_), _) | (_, Kind::Opaque(_)) => false,
            (_, Kind::Class(class)) => {
                let is_wanted =
                    |sema: &Self, class| sema.view().origin(class).is_some_and(|it| it.0 == wanted);
                !is_wanted(self, class) && !self.ancestry(class).iter().any(|&base| is_wanted(self, base))
            }
            _ => true,
        };
        // Where all its parameters are given, the argument may convert to it.
        is_other && self.view().has_placeholder_from(pattern, explicit)
    }

    /// Whether nothing could fit any of these operands better, and nothing about the candidate is in doubt.
    pub(super) fn is_perfect<'v>(
        &self,
        candidate: &Candidate,
        mut operands: impl Iterator<Item = &'v Val>,
    ) -> bool {
        let instance = &self[candidate.instance];
        let is_sure =
            |it: &Val| self.gaps(it.ty).is_none() && !matches!(it.form, Form::List(_) | Form::Functions(_));
        candidate.ranks.iter().all(|rank| rank.is_perfect())
            && instance.doubt.is_none()
            && !self[instance.overload].text.extent.is_builtin()
            && instance.parameters.iter().all(|parameter| self.gaps(parameter.ty).is_none())
            && operands.all(is_sure)
    }

    /// Whether a template would lose to a perfect candidate even if it fitted as well.
    pub(super) fn cannot_beat(
        &mut self,
        (overload, count): (OverloadId, usize),
        perfect: &Candidate,
    ) -> bool {
        let own = self[perfect.instance].overload;
        !self[own].is_template()
            || self.partial_order([(own, perfect.count), (overload, count)]) == Ordering::Greater
    }
}
