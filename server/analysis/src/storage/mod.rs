//! Where each variable lives, and why.
//!
//! `survey` finds what stands in the way of splitting each local variable, `nvvm` judges that,
//! and `ptxas` whether the frame that is left turns back into registers.

pub(crate) mod callees;
mod facts;
mod frame;
mod nvvm;
mod ptxas;
mod registers;
mod slow_paths;
mod survey;
mod trace;

use ir::{FunctionId, Inline, Op, Space, VariableId};
use opt::Origin;
use opt::thresholds::saved_by_a_callee;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Subject;
pub use facts::*;
use frame::Library;
use nvvm::Resident;
use ptxas::Decision;
use source::Span;
use survey::Survey;

/// The functions behind one subject's calls through pointers that are analysed.
const MOST_TARGETS: usize = 64;

pub fn analyse(subject: &Subject) -> Storage {
    let survey = Survey::new(subject, subject.program.functions[subject.function].inline == Inline::Never);
    let mut storage = of_own_code(&survey);
    add_indirect_callees(&survey, &mut storage);
    storage
}

/// Analyses each function that a call through a pointer may reach. The largest frame counts.
fn add_indirect_callees(survey: &Survey, storage: &mut Storage) {
    let Subject { program, target, .. } = survey.subject;
    let mut targets = Vec::new();
    let mut is_known = add_targets(survey, None, &mut targets);
    let mut largest: Option<FramePart> = None;
    for next in 0..MOST_TARGETS {
        let Some(&(function, span)) = targets.get(next) else { break };
        let compiled = &opt::compile(program, function, target);
        let survey = Survey::new(&Subject { program, function, kernel: None, compiled, target }, true);
        let Storage { mut variables, frame, .. } = of_own_code(&survey);
        is_known &= add_targets(&survey, Some(span), &mut targets) && frame.bytes.is_some();
        variables.retain(|placement| storage.of(placement.variable).is_none());
        // The callee's arguments are not the kernel's, and what each caller passes is not followed.
        let is_passed = |origin: &Origin| matches!(origin, Origin::Argument(_) | Origin::Parameter(_));
        for placement in variables.iter_mut().filter(|it| it.points_into.iter().any(is_passed)) {
            placement.points_into.clear();
        }
        storage.variables.extend(variables);

        let mut needs_scratch = survey.touches_memory;
        survey
            .function
            .walk(&survey.function.body, &mut |_, inst| needs_scratch |= survey.has_slow_path(inst));
        let saved = saved_by_a_callee(registers::live_words(&survey, &[]), needs_scratch);
        let bytes = frame.bytes.unwrap_or(0).saturating_add(saved);
        if bytes > largest.map_or(0, |largest| largest.bytes) {
            largest = Some(FramePart { kind: FramePartKind::Indirect(function), bytes, span });
        }
    }
    storage.frame.extend(largest);
    storage.frame.bytes.take_if(|bytes| *bytes == 0 && !(is_known && targets.len() <= MOST_TARGETS));
}

/// Adds each new one with its call, or with `outer`. Gives whether every call has a target.
fn add_targets(survey: &Survey, outer: Option<Span>, targets: &mut Vec<(FunctionId, Span)>) -> bool {
    let function = survey.function;
    let calls = survey.calls.iter().filter(|(call, _)| matches!(function[*call].op, Op::CallIndirect { .. }));
    let mut places = FxHashSet::default();
    let mut is_known = true;
    for &(call, _) in calls.filter(|(call, _)| places.insert(function[*call].span)) {
        let mut found = callees::targets(survey.program(), function, call);
        is_known &= !found.is_empty();
        found.retain(|id| targets.iter().take(MOST_TARGETS).all(|(known, _)| known != id));
        targets.extend(found.into_iter().map(|id| (id, outer.unwrap_or(function[call].span))));
    }
    is_known
}

fn of_own_code(survey: &Survey) -> Storage {
    let subject = &survey.subject;
    let mentioned = mentioned(subject);
    let residents = nvvm::residents(survey);
    let in_frame =
        mentioned.iter().filter_map(|id| residents.get(id)).filter(|one| !one.explanation.is_unknown());
    let library = Library::new(survey);
    let decision = ptxas::decide(survey, &in_frame.collect::<Vec<_>>(), &library);
    let shared = opt::shared_layout(subject.program, survey.function);

    let parameters = survey
        .function
        .parameters
        .iter()
        .filter_map(|it| Some((it.variable?, it.is_grid_constant)))
        .collect();
    let judge = Judge { survey, residents: &residents, decision: &decision, shared: &shared, parameters };
    let mut variables: Vec<Placement> = mentioned.into_iter().map(|id| judge.place(id)).collect();
    let mut frame = lay_out(survey, &variables, library, &decision);
    variables.retain(|placement| {
        let variable = &subject.program.variables[placement.variable];
        !variable.span.is_builtin() && (!variable.name.is_empty() || placement.place == Place::Local)
    });

    let arrays = variables.iter().filter(|one| one.reason == Reason::ConstantOffsets).map(|one| one.variable);
    let registers = registers::estimate(survey, &decision.promoted, arrays.collect());
    let spills =
        FramePart { kind: FramePartKind::Spills, bytes: registers.spill_bytes, span: registers.peak };
    frame.extend((spills.bytes > 0).then_some(spills));
    Storage { variables, frame, shared, registers }
}

/// The variables of the function and of its callees, and then the others that they use.
fn mentioned(subject: &Subject) -> Vec<VariableId> {
    let compiled = subject.compiled;
    let functions = compiled.notes.inlined.iter().map(|&id| &subject.program.functions[id]);
    let used = functions.flat_map(|function| function.insts.values()).filter_map(|inst| match inst.op {
        Op::Address(id) => Some(id),
        _ => None,
    });
    let mut seen = FxHashSet::default();
    compiled.expanded.variables.iter().copied().chain(used).filter(|&id| seen.insert(id)).collect()
}

fn lay_out(survey: &Survey, variables: &[Placement], library: Library, decision: &Decision) -> Frame {
    let subject = survey.subject;
    let mut locals: Vec<_> = variables.iter().filter(|placement| placement.place == Place::Local).collect();
    // Inlining puts a callee's variables before its caller's.
    locals.sort_by_key(|placement| {
        subject.program.variables[placement.variable].owner == Some(subject.function)
    });
    let mut parts =
        Vec::from_iter(library.float_reduction.filter(|_| decision.keeps_frame() || subject.target.debug));
    parts.extend(locals.into_iter().map(|placement| FramePart {
        kind: FramePartKind::Variable(placement.variable),
        bytes: placement.bytes.unwrap_or(0),
        span: subject.program.variables[placement.variable].span,
    }));
    parts.extend(library.printf);
    parts.extend(library.callees);
    let bytes = frame::size(survey, &parts);
    let is_in_doubt =
        survey.has_opaque || variables.iter().any(|placement| placement.place == Place::Unknown);
    Frame { bytes: (bytes > 0 || !is_in_doubt).then_some(bytes), parts }
}

struct Judge<'s, 'a> {
    survey: &'s Survey<'a>,
    residents: &'s FxHashMap<VariableId, Resident>,
    decision: &'s Decision,
    shared: &'s SharedLayout,
    /// Each with whether it is `__grid_constant__`.
    parameters: FxHashMap<VariableId, bool>,
}

impl Judge<'_, '_> {
    fn place(&self, id: VariableId) -> Placement {
        let subject = self.survey.subject;
        let (notes, ty) = (&subject.compiled.notes, subject.program.type_of(id));
        let (place, reason) = self.without_frame(id);
        let is_close = reason == Reason::ConstantOffsets && notes.barely_unrolled.contains(&id);
        let mut placement = Placement {
            variable: id,
            place,
            certainty: if is_close { Certainty::Likely } else { Certainty::Certain },
            bytes: ty.size,
            reason,
            causes: Vec::new(),
            cure: None,
            points_into: notes
                .pointees
                .get(&id)
                .filter(|_| ty.scalar().is_some())
                .cloned()
                .unwrap_or_default(),
        };
        if let Some(resident) = self.residents.get(&id) {
            self.in_frame(resident, &mut placement);
        }
        let is_in_memory = ty.scalar().is_none() || notes.addressed.contains(&id);
        let is_automatic = subject.program.variables[id].space == Space::Local && !self.is_grid_constant(id);
        if subject.target.debug && is_automatic && is_in_memory && placement.place != Place::Local {
            let (place, reason, certainty) = (Place::Local, Reason::DebugBuild, Certainty::Certain);
            return Placement { place, reason, certainty, causes: Vec::new(), cure: None, ..placement };
        }
        placement
    }

    fn is_grid_constant(&self, id: VariableId) -> bool {
        self.parameters.get(&id) == Some(&true)
    }

    fn without_frame(&self, id: VariableId) -> (Place, Reason) {
        let subject = self.survey.subject;
        let variable = &subject.program.variables[id];
        let is_parameter = self.parameters.contains_key(&id);
        match variable.space {
            Space::Shared
                if variable.is_dynamic || self.shared.offsets.iter().any(|&(used, _)| used == id) =>
            {
                (Place::Shared, Reason::Declared)
            }
            Space::Shared => (Place::Removed, Reason::NeverRead),
            Space::Global => (Place::Global, Reason::Declared),
            Space::Constant => (Place::Constant, Reason::Declared),
            Space::Host => (Place::Removed, Reason::Folded),
            Space::Param => (Place::Param, Reason::Parameter),
            Space::Local if is_parameter && subject.kernel.is_some() => (Place::Param, Reason::Parameter),
            Space::Local if self.is_never_read(id) => (Place::Removed, Reason::NeverRead),
            Space::Local if subject.program.type_of(id).scalar().is_some() => {
                (Place::Register, Reason::Scalar)
            }
            Space::Local => (Place::Register, Reason::ConstantOffsets),
        }
    }

    /// The front end folds the reads of a `const`, and code that is not understood may hide some.
    fn is_never_read(&self, id: VariableId) -> bool {
        let subject = self.survey.subject;
        !subject.compiled.notes.read.contains(&id)
            && self.survey.locals.get(&id).is_none_or(|usage| usage.obstacles.is_empty())
            && !subject.program.variables[id].is_const
            && !self.survey.has_opaque
    }

    fn in_frame(&self, resident: &Resident, placement: &mut Placement) {
        let explanation = &resident.explanation;
        placement.causes = explanation.causes.clone();
        let refusal = self.decision.refusal(self.survey, resident);
        if explanation.is_unknown() || refusal.is_none() && resident.doubt.is_some() {
            placement.causes.extend(resident.doubt.clone().filter(|_| !explanation.is_unknown()));
            (placement.place, placement.reason) = (Place::Unknown, Reason::Unknown);
            return;
        }
        // A device function on its own may yet be called with constants.
        let is_from_caller = |cause: &Cause| {
            matches!(cause.kind, CauseKind::Argument(_) | CauseKind::Loaded(_) | CauseKind::Computed)
        };
        let depends_on_caller = self.survey.subject.kernel.is_none()
            && !self.survey.is_called
            && explanation.causes.iter().any(is_from_caller);
        let is_close =
            self.decision.is_close || refusal.is_some() && (explanation.is_close || depends_on_caller);
        placement.certainty = if is_close { Certainty::Likely } else { Certainty::Certain };
        match refusal {
            Some(refusal) => {
                (placement.place, placement.reason) = (Place::Local, Reason::Kept(refusal));
                placement.cure = Some(explanation.cure.clone());
            }
            None if placement.place == Place::Param => placement.reason = Reason::Promoted,
            None => (placement.place, placement.reason) = (Place::Register, Reason::Promoted),
        }
    }
}
