//! Whether a table may be `static`, and a parameter `__grid_constant__`. Either is then one object for all
//! threads, and read-only. And whether a thread's array may become its part of a shared one.

use analysis::uses::Touch;
use ir::{Function, Op, Program, Scalar, Space, TypeId, TypeKind, VariableId};
use source::Span;
use syntax::written::Role;

use super::{Case, Judge};
use crate::fixes::texts::span_in;
use crate::fixes::{Move, Proposal};

impl Case<'_> {
    fn growth_if_shared(&self, Move { block, gap, .. }: Move) -> Option<u64> {
        self.user
            .program()
            .type_of(self.id)
            .size?
            .checked_add(gap.unwrap_or(0))?
            .checked_mul(gpu::volume(block))
    }

    /// Apart from its initialisation.
    fn writes(&self) -> impl Iterator<Item = &Touch> {
        let declaration = self.variable().declaration;
        self.uses.touches.iter().filter(move |touch| touch.writes && !declaration.contains(touch.span))
    }
}

/// Whether it holds only numbers that need no constructor. `half` and its kin have one.
fn is_plain_data(program: &Program, ty: TypeId) -> bool {
    let ty = &program.types[ty];
    match &ty.kind {
        TypeKind::Scalar(scalar) => !matches!(scalar, Scalar::F16 | Scalar::Bf16 | Scalar::Ptr),
        TypeKind::Array { element, .. } => is_plain_data(program, *element),
        TypeKind::Record { fields, .. } => {
            !ty.name.starts_with("__") && fields.iter().all(|field| is_plain_data(program, field.ty))
        }
        TypeKind::Pointer(_) | TypeKind::Opaque => false,
    }
}

impl Judge<'_> {
    pub(super) fn cannot_be_static(&self, case: &Case) -> bool {
        let (user, variable, texts) = (case.user, case.variable(), self.evidence.texts);
        let Some(owner) = case.owner() else { return true };
        let before = |name: Span, whole: Span| {
            let (name, parsed) = (user.now(name), user.now(Span { end: name.start, ..whole }));
            let written = texts.file(name.file).map(|written| written.before_name(name.range().start));
            written.map_or(parsed, |range| span_in(name.file, range).to(parsed))
        };
        let (head, specifiers) =
            (before(owner.span, owner.extent), before(variable.span, variable.declaration));
        // CUDA's own constants, such as `CUDART_INF_F`, may be calls.
        let is_call = |token: &str| token.starts_with("CUDART_");
        !is_plain_data(user.program(), variable.ty)
            || !variable.is_const
            || !self.has_constant_initialiser(case, owner, variable.declaration)
            || case.writes().next().is_some()
            || texts.may_hold(head, |token| matches!(token, "constexpr" | "consteval"))
            || texts.may_hold(specifiers, |token| matches!(token, "register" | "static" | "volatile"))
            || texts.may_hold(user.now(variable.declaration), is_call)
    }

    /// Whether nothing is read or called to fill it. A part of a local `const` object counts as read, though the IR
    /// has its value.
    fn has_constant_initialiser(&self, case: &Case, owner: &Function, declaration: Span) -> bool {
        let program = case.user.program();
        let is_constant = |id: VariableId| {
            let other = &program.variables[id];
            let is_earlier = other.declaration.start < declaration.start && other.space == Space::Local;
            other.name.is_empty()
                || !is_earlier
                || self
                    .evidence
                    .texts
                    .may_hold(case.user.now(other.declaration), |token| token == "constexpr")
                || program.type_of(id).scalar().is_some()
                    && self.has_constant_initialiser(case, owner, other.declaration)
        };
        let mut insts = owner.insts.values().filter(|inst| declaration.contains(inst.span));
        insts.all(|inst| match inst.op {
            Op::Const(_) | Op::Element { .. } | Op::Store { .. } | Op::Fill { .. } => true,
            Op::Address(id) => is_constant(id),
            // From a string, or from a temporary that is made there.
            Op::Copy { from, .. } => {
                matches!(owner[owner.root(from)].op, Op::Address(id) if program.variables[id].name.is_empty())
            }
            _ => false,
        })
    }

    pub(super) fn doubt_of_static(&self, cases: &[Case]) -> Option<String> {
        cases.iter().find_map(|case| {
            let owner = case.owner()?;
            if self.evidence.sources.text(case.user.now(owner.span)) != owner.name {
                return Some(format!(
                    "the function around `{}` may have to be `constexpr`",
                    case.variable().name
                ));
            }
            self.doubt_of_escape(case)
        })
    }

    pub(super) fn cannot_be_grid_constant(&self, case: &Case) -> bool {
        let (user, texts) = (case.user, self.evidence.texts);
        // Every prototype, explicit instantiation and specialisation would have to agree.
        let may_declare_it = |mention: &crate::fixes::texts::Mention| match texts.file(mention.span.file) {
            _ if mention.is_hidden => {
                texts.may_hold(mention.span, |token| matches!(token, "__global__" | "template"))
            }
            Some(written) => {
                let at = mention.span.range().start;
                matches!(written.neighbours(at), ["(" | ",", _] | [_, "(" | "<"])
                    && !written.is_in_expression(at)
            }
            None => true,
        };
        let own = user.now(user.root().span);
        !user.subject.target.arch.has_grid_constant
            || case.writes().next().is_some()
            || self.evidence.sources.text(own) != user.root().name
            || texts.all_mentions(&user.root().name).iter().any(|it| it.span != own && may_declare_it(it))
    }

    pub(super) fn doubt_of_grid_constant(&self, cases: &[Case]) -> Option<String> {
        cases.iter().find_map(|case| {
            let (user, variable) = (case.user, case.variable());
            let is_lent = !case.uses.holders.is_empty() || !case.uses.borrowers.is_empty();
            let shows_type = |token: &str| matches!(token, "decltype" | "typeof" | "__typeof__" | "mutable");
            if !variable.is_const
                && (is_lent || self.evidence.texts.may_hold(user.now(user.root().extent), shows_type))
            {
                return Some(format!(
                    "the code that uses `{}` may not compile once that is `const`",
                    variable.name
                ));
            }
            let excuses: &[Role] =
                if variable.is_const { &[Role::Read, Role::Measured] } else { &[Role::Measured] };
            self.doubt_of_escape(case)
                .or_else(|| self.unseen_mention(cases, user, case.id, excuses))
                .or_else(|| self.doubt_of_borrowers(cases, case))
        })
    }

    /// There will be one array for each thread, not for each call. In a column its elements are no longer
    /// neighbours, and a row is aligned only as an element is.
    pub(super) fn cannot_be_shared(&self, case: &Case, change: Move, proposal: &Proposal) -> bool {
        let (user, variable, texts) = (case.user, case.variable(), self.evidence.texts);
        let (Some(owner), Some(shape), Some(kernel)) = (case.owner(), case.dimensions(), case.kernel())
        else {
            return true;
        };
        let is_initial = |touch: &Touch| touch.writes && variable.declaration.contains(touch.span);
        let is_of_one_element = |touch: &Touch| {
            touch.at.subscripts.len() == shape.lengths.len()
                && touch.at.offset.min >= 0
                && touch.at.offset.max + touch.bytes <= shape.element_bytes.into()
        };
        let is_edited = |mention: Span| {
            let end = texts.file(mention.file).and_then(|it| it.subscripts(mention.range().start).pop());
            end.is_some_and(|last| {
                proposal.edits.iter().any(|edit| edit.span.range() == (last.end..last.end))
            })
        };
        let mut mentions = case.uses.mentions.iter().filter(|&&it| !variable.declaration.contains(it));
        let mut element = user.program().type_of(case.id);
        while let TypeKind::Array { element: inner, .. } = element.kind {
            element = &user.program().types[inner];
        }
        let is_made = || !case.uses.borrowers.is_empty() || case.uses.touches.iter().any(is_initial);
        let is_larger =
            |launch: &ir::Launch| (0..3).any(|axis| launch.block[axis] > Some(change.block[axis]));
        let mut touches = case.uses.touches.iter().filter(|touch| !is_initial(touch));
        let fits = match change.gap {
            None => touches.all(is_of_one_element) && mentions.all(|&mention| is_edited(user.now(mention))),
            Some(_) => touches.all(|touch| touch.align <= element.align),
        };
        let name = user.now(owner.span);
        let head =
            texts.file(name.file).map_or(name, |it| span_in(name.file, it.before_name(name.range().start)));
        (case.uses.escape.is_some() || case.uses.is_partial)
            || !fits
            || element.scalar().is_none() && (is_made() || !is_plain_data(user.program(), variable.ty))
            || kernel.launches.iter().any(is_larger)
            || case.growth_if_shared(change).is_none_or(|bytes| !case.has_room_for(bytes))
            || texts.may_hold(head, |token| matches!(token, "__host__" | "constexpr"))
    }

    pub(super) fn doubt_of_sharing(&self, cases: &[Case], case: &Case, change: Move) -> Option<String> {
        let block = change.block;
        let (user, launches) = (case.user, self.launches(case.user));
        if (0..3).any(|axis| launches.block[axis].max > block[axis].into()) {
            let (shape, why) =
                (crate::words::shape(block), launches.doubt.unwrap_or("the launches differ".into()));
            return Some(format!("no block may be larger than {shape}, and {why}"));
        }
        if self.evidence.sources.text(user.now(case.owner()?.span)) != case.owner()?.name {
            return Some(format!("the function around `{}` may run on the host too", case.variable().name));
        }
        let minds_reference = |token: &str| matches!(token, "decltype" | "typeof" | "goto" | "switch");
        if change.gap.is_some()
            && self.evidence.texts.may_hold(user.now(case.owner()?.extent), minds_reference)
        {
            return Some(format!("the code may not compile once `{}` is a reference", case.variable().name));
        }
        let launched = Case { user, id: case.id, launches, uses: Default::default() };
        (self.unseen_instance(case, true))
            .or_else(|| self.unseen_mention(cases, user, case.id, &[]))
            .or_else(|| self.doubt_of_borrowers(cases, case))
            .or_else(|| self.doubt_of_growth(&launched, case.growth_if_shared(change)?))
    }

    fn doubt_of_escape(&self, case: &Case) -> Option<String> {
        let place = self.place(case.user.now(case.uses.escape?));
        Some(format!("the address of `{}` goes out of sight {place}", case.variable().name))
    }
}
