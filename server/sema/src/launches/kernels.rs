//! Which instances of each kernel are lowered, and the device functions that none of them calls.

use ir::{Kernel, LaunchBounds};
use rustc_hash::FxHashSet;
use source::Span;
use syntax::ast::{self, DeclKind, Definition, DirectiveKind, Expr};

use crate::context::{InstanceId, OverloadId, ReasonId, ScopeId, Sema};
use crate::overloads::Text;
use crate::templates::Arg;

/// A kernel that can't be lowered at all, which must still be counted.
#[derive(Clone, Copy)]
pub struct Unreadable {
    name: ast::Ident,
    extent: Span,
    why: ReasonId,
}

impl<'a> Sema<'a> {
    pub fn note_kernel(&mut self, instance: InstanceId) {
        let overload = self[instance].overload;
        let instances = self.host.instances.entry(overload).or_default();
        if !instances.contains(&instance) {
            instances.push(instance);
        }
    }

    /// In source order.
    pub(super) fn declared_kernels(
        &mut self,
        among: impl Iterator<Item = syntax::ItemId>,
    ) -> Vec<Result<OverloadId, Unreadable>> {
        let unit = self.unit;
        let (mut declared, mut seen) = (Vec::new(), FxHashSet::default());
        for id in among.filter(|&id| unit.item(id).is_kernel) {
            self.in_item(id, |sema, decl| match &decl.kind {
                DeclKind::Error(error) => {
                    let item = unit.item(id);
                    let name = item
                        .names
                        .first()
                        .copied()
                        .unwrap_or(ast::Ident { name: syntax::Name::new(""), span: item.span });
                    declared.push(Err(Unreadable { name, extent: item.span, why: sema.unreadable(error) }));
                }
                DeclKind::Function(function)
                    if decl.is_instantiation || matches!(function.definition, Definition::Body(_)) =>
                {
                    let overloads = sema.overloads_of(function);
                    let own = sema.overload_of(&overloads, function);
                    let named = own.is_none().then(|| sema.named_instance(&overloads, function)).flatten();
                    named
                        .into_iter()
                        .filter(|_| !(decl.is_instantiation && function.specifiers.is_extern))
                        .for_each(|i| sema.note_kernel(i));
                    let overload = own.or(named.map(|instance| sema[instance].overload));
                    match overload {
                        Some(overload) => declared.extend(seen.insert(overload).then_some(Ok(overload))),
                        None if decl.is_instantiation => {}
                        None => declared.push(Err(sema.no_instance(Text::new(decl, function)))),
                    }
                }
                _ => {}
            });
        }
        declared
    }

    pub(super) fn choose_instances(
        &mut self,
        kernel: Result<OverloadId, Unreadable>,
        budget: usize,
    ) -> Vec<Result<InstanceId, Unreadable>> {
        match kernel {
            Ok(overload) => match (self.kernel_instances(overload, budget), self[overload].text) {
                (none, text)
                    if none.is_empty() && text.is_defined() && text.extent.file == self.unit.files[0] =>
                {
                    vec![Err(self.no_instance(text))]
                }
                (instances, _) => instances.into_iter().map(Ok).collect(),
            },
            Err(unreadable) => vec![Err(unreadable)],
        }
    }

    fn no_instance(&mut self, text: Text) -> Unreadable {
        let reason = format!("no instance of `{}` could be made", text.name);
        let why = self.unsupported("template with no instance", text.name_span, reason);
        Unreadable { name: ast::Ident { name: text.name, span: text.name_span }, extent: text.extent, why }
    }

    fn kernel_instances(&mut self, overload: OverloadId, budget: usize) -> Vec<InstanceId> {
        if !self[overload].is_template() {
            return self.instance(overload, &[]).into_iter().collect();
        }
        let mut chosen = self.directed_instances(overload);
        let mut named = self.host.instances.remove(&overload).unwrap_or_default();
        named.retain(|&instance| !chosen.contains(&instance) && self.definition_of(instance).0.is_defined());
        let is_exact = |sema: &Self, instance: InstanceId| sema.gaps_in(&sema[instance].args).is_none();
        if !chosen.is_empty() || named.iter().any(|&instance| is_exact(self, instance)) {
            named.retain(|&instance| is_exact(self, instance));
        }
        let all = chosen.len() + named.len();
        chosen.extend(self.varied(named, budget));
        if let Some(&one) = chosen.first().filter(|_| chosen.len() < all) {
            let function = self.function_of(one);
            let ir::Function { name, span, .. } = &self.program.functions[function];
            let reason = source::Skipped::Instances { count: all - chosen.len() };
            self.program.gaps.push(source::Gap::in_kernel(name, *span, *span, reason));
        }
        if chosen.is_empty() && self[overload].text.extent.file == self.unit.files[0] {
            chosen.extend(self.generic_instance(overload));
        }
        chosen
    }

    pub(super) fn generic_instance(&mut self, overload: OverloadId) -> Option<InstanceId> {
        let slots = self.generic_arguments(self[overload].header);
        self.instance(overload, &slots).filter(|&instance| self.definition_of(instance).0.is_defined())
    }

    fn directives(&self, overload: OverloadId) -> impl Iterator<Item = &'a ast::Directive> + use<'a> {
        let (text, first) = (self[overload].text, self[overload].first);
        text.directives.iter().chain(if std::ptr::eq(text.signature, first.signature) {
            &[]
        } else {
            first.directives
        })
    }

    fn directed_instances(&mut self, overload: OverloadId) -> Vec<InstanceId> {
        let header = self[overload].header;
        let mut instances = Vec::new();
        for directive in self.directives(overload) {
            let DirectiveKind::Instantiate(written) = &directive.kind else { continue };
            let args = self.within(header.scope, |sema| sema.resolve_args(written));
            match header.assign(&args).and_then(|slots| self.instance(overload, &slots)) {
                Some(instance) => instances.extend((!instances.contains(&instance)).then_some(instance)),
                None => self.bad_directive(
                    directive,
                    format!("these arguments do not fit the template `{}`", self[overload].text.name),
                ),
            }
        }
        instances
    }

    fn bad_directive(&mut self, directive: &ast::Directive, message: String) {
        let problem = syntax::Problem { span: directive.span, message, kind: syntax::ProblemKind::Syntax };
        if !self.problems.contains(&problem) {
            self.problems.push(problem);
        }
    }

    /// Within the budget, those that together show the most different arguments, in their first order.
    fn varied(&mut self, all: Vec<InstanceId>, budget: usize) -> Vec<InstanceId> {
        let first = self.most_different(&all);
        let mut chosen =
            [&first[..], &Vec::from_iter(all.iter().copied().filter(|id| !first.contains(id)))].concat();
        let mut size = 0;
        chosen.retain(|&instance| {
            let is_affordable = size < budget;
            size += if is_affordable { self.size_of_kernel(instance) } else { 0 };
            is_affordable
        });
        let mut lambdas: FxHashSet<_> =
            chosen.iter().flat_map(|&id| self.lambdas_in(&self[id].args)).collect();
        let mut brings_lambda = |id: InstanceId| {
            let known = lambdas.len();
            lambdas.extend(self.lambdas_in(&self[id].args));
            lambdas.len() > known
        };
        all.into_iter().filter(|&id| chosen.contains(&id) || brings_lambda(id)).collect()
    }

    fn size_of_kernel(&mut self, instance: InstanceId) -> usize {
        self.renew_budget();
        let function = self.function_of(instance);
        if let Some(earlier) = self.earlier_kernel(instance) {
            return earlier.size;
        }
        self.complete(function);
        self.program.reachable(function).into_iter().map(|id| self.program.functions[id].insts.len()).sum()
    }

    /// Each adds the most to the arguments that those before it show.
    fn most_different(&self, all: &[InstanceId]) -> Vec<InstanceId> {
        /// After this many, the next ones seldom show anything new.
        const ORDERED: usize = 12;
        let mut shown: FxHashSet<(usize, &Arg)> = FxHashSet::default();
        let mut chosen = Vec::new();
        while chosen.len() < ORDERED {
            // A parameter's second value tells more than another's seventh.
            let worth = |at: usize| 1000 / (1 + shown.iter().filter(|arg| arg.0 == at).count());
            let novelty = |id: &&InstanceId| -> usize {
                self[**id]
                    .args
                    .iter()
                    .enumerate()
                    .filter(|arg| !shown.contains(arg))
                    .map(|arg| worth(arg.0))
                    .sum()
            };
            let Some(&next) = all.iter().rev().filter(|id| !chosen.contains(*id)).max_by_key(novelty) else {
                break;
            };
            shown.extend(self[next].args.iter().enumerate());
            chosen.push(next);
        }
        chosen
    }

    /// A kernel that is handed a lambda is other code for each, so none is left out.
    fn lambdas_in(&self, args: &[Arg]) -> Vec<Span> {
        let class =
            |arg: &Arg| if let Arg::Type(ty) = *arg { self.class_of(self.referent(ty)) } else { None };
        let args = Arg::flatten(args);
        let classes = args.iter().filter_map(class);
        classes.filter(|&class| self[class].captures.is_some()).map(|class| self[class].span).collect()
    }

    pub(super) fn lower_kernel(&mut self, instance: InstanceId) {
        self.renew_budget();
        let function = self.function_of(instance);
        self.complete(function);
        let overload = self[instance].overload;
        let (text, scope) = self.definition_of(instance);
        let texts = [text, self[overload].text, self[overload].first];
        let max_registers = texts.iter().find_map(|text| text.specifiers.max_registers.as_deref());
        let kernel = Kernel {
            function,
            is_generic: !self.gaps_in(&self[instance].args).is_none(),
            launch_bounds: texts.iter().find_map(|text| self.launch_bounds(text, scope)),
            max_registers: max_registers.and_then(|count| self.count(count, scope)),
            cluster: texts.iter().find_map(|text| self.cluster_dims(text, scope)),
            block_directive: self
                .directives(overload)
                .find_map(|directive| self.block_directive(directive, scope)),
            ranges: Vec::new(),
            launches: self.host.launches.remove(&function).unwrap_or_default(),
            shared_opt_in: self.shared_opt_in(function),
        };
        self.program.kernels.push(kernel);
    }

    pub(super) fn shared_opt_in(&self, kernel: ir::FunctionId) -> Option<Span> {
        Some(self.host.opt_ins.iter().find(|opt_in| opt_in.0.is_none_or(|own| own == kernel))?.1)
    }

    fn count(&mut self, expr: &'a Expr, scope: ScopeId) -> Option<u32> {
        u32::try_from(self.within(scope, |sema| sema.integer(expr)).ok()?).ok()
    }

    fn launch_bounds(&mut self, text: &Text<'a>, scope: ScopeId) -> Option<LaunchBounds> {
        let bounds = &text.specifiers.launch_bounds;
        let span = bounds.first()?.span.to(bounds.last()?.span);
        let min_blocks = bounds.get(1).map_or(Some(0), |count| self.count(count, scope));
        Some(LaunchBounds { max_threads: self.count(&bounds[0], scope), min_blocks, span })
    }

    fn cluster_dims(&mut self, text: &Text<'a>, scope: ScopeId) -> Option<[u32; 3]> {
        let sides = Some(&text.specifiers.cluster_dims).filter(|sides| !sides.is_empty())?;
        let [x, y, z] = [0, 1, 2].map(|axis| sides.get(axis).map_or(Some(1), |side| self.count(side, scope)));
        Some([x?, y?, z?])
    }

    fn block_directive(&mut self, directive: &'a ast::Directive, scope: ScopeId) -> Option<([u32; 3], Span)> {
        let DirectiveKind::Block(extents) = &directive.kind else { return None };
        let mut shape = [1; 3];
        for (size, extent) in shape.iter_mut().zip(extents) {
            *size = self.count(extent, scope).unwrap_or(0);
        }
        if shape.contains(&0) {
            self.bad_directive(directive, "each size of a block must be a constant above 0".into());
            return None;
        }
        Some((shape, directive.span))
    }

    pub(super) fn unreadable_kernel(&mut self, Unreadable { name, extent, why }: Unreadable) {
        let kind = ir::FunctionKind::Kernel;
        let head =
            ir::Function { name: name.name.to_string(), span: name.span, extent, kind, ..Default::default() };
        let function = self.unevaluated(|sema| {
            sema.body.builder = ir::Builder::new(head);
            sema.unknown(why, &[]);
            std::mem::take(&mut sema.body).builder.finish()
        });
        self.program.kernels.push(Kernel {
            function: self.program.functions.alloc(function),
            is_generic: false,
            launch_bounds: None,
            max_registers: None,
            cluster: None,
            block_directive: None,
            ranges: Vec::new(),
            launches: Vec::new(),
            shared_opt_in: None,
        });
    }

    /// Only those of the file itself, and not those whose extents are `reached` already.
    pub(super) fn lower_uncalled(&mut self, mut reached: FxHashSet<Span>) {
        let unit = self.unit;
        let is_own =
            |&id: &syntax::ItemId| unit.item(id).is_device && unit.item(id).span.file == unit.files[0];
        let items: Vec<_> = unit.items().filter(is_own).collect();
        if items.is_empty() {
            return;
        }
        let roots: Vec<_> = self.program.kernels.iter().map(|kernel| kernel.function).collect();
        let called = roots.into_iter().flat_map(|root| self.program.reachable(root));
        reached.extend(called.map(|function| self.program.functions[function].extent));
        let is_defined = |_: &Self, f: &ast::Function| {
            f.specifiers.is_device && matches!(f.definition, Definition::Body(_))
        };
        for id in items {
            if reached.contains(&unit.item(id).span) {
                continue;
            }
            let mut instances = self.plain_functions(id, &is_defined);
            instances.extend(self.unused_templates(id, &is_defined));
            for instance in instances {
                let function = self.function_of(instance);
                if reached.insert(self.program.functions[function].extent) {
                    self.renew_budget();
                    self.complete(function);
                    self.program.uncalled.push(function);
                }
            }
        }
    }
}
