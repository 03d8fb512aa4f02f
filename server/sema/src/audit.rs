//! For those who work on this crate: where it disagrees with a compiler, and how it came there.
//!
//! Code that compiles has no failing `static_assert`, so one that fails here shows a fault of ours, close
//! to its cause. An audit evaluates them, which a check never does. `examples/audit.rs` prints one.

use rustc_hash::{FxHashMap, FxHashSet};
use source::Span;
use syntax::ast::{DeclKind, Expr, ExprKind};

use crate::context::{InstanceId, ReasonId, Sema};
use crate::overloads::OverloadSet;

/// A place, and what there is to say of it.
pub type Remark = (Span, String);

#[derive(Default)]
pub struct Audit {
    /// How many `static_assert`s were found to hold.
    pub passed: usize,
    /// The other `static_assert`s, and what the kernels reach that is not understood: each with its causes.
    pub faults: Vec<Vec<Remark>>,
    /// The functions that are being lowered, outermost first.
    lowering: Vec<InstanceId>,
    causes: FxHashMap<ReasonId, Vec<Remark>>,
    reported: FxHashSet<ReasonId>,
}

impl<'a> Sema<'a> {
    pub fn audit_function<T>(&mut self, instance: InstanceId, work: impl FnOnce(&mut Self) -> T) -> T {
        self.audit.iter_mut().for_each(|audit| audit.lowering.push(instance));
        let result = work(self);
        self.audit.iter_mut().for_each(|audit| _ = audit.lowering.pop());
        result
    }

    fn audit_trail(&mut self) -> Vec<Remark> {
        const SHOWN: usize = 12;
        let lowering = self.audit.as_ref().map(|audit| audit.lowering.clone()).unwrap_or_default();
        let remark = |&instance: &InstanceId| {
            let text = self[self[instance].overload].text;
            (text.name_span, format!("in {}{}", text.name, self.spell_args(&self[instance].args.clone())))
        };
        lowering.iter().rev().take(SHOWN).map(remark).collect()
    }

    pub fn audit_reason(&mut self, why: ReasonId) {
        if self.audit.as_ref().is_some_and(|audit| !audit.causes.contains_key(&why)) {
            let trail = self.audit_trail();
            self.audit.iter_mut().for_each(|audit| _ = audit.causes.insert(why, trail.clone()));
        }
    }

    /// Adds to a call that nothing takes what each overload failed with last.
    pub fn audit_call(&mut self, why: ReasonId, set: &OverloadSet) {
        if self.audit.is_none() || self.is_substituting() {
            return;
        }
        let mut remarks = Vec::new();
        for &overload in set.overloads.iter() {
            if let Some(failure) = self[overload].last_failure {
                let text = format!("a candidate failed last because {}", self.reason_text(failure));
                remarks.push((self[overload].text.name_span, text));
            }
        }
        remarks.extend(self.audit_trail());
        self.audit.iter_mut().for_each(|audit| _ = audit.causes.insert(why, remarks.clone()));
    }

    pub fn audit_assertion(&mut self, condition: &'a Expr) {
        if self.audit.is_none() {
            return;
        }
        match self.truth(condition) {
            Ok(true) => self.audit.iter_mut().for_each(|audit| audit.passed += 1),
            Ok(false) => {
                let head = (condition.span, format!("a static_assert fails{}", self.operands_of(condition)));
                let fault = [vec![head], self.audit_trail()].concat();
                self.audit.iter_mut().for_each(|audit| audit.faults.push(fault.clone()));
            }
            Err(why) => self.audit_fault(condition.span, "a static_assert", why),
        }
    }

    /// The two sides of a comparison, or the arguments of a trait such as `is_same_v<A, B>`.
    fn operands_of(&mut self, condition: &'a Expr) -> String {
        let args = match &condition.kind {
            ExprKind::Binary(_, a, b) => {
                [a, b].map(|side| self.constant(|sema| sema.expr(side))).into_iter().collect()
            }
            ExprKind::Path(path) => {
                let mut segments = path.qualifiers.iter().chain([&path.last]);
                self.resolve_args(segments.find_map(|segment| segment.args.as_deref()).unwrap_or_default())
            }
            _ => Default::default(),
        };
        format!(" for {}", self.spell_args(&args))
    }

    fn audit_fault(&mut self, span: Span, what: &str, why: ReasonId) {
        let cause = (self[why].span, format!("because {}", self.reason_text(why)));
        if let Some(audit) = &mut self.audit
            && audit.reported.insert(why)
        {
            let causes = audit.causes.get(&why).cloned().unwrap_or_default();
            audit.faults.push([vec![(span, format!("{what} is not understood")), cause], causes].concat());
        }
    }

    /// Once the kernels are lowered.
    pub fn finish_audit(&mut self) {
        let unit = self.unit;
        for id in unit.items().filter(|&id| unit.item(id).span.file == unit.files[0]) {
            let namespace = self.namespace(&unit.item(id).namespace);
            for decl in unit.declarations(id) {
                if let DeclKind::StaticAssert(condition) = &decl.kind {
                    self.renew_budget();
                    let scope = self.scope_at(namespace, Some(id));
                    self.within(scope, |sema| sema.audit_assertion(condition));
                }
            }
        }
        let kernels: Vec<_> = self.program.kernels.iter().map(|kernel| kernel.function).collect();
        for function in Vec::from_iter(kernels.into_iter().flat_map(|kernel| self.program.reachable(kernel)))
        {
            if let Some(why) = self.instance_of.get(&function).and_then(|&id| self[id].first_unknown) {
                let ir::Function { extent: span, name, .. } = &self.program.functions[function];
                self.audit_fault(*span, &format!("`{name}`"), why);
            }
        }
    }
}
