//! Finding, by the names that they mention, the functions to start from.

use rustc_hash::FxHashSet;
use syntax::ast::{self, Decl, DeclKind, Definition, FunctionKind};
use syntax::{ItemId, Name};

use super::runtime::MEMORY_CALLS;
use super::sites::LAUNCH_CALLS;
use crate::context::{ClassId, InstanceId, OverloadId, Sema};
use crate::lower::Val;
use crate::names::Entity;
use crate::overloads::{Code, Text, as_function};
use crate::types::Ty;

/// A host function of up to this many tokens is followed, as it may work out a launch's figures.
const HELPER_TOKENS: usize = 250;
/// A helper that names one of these may check the figures. The last is what `assert` becomes.
const STOPS: [&str; 3] = ["exit", "abort", "__cudalint_trap"];

impl<'a> Sema<'a> {
    pub(super) fn find_launchers(&mut self) {
        let unit = self.unit;
        let is_seed = |&id: &ItemId| unit.item(id).is_kernel || unit.item(id).has_launch;
        let mut pending: Vec<_> = unit.items().filter(is_seed).collect();
        for name in LAUNCH_CALLS.map(Name::new) {
            self.host.launchers.insert(name);
            pending.extend(unit.mentions(name));
        }
        pending.extend(self.memory_users());
        self.spread_launchers(pending);
    }

    /// The items that make or copy GPU memory. Those of headers matter only where something calls them.
    fn memory_users(&self) -> Vec<ItemId> {
        let unit = self.unit;
        let users = MEMORY_CALLS.iter().flat_map(|name| unit.mentions(Name::new(name)));
        users.filter(|&id| unit.item(id).span.file == unit.files[0]).collect()
    }

    /// Adds the names of these items, and of all that lead to them.
    pub(super) fn spread_launchers(&mut self, mut pending: Vec<ItemId>) {
        let (unit, mut seen) = (self.unit, FxHashSet::default());
        while let Some(id) = pending.pop() {
            let item = unit.item(id);
            let is_function = item.has_body || item.is_kernel;
            if is_function && !seen.insert(id) {
                continue;
            }
            let mut names: Vec<_> = item.names.iter().map(|ident| ident.name).chain(item.owner).collect();
            if !is_function {
                unit.declarations(id).iter().for_each(|decl| self.launching_members(decl, &mut names));
            }
            for name in names.into_iter().filter(|&name| self.host.launchers.insert(name)) {
                pending.extend(unit.mentions(name));
            }
        }
    }

    fn launching_members(&self, decl: &'a Decl, names: &mut Vec<Name>) {
        match &decl.kind {
            DeclKind::Class(class) => {
                self.written_members(class).iter().for_each(|member| self.launching_members(member, names))
            }
            DeclKind::Function(function) if self.leads_to_launch(function) => {
                names.push(function.name.last.name)
            }
            _ => {}
        }
    }

    fn leads_to_launch(&self, function: &ast::Function) -> bool {
        matches!(&function.definition, Definition::Body(body) if self.names_launcher(body))
    }

    fn names_launcher(&self, body: &ast::Body) -> bool {
        let uses_memory = || body.mentions().iter().any(|name| MEMORY_CALLS.contains(&name.as_str()));
        !self.host.seeks_instances_only && (body.has_launch() || uses_memory())
            || body.mentions().iter().any(|name| self.host.launchers.contains(name))
    }

    /// Whether a call from host code is worth following.
    pub fn may_shape_launch(&mut self, callee: InstanceId, args: &[Val]) -> bool {
        let text = self.definition_of(callee).0;
        let Code::Body(body) = text.code else { return true };
        let is_callback =
            |arg: &Val| self.class_of(arg.ty).is_some_and(|class| self[class].captures.is_some());
        let may_stop = || body.mentions().iter().any(|name| STOPS.contains(&name.as_str()));
        let is_helper = body.token_count() <= HELPER_TOKENS && (self.gives_something(callee) || may_stop());
        is_helper
            || text.extent.is_builtin()
            || text.specifiers.is_constexpr
            || args.iter().any(is_callback)
            || self.names_launcher(body)
    }

    fn gives_something(&self, callee: InstanceId) -> bool {
        let is_output = |ty| {
            self.pointee(ty)
                .or(self.is_reference(ty).then(|| self.referent(ty)))
                .is_some_and(|to| !to.is_const)
        };
        self[callee].result != Some(Ty::VOID)
            || self[self[callee].overload].class.is_some()
            || self[callee].parameters.iter().any(|parameter| is_output(parameter.ty))
    }

    /// A lambda that launches may be handed to code that is not seen, so it is a root too.
    pub fn note_lambda(&mut self, operator: OverloadId, lambda: &ast::Lambda) {
        if self.body.is_host
            && !self[operator].is_template()
            && lambda.mentions.iter().any(|name| self.host.launchers.contains(name))
        {
            let instance = self.instance(operator, &[]);
            self.host.roots.extend(instance);
        }
    }

    pub(super) fn lower_host_code(&mut self) {
        let unit = self.unit;
        let device_variables = self.device_variables();
        let launching = unit.items().filter(|&id| unit.item(id).has_launch);
        self.lower_launchers(launching.chain(self.memory_users()).collect(), &device_variables);
    }

    /// The host functions of these items, and those that name a launcher or one of the variables.
    pub(super) fn lower_launchers(&mut self, mut items: Vec<ItemId>, device_variables: &[Name]) {
        let unit = self.unit;
        let names = device_variables.iter().chain(&self.host.launchers);
        items.extend(names.flat_map(|&name| unit.mentions(name)));
        items.sort_unstable();
        items.dedup();
        items.retain(|&id| !(unit.item(id).is_kernel || unit.item(id).has_body && unit.item(id).is_device));
        for &id in &items {
            let is_wanted = |sema: &Self, function: &ast::Function| match &function.definition {
                _ if function.specifiers.is_device || function.specifiers.is_global => false,
                Definition::Body(body) => {
                    sema.names_launcher(body)
                        || !device_variables.is_empty()
                            && body.mentions().iter().any(|name| device_variables.contains(name))
                }
                _ => false,
            };
            let roots = self.plain_functions(id, &is_wanted);
            self.host.roots.extend(roots);
            self.in_item(id, |sema, decl| sema.name_instances(decl));
        }
        self.lower_roots();
        // A wrapper template that nothing here calls still tells some arguments, and often the block.
        for &id in items.iter().rev().filter(|&&id| unit.item(id).span.file == unit.files[0]) {
            let wrappers = self.unused_templates(id, &|sema, function| sema.leads_to_launch(function));
            self.host.roots.extend(wrappers);
            self.lower_roots();
        }
    }

    /// A generic instance of each function template of an item that has no other.
    pub(super) fn unused_templates(
        &mut self,
        item: ItemId,
        is_wanted: &dyn Fn(&Self, &ast::Function) -> bool,
    ) -> Vec<InstanceId> {
        let mut found = Vec::new();
        self.in_item(item, |sema, decl| {
            let Some(function) =
                as_function(decl).filter(|f| !decl.templates.is_empty() && is_wanted(sema, f))
            else {
                return;
            };
            let overloads = sema.overloads_of(function);
            let own = sema
                .overload_of(&overloads, function)
                .filter(|&own| sema[own].is_template() && !sema.is_used(own));
            found.extend(own.and_then(|own| sema.generic_instance(own)));
        });
        found
    }

    fn lower_roots(&mut self) {
        while let Some(root) = self.host.roots.pop_front() {
            self.renew_budget();
            let function = self.function_of(root);
            self.complete(function);
        }
    }

    /// Those that host code must not touch. Declares every `__constant__` one, as it takes room even unused.
    fn device_variables(&mut self) -> Vec<Name> {
        let unit = self.unit;
        let mut items: Vec<_> = unit.items().filter(|&id| unit.item(id).is_constant).collect();
        let is_host_code =
            |id: ItemId| unit.item(id).has_body && !unit.item(id).is_device && !unit.item(id).is_kernel;
        let is_named_by_host = |name: Name| unit.mentions(name).into_iter().any(is_host_code);
        let is_candidate =
            |item: &syntax::Item| item.is_device && !item.has_body && item.values().any(is_named_by_host);
        items.extend(unit.items().filter(|&id| is_candidate(unit.item(id))));
        items.retain(|&id| !unit.item(id).has_body && !unit.item(id).is_kernel);
        items.sort_unstable();
        items.dedup();
        let mut names = Vec::new();
        for id in items {
            self.in_item(id, |sema, decl| {
                let DeclKind::Variable(variable) = &decl.kind else { return };
                let is_writable = variable.specifiers.is_device
                    && !variable.specifiers.is_constexpr
                    && !is_const(&variable.ty);
                if (variable.specifiers.is_constant || is_writable) && decl.templates.is_empty() {
                    sema.resolve_path(&variable.name, false);
                    names.extend((!variable.specifiers.is_managed).then_some(variable.name.last.name));
                }
            });
        }
        names
    }

    pub(super) fn in_item(&mut self, item: ItemId, mut visit: impl FnMut(&mut Self, &'a Decl)) {
        let unit = self.unit;
        let scope = self.namespace(&unit.item(item).namespace);
        self.within(scope, |sema| unit.declarations(item).iter().for_each(|decl| visit(sema, decl)));
    }

    /// Explicit instantiations, and tables of kernels.
    fn name_instances(&mut self, decl: &'a Decl) {
        match &decl.kind {
            DeclKind::Function(function) if decl.is_instantiation && !function.specifiers.is_extern => {
                let overloads = self.overloads_of(function);
                match self.named_instance(&overloads, function) {
                    Some(instance) if self[self[instance].overload].has(|s| s.is_global) => {
                        self.note_kernel(instance)
                    }
                    instance => self.host.roots.extend(instance),
                }
            }
            DeclKind::Class(ast_class) if decl.is_instantiation && !ast_class.specifiers.is_extern => {
                let ty = ast_class.name.as_ref().map(|name| self.named_type(name));
                if let Some(class) = ty.and_then(|ty| self.class_of(ty)) {
                    let methods = self.plain_methods(class, &|_, function| !function.specifiers.is_device);
                    self.host.roots.extend(methods);
                }
            }
            DeclKind::Variable(variable) if decl.templates.is_empty() && variable.init.is_some() => {
                let Some(Entity::Variable(var)) = self.resolve_path(&variable.name, false) else { return };
                for function in self.functions_in_initializer(var, variable) {
                    if let Some(&instance) = self.instance_of.get(&function) {
                        match self.program.functions[function].kind {
                            ir::FunctionKind::Kernel => self.note_kernel(instance),
                            _ => self.host.roots.push_back(instance),
                        }
                    }
                }
            }
            _ => {}
        }
    }

    /// The functions and methods that an item defines and that need no template arguments.
    pub(super) fn plain_functions(
        &mut self,
        item: ItemId,
        is_wanted: &dyn Fn(&Self, &ast::Function) -> bool,
    ) -> Vec<InstanceId> {
        let mut found = Vec::new();
        self.in_item(item, |sema, decl| match &decl.kind {
            _ if decl.templates.iter().any(|parameters| !parameters.is_empty()) || decl.is_instantiation => {}
            DeclKind::Function(function) if is_wanted(sema, function) => {
                let overloads = sema.overloads_of(function);
                found.extend(sema.instance_defined_by(&overloads, function));
            }
            DeclKind::Class(definition)
                if sema
                    .written_members(definition)
                    .iter()
                    .filter_map(as_function)
                    .any(|f| is_wanted(sema, f)) =>
            {
                let ty = definition.name.as_ref().map(|name| sema.named_type(name));
                if let Some(class) = ty.and_then(|ty| sema.class_of(ty)) {
                    found.extend(sema.plain_methods(class, is_wanted));
                }
            }
            _ => {}
        });
        found
    }

    fn plain_methods(
        &mut self,
        class: ClassId,
        is_wanted: &dyn Fn(&Self, &ast::Function) -> bool,
    ) -> Vec<InstanceId> {
        let mut found = Vec::new();
        for member in self.members(class).iter().filter(|member| member.templates.is_empty()) {
            let Some(function) = as_function(member).filter(|function| is_wanted(self, function)) else {
                continue;
            };
            let overloads = match self.class_member(class, function.name.last.name, false) {
                _ if function.kind == FunctionKind::Constructor => self.constructors(class),
                Some(Entity::Functions(set)) => set.overloads,
                _ => continue,
            };
            let own = self.overload_of(&overloads, function);
            found.extend(own.and_then(|id| self.instance(id, &[])));
        }
        found
    }

    pub(super) fn instance_defined_by(
        &mut self,
        overloads: &[OverloadId],
        function: &'a ast::Function,
    ) -> Option<InstanceId> {
        let is_same = |text: Text| std::ptr::eq(text.signature, &function.signature);
        if let Some(own) = self.overload_of(overloads, function) {
            return self.instance(own, &[]);
        }
        let plain: Vec<_> = overloads.iter().copied().filter(|&id| !self[id].is_template()).collect();
        let mut instances =
            plain.into_iter().filter_map(|id| self.instance(id, &[])).collect::<Vec<_>>().into_iter();
        instances
            .find(|&instance| is_same(self.definition_of(instance).0))
            .or_else(|| self.named_instance(overloads, function))
    }
}

fn is_const(ty: &ast::Type) -> bool {
    match &ty.kind {
        ast::TypeKind::Array(element, _) => is_const(element),
        _ => ty.is_const,
    }
}
