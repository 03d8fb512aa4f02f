//! Which of two functions wins when the arguments fit both equally well.

use std::cmp::Ordering;

use smallvec::SmallVec;

use super::{Overload, Parameter, same_types};
use crate::context::{InstanceId, OverloadId, Sema};
use crate::templates::{Arg, Deduction};
use crate::types::{Kind, Ty};

/// A function, and how many of its parameters the call has arguments for.
pub type Contender = (InstanceId, usize);

type Parameters = SmallVec<[Parameter; 8]>;

impl Sema<'_> {
    pub fn is_preferred(&mut self, a: Contender, b: Contender) -> bool {
        let (mine, theirs) = (self[a.0].overload, self[b.0].overload);
        let order = match (self[mine].is_template(), self[theirs].is_template()) {
            (true, true) => self.partial_order([(mine, a.1), (theirs, b.1)]),
            (mine, theirs) => theirs.cmp(&mine),
        };
        if order.is_ne() {
            return order.is_gt();
        }
        let [x, y] = [a.0, b.0].map(|instance| self.constraints_of(instance));
        // Constraints decide only between functions whose parameters are the same.
        let are_twins =
            !(x.is_empty() && y.is_empty()) && same_types(&self.pattern(mine), &self.pattern(theirs));
        if are_twins && self.is_more_constrained(&x, &y) {
            return true;
        } else if are_twins && self.is_more_constrained(&y, &x) {
            return false;
        }
        // The user's function hides the prelude's, and a class's own member the one that it takes from a base.
        let standing = |overload: &Overload| !overload.text.extent.is_builtin();
        let hides = match (self[mine].class, self[theirs].class) {
            (Some(mine), Some(theirs)) => mine != theirs && self.derives_from(mine, theirs),
            _ => false,
        };
        (standing(&self[mine]), hides) > (standing(&self[theirs]), false)
    }

    /// Greater if the first template is the more specialised.
    pub(super) fn partial_order(&mut self, both: [(OverloadId, usize); 2]) -> Ordering {
        if let Some(&known) = self.choices.orders.get(&both) {
            return known;
        }
        let (cuts, order) = (self.cuts(), self.compare_patterns(both));
        if self.cuts() == cuts {
            self.choices.orders.insert(both, order);
        }
        order
    }

    fn compare_patterns(&mut self, both: [(OverloadId, usize); 2]) -> Ordering {
        let count = both[0].1.min(both[1].1);
        // Against an operator that is a member, the first parameter of one that is not has no counterpart.
        let [a, b] = both.map(|(overload, own)| -> Parameters {
            self.pattern(overload).iter().skip(own - count).take(count).copied().collect()
        });
        let [(mine, _), (theirs, _)] = both;
        match (self.accepts_all_of(theirs, &b, &a), self.accepts_all_of(mine, &a, &b)) {
            (true, true) => {}
            (is_narrower, is_wider) => return is_narrower.cmp(&is_wider),
        }
        let references = || a.iter().zip(&b).map(|(a, b)| self.order_of_references(a.ty, b.ty));
        let by_references = references().any(Ordering::is_gt).cmp(&references().any(Ordering::is_lt));
        let has_pack =
            |overload: OverloadId| self[overload].text.signature.params.iter().any(|param| param.is_pack);
        by_references.then(has_pack(theirs).cmp(&has_pack(mine)))
    }

    /// `const T&` is narrower than `T&`, and that than `T&&`. A parameter taken by value is on a par with any.
    fn order_of_references(&self, a: Ty, b: Ty) -> Ordering {
        let strictness = |ty| match self.kind(ty) {
            Kind::Reference(to) => Some((true, to.is_const, to.is_volatile)),
            Kind::RvalueReference(to) => Some((false, to.is_const, to.is_volatile)),
            _ => None,
        };
        strictness(a).zip(strictness(b)).map_or(Ordering::Equal, |(a, b)| a.cmp(&b))
    }

    fn accepts_all_of(&mut self, wide: OverloadId, own: &[Parameter], narrow: &[Parameter]) -> bool {
        let Overload { header, text, .. } = self[wide];
        let mut deduction = Deduction::for_ordering(header).with_invented(header, &text.signature.params);
        let as_arg = |parameter: &Parameter| match Arg::Type(self.referent(parameter.ty).plain()) {
            arg if parameter.is_open_pack => Arg::Expansion(arg.into()),
            arg => arg,
        };
        let (mut patterns, args): (Vec<_>, Vec<_>) =
            (own.iter().map(as_arg).collect(), narrow.iter().map(as_arg).collect());
        // Two parameters that name nothing of their templates have no say.
        let is_fixed = |arg: &Arg| self.gaps_in(std::slice::from_ref(arg)).is_none();
        patterns
            .iter_mut()
            .zip(&args)
            .filter(|(a, b)| is_fixed(a) && is_fixed(b))
            .for_each(|(a, b)| *a = b.clone());
        deduction.match_args(self.view(), &patterns, &args)
    }
}
