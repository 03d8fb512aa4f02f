//! Whether all the launches and calls that lead to a variable were analysed, and what the launches give.

use analysis::uses::Range;
use ir::{Function, FunctionKind, Launch, Op};
use source::{FileId, Span};

use super::{Case, Judge, User};
use crate::fixes::texts::{Mention, span_in};

/// What holds for every launch of a kernel, in every build.
pub struct Launches {
    pub block: [Range; 3],
    /// Why the block may have any shape.
    pub doubt: Option<String>,
    /// The most bytes of dynamic shared memory. None if it is not known how much room the launches leave.
    pub dynamic_shared: Option<u64>,
}

impl Launches {
    pub fn unknown() -> Launches {
        Launches {
            block: [1024, 1024, 64].map(|most| Range::between(1, most)),
            doubt: None,
            dynamic_shared: None,
        }
    }
}

impl Judge<'_> {
    pub(super) fn launches(&self, user: &User) -> Launches {
        let (Some(kernel), root) = (user.subject.kernel, user.root()) else { return Launches::unknown() };
        let is_same = |other: &&User| {
            other.now(other.root().span) == user.now(root.span)
                && other.root().template_args == root.template_args
        };
        let mut launches: Vec<(Span, &Launch)> = Vec::new();
        for other in self.reaching(&root.name).iter().copied().filter(is_same) {
            let own = other.subject.kernel.into_iter().flat_map(|kernel| &kernel.launches);
            launches.extend(own.map(|launch| (other.now(launch.span), launch)));
        }
        let unseen = self.unseen_use(root);
        let home = user.now(root.span).file;
        let shape = |&(span, launch): &(Span, &Launch)| {
            let varies = || format!("the block of the launch {} may vary", self.place(span));
            let shape = launch.block_shape().ok_or_else(varies)?;
            self.doubt_of_figure(span, 1, home)
                .map_or(Ok(shape), |why| Err(format!("{}, as {why}", varies())))
        };
        let shapes: Vec<Result<[u32; 3], String>> = launches.iter().map(shape).collect();
        let doubt = match (unseen, shapes.iter().find_map(|shape| shape.clone().err())) {
            _ if kernel.block_directive.is_some() => None,
            (Some(span), _) => Some(format!("a launch {} was not analysed", self.place(span))),
            (_, Some(why)) => Some(why),
            _ => shapes.is_empty().then(|| format!("no launch of `{}` was found", root.name)),
        };
        let mut shapes = Vec::from_iter(shapes.into_iter().flatten());
        shapes.extend(kernel.block_directive.map(|(shape, _)| shape));

        let is_fixed = |span| self.builds.open_name(user.now(span), |_| true).is_none();
        let bound = kernel.launch_bounds.filter(|it| is_fixed(it.span)).and_then(|it| it.max_threads);
        let block = std::array::from_fn(|axis| {
            let sizes = || shapes.iter().filter(|_| doubt.is_none()).map(|shape| i128::from(shape[axis]));
            let most = Launches::unknown().block[axis].max.min(bound.map_or(i128::MAX, i128::from));
            Range::between(sizes().min().unwrap_or(1).max(1), sizes().max().unwrap_or(most).max(1))
        });
        // All the blocks of a cooperative launch have to be resident at once.
        let is_tight = |span| self.evidence.texts.may_hold(span, |token| token.contains("Cooperative"));
        let bytes = |&(span, launch): &(Span, &Launch)| {
            launch.dynamic_shared.filter(|_| self.doubt_of_figure(span, 2, home).is_none() && !is_tight(span))
        };
        let all_bytes: Option<Vec<u64>> = launches.iter().map(bytes).collect();
        let mut variables =
            user.facts.storage.variables.iter().map(|it| &user.program().variables[it.variable]);
        let may_be_given_more =
            (unseen.is_some() || launches.is_empty()) && variables.any(|it| it.is_dynamic);
        let dynamic_shared =
            all_bytes.filter(|_| !may_be_given_more).map(|all| all.into_iter().max().unwrap_or(0));
        Launches { block, doubt, dynamic_shared }
    }

    /// Why one of the figures between `<<<` and `>>>` may have a value that was not seen.
    fn doubt_of_figure(&self, launch: Span, position: usize, home: FileId) -> Option<String> {
        let Some(written) =
            self.evidence.texts.file(launch.file).filter(|_| !self.builds.has_branches(launch))
        else {
            return Some("another build may change it".into());
        };
        let parsed =
            written.names(launch.range()).take(4).find_map(|it| written.launch(it.span.range().start));
        let figure = match parsed {
            Some(parsed) => span_in(launch.file, parsed.configuration.get(position)?.clone()),
            None => launch,
        };
        if let Some(open) = self.builds.open_name(figure, |_| true) {
            return Some(format!("another build may change `{open}`"));
        }
        let is_trusted = match self.evidence.is_hasty {
            true => self.builds.looks_literal(figure) || self.builds.presumes(),
            false => self.builds.is_literal(figure),
        };
        if is_trusted { None } else { self.builds.outside_origin(figure, home) }
    }

    /// A use of a template on the way to the variable that may make one more instance. For a shared array, a call
    /// of any function on the way counts, since it may come from one more kernel.
    pub(super) fn unseen_instance(&self, case: &Case, is_shared: bool) -> Option<String> {
        let (program, owner) = (case.user.program(), case.variable().owner?);
        let matters = |function: &Function| {
            !function.template_args.is_empty() || is_shared && function.kind != FunctionKind::Kernel
        };
        let on_the_way = program.reachable(case.user.subject.function).into_iter();
        let mut on_the_way = on_the_way
            .filter(|&id| matters(&program.functions[id]) && program.reachable(id).contains(&owner));
        on_the_way.find_map(|id| {
            let function = &program.functions[id];
            Some(format!(
                "a use of `{}` {} was not analysed",
                function.name,
                self.place(self.unseen_use(function)?)
            ))
        })
    }

    /// A place that may launch, call or instantiate a function in some build, and that no user has.
    pub(super) fn unseen_use(&self, function: &Function) -> Option<Span> {
        let mut seen = Vec::new();
        for user in self.reaching(&function.name) {
            let launches = user.subject.kernel.filter(|_| user.root().name == function.name);
            seen.extend(launches.into_iter().flat_map(|it| &it.launches).map(|launch| user.now(launch.span)));
            let calls_it = |op: &Op| matches!(*op, Op::Call { callee, .. } if user.program().functions[callee].name == function.name);
            for caller in user.functions() {
                seen.extend((caller.name == function.name).then(|| user.now(caller.span)));
                seen.extend(caller.insts.values().filter(|it| calls_it(&it.op)).map(|it| user.now(it.span)));
            }
        }
        let is_seen = |mention: &Mention| seen.iter().any(|span| span.contains(mention.span));
        let mentions = self.evidence.texts.all_mentions(&function.name).into_iter();
        mentions.filter(|it| !is_seen(it)).find(|it| self.may_use(function, it)).map(|mention| mention.span)
    }

    fn may_use(&self, function: &Function, mention: &Mention) -> bool {
        let (texts, at) = (self.evidence.texts, mention.span.range().start);
        let Some(written) = texts.file(mention.span.file) else { return true };
        let may_instantiate = || !function.template_args.is_empty() && written.is_conditional(at, None);
        if mention.is_hidden {
            return written.is_in_expression(at)
                || may_instantiate()
                || texts.may_hold(mention.span, |it| it == "{");
        }
        // A kernel cannot be called, so that is a namesake; and to ask the runtime about it launches nothing.
        let only_asks = |callee: &str| callee.starts_with("cudaFunc") || callee.starts_with("cudaOccupancy");
        match (written.is_in_expression(at), written.neighbours(at)) {
            (false, [_, "<"]) => may_instantiate(),
            (false, [before, after]) => after != "(" && matches!(before, "&" | "=" | "{" | "(" | ","),
            (true, _) if written.launch(at).is_some() => true,
            (true, [_, "("]) => function.kind != FunctionKind::Kernel,
            (true, _) => {
                !written.callee_around(at).is_some_and(only_asks)
                    && !written.is_local(texts.word_at(mention.span), at)
            }
        }
    }
}
