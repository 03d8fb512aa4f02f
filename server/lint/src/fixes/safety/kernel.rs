//! Whether a kernel may be promised aligned arguments, and whether its threads may trade places.
//!
//! Two fixes change a kernel as a whole. One tells nvcc that its arguments are aligned, which is safe only if
//! every launch keeps that promise. The other swaps `threadIdx.x` and `threadIdx.y`, which is safe only if
//! nothing depends on which threads share a warp. Each check gives its doubt in words, or none.

use analysis::uses::plain_variables;
use ir::{
    Argument, Builtin, Function, Intrinsic, Launch, Manner, Memory, Op, OpenSource, Scalar, Slot, Space,
    Sync, UnknownKind,
};
use source::Span;

use super::{Judge, User, Verdict};
use crate::fixes::Promise;
use crate::fixes::promises::is_length;
use crate::fixes::texts::span_in;

/// Every allocation of the runtime's starts at a multiple of this.
const ALLOCATED_ALIGNMENT: u64 = 256;
const PARSERS: [&str; 8] = ["atoi", "atol", "atoll", "stoi", "stol", "stoul", "strtol", "strtoul"];

impl<'a> Judge<'a> {
    fn instances_of(&self, kernel: Span) -> Vec<&'a User<'a>> {
        self.evidence.users.iter().filter(|user| user.now(user.root().span) == kernel).collect()
    }

    pub(super) fn verdict_of_promises(
        &self,
        kernel: Span,
        promises: &[Promise],
        restricted: &[usize],
    ) -> Verdict {
        let users = self.instances_of(kernel);
        let launches = || {
            let own = |user: &&'a User<'a>| {
                let user = *user;
                user.subject.kernel.into_iter().flat_map(|it| &it.launches).map(move |launch| (user, launch))
            };
            users.iter().flat_map(own)
        };
        let (mut needs, mut doubt) = (Vec::new(), None);
        for promise in promises {
            let Some(name) = users.iter().map(|user| name_if_fit(user, promise)).min().flatten() else {
                return Verdict::Harm;
            };
            let need = match promise.is_address {
                true => format!("`{name}` must be aligned to {} bytes", promise.multiple),
                false => format!("`{name}` must be a multiple of {}", promise.multiple),
            };
            let is_hopeless = |(user, launch)| match is_kept(launch, promise) {
                Some(is_kept) => !is_kept,
                None => is_computed(launch, promise) && !self.is_parsed(user, launch, promise),
            };
            if launches().any(is_hopeless) {
                return Verdict::Harm;
            }
            let of_launch = |(user, launch)| self.doubt_of_argument(user, launch, promise);
            let of_user = |user: &&User| {
                let (root, is_launched) =
                    (user.root(), |it: &User| it.root().template_args == user.root().template_args);
                match self.unseen_use(root) {
                    Some(span) => Some(format!("a launch {} was not analysed", self.place(span))),
                    None if launches().any(|(other, _)| is_launched(other)) => None,
                    None => Some(format!("no launch of `{}` was found", root.name)),
                }
            };
            let why = launches().find_map(of_launch).or_else(|| users.iter().find_map(of_user));
            needs.extend(why.is_some().then_some(need));
            doubt = doubt.or(why);
        }
        for &parameter in restricted {
            let promise = Promise { parameter, is_address: true, multiple: 1 };
            let name = users.iter().map(|user| name_if_fit(user, &promise)).min().flatten();
            let Some(name) =
                name.filter(|_| !launches().any(|(_, launch)| is_passed_twice(launch, parameter)))
            else {
                return Verdict::Harm;
            };
            needs.push(format!("`{name}` must overlap no other buffer"));
        }
        needs.extend(doubt.map(|why| format!("and {why}")));
        let doubt = (!needs.is_empty()).then(|| needs.join(", "));
        let of_promise = |promise| users.iter().find_map(|user| self.doubt_of_assignment(user, promise));
        doubt.or_else(|| promises.iter().find_map(of_promise)).map_or(Verdict::Safe, Verdict::Doubt)
    }

    fn doubt_of_argument(&self, user: &User, launch: &Launch, promise: &Promise) -> Option<String> {
        let (span, texts) = (user.now(launch.span), self.evidence.texts);
        let place = self.place(span);
        if is_kept(launch, promise).is_none() {
            return Some(match promise.is_address {
                true => format!("no allocation in sight shows that for the launch {place}"),
                false => format!("the launch {place} gives no constant for it"),
            });
        }
        if promise.is_address && launch.open.has_moving_pointer {
            return Some(format!("a loop changes a pointer of the launch {place}"));
        }
        if texts.file(span.file).is_none() || self.builds.has_branches(span) {
            return Some(format!("another build may change the launch {place}"));
        }
        let argument = self.argument_of(span, promise.parameter).unwrap_or(span);
        if let Some(open) = self.builds.open_name(argument, |_| true) {
            return Some(format!("the launch {place} depends on `{open}`, which another build may change"));
        }
        let why = self.builds.outside_origin(argument, user.now(user.root().span).file)?;
        Some(format!("the launch {place} may be given anything, as {why}"))
    }

    /// Whether a length is a variable that is only ever set from text, as from a command line, or to a multiple.
    fn is_parsed(&self, user: &User, launch: &Launch, promise: &Promise) -> bool {
        let values = self
            .argument_of(user.now(launch.span), promise.parameter)
            .and_then(|it| self.builds.values_of(it));
        let is_parse = |value: &&str| {
            let (callee, rest) = value.trim_start_matches("std::").split_once('(').unwrap_or_default();
            PARSERS.contains(&callee) && rest.find(')') == Some(rest.len().saturating_sub(1))
        };
        let is_multiple =
            |value: &str| value.parse().is_ok_and(|it: u64| it.is_multiple_of(promise.multiple));
        values.is_some_and(|all| {
            all.iter().any(is_parse) && all.iter().all(|it| is_parse(it) || is_multiple(it))
        })
    }

    /// The text of one argument of a launch with `<<<` and `>>>`.
    fn argument_of(&self, launch: Span, position: usize) -> Option<Span> {
        let written = self.evidence.texts.file(launch.file)?;
        let close = launch.range().start + written.text(launch.range()).rfind(">>>")? + ">>>".len();
        let (mut depth, mut commas, mut taken) = (0, 0, Vec::new());
        for word in written.words(close..launch.range().end) {
            match word.name.as_str() {
                // A template's arguments, or a macro, may hold more commas or fewer than are seen.
                "<" | "..." => return None,
                "(" | "[" | "{" => depth += 1,
                ")" | "]" | "}" => depth -= 1,
                "," if depth == 1 => commas += 1,
                _ if depth == 1 && self.evidence.texts.expansion(word.name).iter().any(|it| *it == ",") => {
                    return None;
                }
                _ => taken.extend((commas == position).then_some(word.span)),
            }
        }
        taken.into_iter().reduce(Span::to)
    }

    /// A parameter that is assigned to cannot be `const`.
    fn doubt_of_assignment(&self, user: &User, promise: &Promise) -> Option<String> {
        let id = user.root().parameters.get(promise.parameter)?.variable?;
        let (variable, extent) = (&user.program().variables[id], user.now(user.root().extent));
        if self
            .builds
            .has_branches(span_in(extent.file, extent.range().start..user.now(variable.span).range().end))
        {
            return Some(format!("an `#if` decides what `{}` is", variable.name));
        }
        let shows_type =
            || self.evidence.texts.may_hold(extent, |token| matches!(token, "decltype" | "typeof"));
        (variable.is_const && (shows_type() || !plain_variables(user.program(), user.root()).contains(&id)))
            .then(|| format!("the code that uses `{}` may rely on its being `const`", variable.name))
    }

    pub(super) fn verdict_of_swap(&self, kernel: Span, needs_square: bool) -> Verdict {
        let users = self.instances_of(kernel);
        let is_broken = |user: &&User| {
            let mut launches = user.subject.kernel.into_iter().flat_map(|kernel| &kernel.launches);
            let is_oblong =
                |launch: &Launch| launch.block[0].zip(launch.block[1]).is_some_and(|(x, y)| x != y);
            let reads_elsewhere = |inst: &ir::Inst| {
                let word = || self.evidence.sources.text(user.now(inst.span));
                matches!(inst.op, Op::Builtin(Builtin::ThreadIdx(0 | 1)))
                    && !(user.now(user.root().extent).contains(user.now(inst.span))
                        && word().starts_with("threadIdx"))
            };
            let mut insts = user.functions().flat_map(|function| function.insts.values());
            insts.any(|inst| knows_its_warp(&inst.op) || reads_elsewhere(inst))
                || !user.facts.hazards.is_empty()
                || needs_square && launches.any(is_oblong)
        };
        if users.is_empty() || users.iter().any(is_broken) {
            return Verdict::Harm;
        }
        let doubt = users.iter().find_map(|user| self.doubt_of_swap(user, needs_square));
        doubt.map_or(Verdict::Safe, Verdict::Doubt)
    }

    fn doubt_of_swap(&self, user: &User, needs_square: bool) -> Option<String> {
        let (root, launches) = (user.root(), self.launches(user));
        let [x, y, _] = launches.block;
        if needs_square && (x != y || x.min != x.max) {
            let why = launches.doubt.unwrap_or("the launches differ".to_owned());
            return Some(format!("the block must be square, and {why}"));
        }
        if user.subject.kernel.is_none_or(|kernel| kernel.is_generic) {
            return Some(format!("no instance of `{}` is known", root.name));
        }
        if let Some(span) =
            Some(root).filter(|it| !it.template_args.is_empty()).and_then(|it| self.unseen_use(it))
        {
            return Some(format!("a use of `{}` {} was not analysed", root.name, self.place(span)));
        }
        let has_shared = user.facts.accesses.accesses.iter().any(|access| access.space == Space::Shared);
        if has_shared && !user.facts.gaps.is_empty() {
            return Some(format!(
                "`{}` was not fully checked for races between the lanes of a warp",
                root.name
            ));
        }
        user.functions().find_map(|function| self.doubt_of_lanes(user, function))
    }

    /// What may depend on which threads share a warp, in this build or another.
    fn doubt_of_lanes(&self, user: &User, function: &Function) -> Option<String> {
        let of_inst = |inst: &ir::Inst| {
            let what = match &inst.op {
                Op::Atomic { .. } => "the atomics come in another order",
                Op::Load { access, .. } | Op::Store { access, .. } if access.manner == Manner::Volatile => {
                    "a `volatile` access may rely on which threads share a warp"
                }
                Op::Intrinsic(Intrinsic::Printf, _) => "threads print in another order",
                Op::Unknown(unknown, _) if unknown.kind != UnknownKind::Constant => {
                    "some code was not understood"
                }
                Op::CallIndirect { .. } => "a call through a pointer was not followed",
                _ => return None,
            };
            Some(format!(
                "{what} in `{}`",
                if inst.span.is_builtin() { &user.root().name } else { &function.name }
            ))
        };
        let (texts, extent) = (self.evidence.texts, user.now(function.extent));
        let is_about_lanes = |token: &syntax::Name| {
            ["threadIdx", "__shfl", "__ballot", "__syncwarp", "asm"]
                .iter()
                .any(|it| token.as_str().starts_with(it))
        };
        let mut words = texts.file(extent.file).into_iter().flat_map(|written| written.words(extent.range()));
        let may_differ = self.builds.varies(extent, user.now(user.root().span))
            || self.builds.has_open_constexpr_if(extent)
            || words.any(|word| texts.expansion(word.name).iter().any(is_about_lanes));
        let of_text =
            || may_differ.then(|| format!("another build may change what `{}` does", function.name));
        function.insts.values().find_map(of_inst).or_else(of_text)
    }
}

/// None if the parameter is of another kind in this instance.
fn name_if_fit<'a>(user: &User<'a>, promise: &Promise) -> Option<&'a str> {
    let parameter = user.root().parameters.get(promise.parameter).filter(|it| !it.is_grid_constant)?;
    let ty = &user.program().types[parameter.ty];
    let fits = if promise.is_address { ty.scalar() == Some(Scalar::Ptr) } else { is_length(ty) };
    fits.then_some(&user.program().variables[parameter.variable?].name)
}

/// None if that is not known.
fn is_kept(launch: &Launch, promise: &Promise) -> Option<bool> {
    match launch.arguments.get(promise.parameter)? {
        Argument::Bits(bits) => Some(bits.is_multiple_of(promise.multiple)),
        Argument::Buffer { name, offset, .. } => {
            let buffer = launch.buffer(name).filter(|buffer| buffer.made.is_some())?;
            let is_allocated = matches!(buffer.memory, Memory::Device | Memory::Managed | Memory::Pinned);
            (is_allocated && ALLOCATED_ALIGNMENT.is_multiple_of(promise.multiple))
                .then(|| offset.unsigned_abs().is_multiple_of(promise.multiple))
        }
        _ => None,
    }
}

fn is_passed_twice(launch: &Launch, parameter: usize) -> bool {
    let buffer = |argument: &Argument| match argument {
        Argument::Buffer { name, .. } => Some(name.clone()),
        _ => None,
    };
    let own = launch.arguments.get(parameter).and_then(buffer);
    own.is_some() && launch.arguments.iter().filter(|it| buffer(it) == own).count() > 1
}

/// Whether the host works a length out in a loop or from its data. Its caller could then not choose a multiple.
fn is_computed(launch: &Launch, promise: &Promise) -> bool {
    let is_given = |formula| ir::open_numbers([formula]).iter().all(|it| it.source == OpenSource::Given);
    !promise.is_address && !launch.formula(Slot::Argument(promise.parameter)).is_some_and(is_given)
}

/// Whether an operation depends on which threads share a warp.
fn knows_its_warp(op: &Op) -> bool {
    use Intrinsic as I;
    matches!(op.sync(), Sync::Exchange | Sync::Warp | Sync::Pipeline)
        || matches!(op, Op::Builtin(Builtin::LaneId))
        || matches!(op, Op::Intrinsic(I::ActiveMask | I::Mma(_) | I::TransposeMatrix, _))
        || matches!(op, Op::Intrinsic(I::LoadMatrix { .. } | I::StoreMatrix { .. }, _))
}
