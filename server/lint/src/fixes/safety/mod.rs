//! Decides whether a proposal is safe: whether it is shown that every build still compiles, and computes the same.
//!
//! Three things have to agree. The IR of every instance that has the variable must use it only in ways that the
//! edit keeps ([`analysis::uses`]). The text as written must name it nowhere that this IR does not cover. And
//! nothing that the reasoning rests on may be open to another build's `-D` (`builds`). What is not shown is a
//! doubt, with its reason. What is seen to be wrong is harm, and is not offered at all.

mod builds;
mod callers;
mod changes;
mod kernel;
mod layout;
mod origins;
mod pitch;
mod settled;
mod storage;

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use analysis::uses::{self, Question, Uses};
use analysis::{Facts, Subject};
use ir::{Function, Kernel, Op, Program, Variable, VariableId};
use rustc_hash::{FxHashMap, FxHashSet};
use source::{Sources, Span};
use syntax::written::Role;

use super::{Declared, Edit, Method, Proposal, Texts};
use crate::words;
use builds::Builds;
use callers::Launches;
use settled::Settled;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Safe,
    /// Completes "it needs review, because ...".
    Doubt(String),
    Harm,
}

/// All the code that an edit in one file can reach.
pub struct Evidence<'a> {
    pub sources: &'a Sources,
    pub texts: &'a Texts,
    /// Every instance of every file that includes it.
    pub users: Vec<User<'a>>,
    /// The macros that `-D` gives any of those files.
    pub given: Vec<&'a str>,
    /// Why the list of users may be short.
    pub missing: Option<String>,
    /// Whether to take the names that are not macros as the same in every build, which saves some time.
    pub is_hasty: bool,
}

/// A kernel instance, or a device function that no kernel of its file calls.
pub struct User<'a> {
    pub subject: Subject<'a>,
    pub facts: &'a Facts,
    /// Where a span of its program is in today's text.
    pub moved: Box<dyn Fn(Span) -> Span + 'a>,
}

pub struct Judge<'a> {
    evidence: &'a Evidence<'a>,
    builds: Builds<'a>,
    /// By where the variable is declared.
    cases: RefCell<FxHashMap<Span, Rc<[Case<'a>]>>>,
    index: OnceCell<Index<'a>>,
}

/// Which users have what, so that a verdict reads only those that bear on it.
#[derive(Default)]
struct Index<'a> {
    /// By the name of each function that they reach.
    callers: FxHashMap<&'a str, Vec<&'a User<'a>>>,
    /// By where each variable that they name is declared. There is one for each instance of its function.
    variables: FxHashMap<Span, Vec<(&'a User<'a>, VariableId)>>,
}

/// How one user uses the variable.
struct Case<'a> {
    user: &'a User<'a>,
    id: VariableId,
    launches: Launches,
    uses: Uses,
}

impl<'a> User<'a> {
    fn program(&self) -> &'a Program {
        self.subject.program
    }

    fn root(&self) -> &'a Function {
        &self.program().functions[self.subject.function]
    }

    fn functions(&self) -> impl Iterator<Item = &'a Function> + use<'a> {
        let program = self.program();
        program.reachable(self.subject.function).into_iter().map(|id| &program.functions[id])
    }

    fn now(&self, span: Span) -> Span {
        (self.moved)(span)
    }

    fn named_variables(&self) -> Vec<VariableId> {
        let named = |function: &'a Function| {
            let addresses = function.insts.values().filter_map(|inst| match inst.op {
                Op::Address(id) => Some(id),
                _ => None,
            });
            addresses.chain(function.variables.iter().copied())
        };
        let has_name = |&id: &VariableId| !self.program().variables[id].name.is_empty();
        let mut found: Vec<_> = self.functions().flat_map(named).filter(has_name).collect();
        found.sort_unstable();
        found.dedup();
        found
    }
}

impl<'a> Case<'a> {
    fn variable(&self) -> &'a Variable {
        &self.user.program().variables[self.id]
    }

    fn owner(&self) -> Option<&'a Function> {
        Some(&self.user.program().functions[self.variable().owner?])
    }

    fn kernel(&self) -> Option<&'a Kernel> {
        self.user.subject.kernel
    }
}

/// The places that name a variable which `is_wanted`, in today's text.
fn places_of(
    subject: &Subject,
    now: &dyn Fn(Span) -> Span,
    is_wanted: impl Fn(&Variable) -> bool,
) -> FxHashSet<Span> {
    let (program, mut places) = (subject.program, FxHashSet::default());
    for function in program.reachable(subject.function).into_iter().map(|id| &program.functions[id]) {
        let declared = function.variables.iter().map(|&id| &program.variables[id]);
        places.extend(declared.filter(|variable| is_wanted(variable)).map(|variable| now(variable.span)));
        let names_one = |op: &Op| matches!(*op, Op::Address(id) if is_wanted(&program.variables[id]));
        places.extend(function.insts.values().filter(|inst| names_one(&inst.op)).map(|inst| now(inst.span)));
    }
    places
}

/// The places where a variable's name means another variable.
pub fn namesakes(subject: &Subject, now: &dyn Fn(Span) -> Span, id: VariableId) -> FxHashSet<Span> {
    let own = &subject.program.variables[id];
    places_of(subject, now, |other| other.name == own.name && other.span != own.span)
}

/// Whether one of some places starts where a mention does. That of a macro takes in its arguments.
fn starts_one(mention: Span, places: &FxHashSet<Span>) -> bool {
    places.contains(&mention) || places.iter().any(|it| (it.file, it.start) == (mention.file, mention.start))
}

impl<'a> Judge<'a> {
    pub fn new(evidence: &'a Evidence<'a>) -> Judge<'a> {
        Judge { evidence, builds: Builds::new(evidence), cases: RefCell::default(), index: OnceCell::new() }
    }

    /// Whether a verdict so far has taken something on trust, for haste.
    pub fn has_presumed(&self) -> bool {
        self.builds.has_presumed()
    }

    /// From the code as it stands.
    pub fn verdict(&self, proposal: &Proposal) -> Verdict {
        let verdict = match proposal.method {
            Method::Barrier => {
                return Verdict::Doubt("a barrier changes what a racy program computes".into());
            }
            Method::Widen { doubt: Some(why) } => return Verdict::Doubt(why.into()),
            Method::ReorderDigits { ref doubt } => return Verdict::Doubt(doubt.clone()),
            Method::Widen { doubt: None } | Method::Unroll => return Verdict::Safe,
            Method::Align { kernel, ref promises, ref restricted } => {
                self.verdict_of_promises(kernel, promises, restricted)
            }
            Method::SwapAxes { kernel, needs_square } => self.verdict_of_swap(kernel, needs_square),
            Method::Pitch(_) => Verdict::Safe,
            Method::Pad { array, .. } | Method::Swizzle { array, .. } => self.verdict_on(
                array,
                |cases| self.breaks_layout(cases, proposal),
                |cases| self.doubt_of_layout(cases, &proposal.method),
            ),
            Method::MoveToShared(change) => self.verdict_on(
                change.array,
                |cases| cases.iter().any(|case| self.cannot_be_shared(case, change, proposal)),
                |cases| cases.iter().find_map(|case| self.doubt_of_sharing(cases, case, change)),
            ),
            Method::MakeStatic(table) => self.verdict_on(
                table,
                |cases| cases.iter().any(|case| self.cannot_be_static(case)),
                |cases| self.doubt_of_static(cases),
            ),
            Method::GridConstant(parameter) => self.verdict_on(
                parameter,
                |cases| cases.iter().any(|case| self.cannot_be_grid_constant(case)),
                |cases| self.doubt_of_grid_constant(cases),
            ),
        };
        self.evidence.missing.clone().filter(|_| verdict != Verdict::Harm).map_or(verdict, Verdict::Doubt)
    }

    /// What only the edited code can show. `changed` has each user that the proposal changes, by its facts, with
    /// what it has become under `edits`, which may include those of fixes in other kernels.
    pub fn verdict_after(&self, proposal: &Proposal, edits: &[Edit], changed: &[(&Facts, User)]) -> Verdict {
        match &proposal.method {
            Method::Pitch(repitch) => self.verdict_of_pitch(repitch, edits, changed),
            _ => Verdict::Safe,
        }
    }

    fn verdict_on(
        &self,
        variable: Declared,
        is_harmful: impl Fn(&[Case<'a>]) -> bool,
        doubt: impl Fn(&[Case<'a>]) -> Option<String>,
    ) -> Verdict {
        let cases = self.cases(variable.name);
        if cases.is_empty() || is_harmful(&cases) {
            return Verdict::Harm;
        }
        let common = cases.iter().find_map(|case| self.doubt_of_instance(case));
        common.or_else(|| doubt(&cases)).map_or(Verdict::Safe, Verdict::Doubt)
    }

    fn index(&self) -> &Index<'a> {
        self.index.get_or_init(|| {
            let mut index = Index::default();
            for user in &self.evidence.users {
                for name in FxHashSet::from_iter(user.functions().map(|function| function.name.as_str())) {
                    index.callers.entry(name).or_default().push(user);
                }
                for id in user.named_variables() {
                    index
                        .variables
                        .entry(user.now(user.program().variables[id].span))
                        .or_default()
                        .push((user, id));
                }
            }
            index
        })
    }

    /// The users that are, or that call, a function of this name.
    fn reaching(&self, name: &str) -> &[&'a User<'a>] {
        self.index().callers.get(name).map_or(&[], Vec::as_slice)
    }

    fn cases(&self, name: Span) -> Rc<[Case<'a>]> {
        // A device function that one file does not call is judged with the kernels of the others.
        let is_called = |callee: &User| {
            let root = callee.now(callee.root().span);
            let mut kernels =
                self.reaching(&callee.root().name).iter().filter(|it| it.subject.kernel.is_some());
            kernels.any(|user| user.functions().any(|function| user.now(function.span) == root))
        };
        let find = || {
            let pairs = self.index().variables.get(&name).into_iter().flatten();
            let pairs = pairs.filter(|(user, _)| user.subject.kernel.is_some() || !is_called(user));
            pairs.map(|&(user, id)| self.case(user, id, name)).collect()
        };
        self.cases.borrow_mut().entry(name).or_insert_with(find).clone()
    }

    fn case(&self, user: &'a User<'a>, id: VariableId, name: Span) -> Case<'a> {
        // Only a layout depends on which elements are reached.
        let has_layout = user.program().variables[id].space == ir::Space::Shared;
        let launches = if has_layout { self.launches(user) } else { Launches::unknown() };
        let settled = Settled::new(self, user, name);
        let uses = uses::find(Question {
            program: user.program(),
            kernel: user.subject.function,
            variable: id,
            block: launches.block,
            is_settled: &|function, value| !has_layout || settled.holds(function, value),
            pitch: None,
        });
        Case { user, id, launches, uses }
    }

    /// What stands in the way of any change to a variable.
    fn doubt_of_instance(&self, case: &Case) -> Option<String> {
        let (user, root) = (case.user, case.user.root());
        let is_generic = case.kernel().map_or(!root.template_args.is_empty(), |kernel| kernel.is_generic);
        if is_generic {
            return Some(format!("no instance of `{}` is known", root.name));
        }
        if case.uses.is_partial {
            return Some(format!("not all that `{}` runs could be followed", root.name));
        }
        let declaration = user.now(case.variable().declaration);
        let is_shared = case.variable().space == ir::Space::Shared;
        self.doubt_of_declaration(declaration, case.variable())
            .or_else(|| self.unseen_instance(case, is_shared))
    }

    fn doubt_of_declaration(&self, declaration: Span, variable: &Variable) -> Option<String> {
        if self.builds.has_branches(declaration) {
            return Some(format!("the declaration of `{}` has an `#if`", variable.name));
        }
        let open = self.builds.open_name(declaration, |name| name != variable.name.as_str())?;
        Some(format!("`{}` depends on `{open}`, which another build may change", variable.name))
    }

    /// A place that may name a variable in some build, and that no case has analysed.
    fn unseen_mention(
        &self,
        cases: &[Case],
        user: &User,
        id: VariableId,
        excuses: &[Role],
    ) -> Option<String> {
        let (texts, variable) = (self.evidence.texts, &user.program().variables[id]);
        let function = user.now(user.program().functions[variable.owner?].extent);
        let places =
            |case: &Case| places_of(&case.user.subject, &case.user.moved, |it| it.name == variable.name);
        let seen = cases.iter().flat_map(places).collect();
        let is_sound = |mention: &super::texts::Mention| {
            let role = || texts.file(function.file).map(|written| written.role(mention.span.range().start));
            match (mention.is_hidden, starts_one(mention.span, &seen)) {
                (true, is_seen) => is_seen && self.builds.open_name(mention.span, |_| true).is_none(),
                (false, is_seen) => is_seen || role().is_some_and(|role| excuses.contains(&role)),
            }
        };
        let unseen = texts.local_mentions(&variable.name, function).into_iter().find(|it| !is_sound(it))?;
        Some(format!(
            "`{}` may be used {} in a way that was not analysed",
            variable.name,
            self.place(unseen.span)
        ))
    }

    /// The pointers and functions that an address goes through must be the same in every build, too.
    fn doubt_of_borrowers(&self, cases: &[Case], case: &Case) -> Option<String> {
        let (user, program) = (case.user, case.user.program());
        let mut holders = case.uses.holders.iter().filter(|&&id| {
            !program.variables[id].span.is_builtin() && !program.variables[id].name.is_empty()
        });
        let of_holder = |&id: &VariableId| {
            let holder = &program.variables[id];
            let unseen = self.unseen_mention(cases, user, id, &[]);
            unseen.or_else(|| self.doubt_of_declaration(user.now(holder.declaration), holder))
        };
        let mut borrowers = case.uses.borrowers.iter().map(|&id| &program.functions[id]);
        let declared = user.now(case.variable().span);
        holders.find_map(of_holder).or_else(|| {
            let varying =
                borrowers.find(|function| self.builds.varies(user.now(function.extent), declared))?;
            Some(format!(
                "`{}` is handed a part of `{}`, and depends on an `#if`",
                varying.name,
                case.variable().name
            ))
        })
    }

    /// "on line 9 of k.cuh"
    fn place(&self, span: Span) -> String {
        let sources = self.evidence.sources;
        let file = sources.file(span.file);
        let name = file.path.file_name().unwrap_or_default().to_string_lossy();
        format!("on line {} of {name}", sources.position(span).line)
    }

    /// "`tile[y][x]` on line 9 of k.cuh"
    fn quote(&self, span: Span) -> String {
        format!("{} {}", words::code(&self.evidence.sources.text(span)), self.place(span))
    }
}
