//! The names that a type or an expression looks up in the scope around it.
//!
//! These tell which packs a `...` expands, and whether a base class depends on a template parameter.

use super::{
    Expr, ExprKind, Initializer, Name, Path, PathRoot, Requirement, Signature, TemplateArg, Type, TypeKind,
};

/// Calls `visit` with the first name of each path.
pub struct NameWalk<F> {
    /// Whether to look into `...` and `sizeof...`, which use up the packs that they name.
    pub enters_expansions: bool,
    pub visit: F,
}

impl<F: FnMut(Name)> NameWalk<F> {
    pub fn arg(&mut self, arg: &TemplateArg) {
        match arg {
            TemplateArg::Type(ty) => self.ty(ty),
            TemplateArg::Expr(expr) => self.expr(expr),
        }
    }

    pub fn path(&mut self, path: &Path) {
        match &path.root {
            PathRoot::Relative => (self.visit)(path.qualifiers.first().unwrap_or(&path.last).name),
            PathRoot::Global => {}
            PathRoot::Decltype(expr) => self.expr(expr),
        }
        self.path_args(path);
    }

    fn path_args(&mut self, path: &Path) {
        let segments = path.qualifiers.iter().chain([&path.last]);
        segments.flat_map(|segment| segment.args.iter().flatten()).for_each(|arg| self.arg(arg));
    }

    pub fn ty(&mut self, ty: &Type) {
        match &ty.kind {
            TypeKind::Named(path) => self.path(path),
            TypeKind::Decltype(expr) => self.expr(expr),
            TypeKind::Pointer(inner) | TypeKind::Reference(inner) | TypeKind::RvalueReference(inner) => {
                self.ty(inner)
            }
            TypeKind::MemberPointer { class, pointee } => {
                self.path(class);
                self.ty(pointee);
            }
            TypeKind::Array(element, length) => {
                self.ty(element);
                self.exprs(length.as_deref());
            }
            TypeKind::Function(signature) => self.signature(signature),
            TypeKind::Pack(pattern) if self.enters_expansions => self.ty(pattern),
            TypeKind::Pack(_) | TypeKind::Builtin(_) | TypeKind::Auto | TypeKind::DecltypeAuto => {}
            TypeKind::Class(_) | TypeKind::Enum(_) => {}
        }
    }

    fn signature(&mut self, signature: &Signature) {
        self.ty(&signature.result);
        let enters = self.enters_expansions;
        signature.params.iter().filter(|param| enters || !param.is_pack).for_each(|param| self.ty(&param.ty));
    }

    fn exprs<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) {
        exprs.into_iter().for_each(|expr| self.expr(expr));
    }

    pub fn initializer(&mut self, init: &Initializer) {
        match init {
            Initializer::Assign(value) => self.expr(value),
            Initializer::Parens(values) | Initializer::Braces(values) => self.exprs(values),
        }
    }

    pub fn expr(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Path(path) => self.path(path),
            ExprKind::Unary(_, inner)
            | ExprKind::Designated(_, inner)
            | ExprKind::Delete(inner)
            | ExprKind::Parenthesised(inner) => self.expr(inner),
            ExprKind::Binary(_, left, right)
            | ExprKind::Assign(_, left, right)
            | ExprKind::Index(left, right)
            | ExprKind::Placed(left, right)
            | ExprKind::MemberPointer { object: left, pointer: right, .. } => self.exprs([&**left, right]),
            ExprKind::Conditional(test, then, otherwise) => self.exprs([&**test, then, otherwise]),
            ExprKind::Call(callee, args) => self.exprs([&**callee].into_iter().chain(args)),
            ExprKind::Construct(ty, init) => {
                self.ty(ty);
                self.initializer(init);
            }
            ExprKind::Member { object, member, .. } => {
                self.expr(object);
                if member.is_qualified() { self.path(member) } else { self.path_args(member) }
            }
            ExprKind::Cast(_, ty, operand) => {
                self.ty(ty);
                self.expr(operand);
            }
            ExprKind::Sizeof(operand) | ExprKind::Alignof(operand) => self.arg(operand),
            ExprKind::TypeTrait(_, args) => args.iter().for_each(|arg| self.arg(arg)),
            ExprKind::List(items) => self.exprs(items),
            ExprKind::Lambda(lambda) => {
                self.signature(&lambda.signature);
                self.exprs(lambda.captures.iter().filter_map(|capture| capture.init.as_ref()));
                lambda.mentions.iter().copied().for_each(&mut self.visit);
            }
            ExprKind::New(new) => {
                self.exprs(&new.placement);
                self.ty(&new.ty);
                new.init.iter().for_each(|init| self.initializer(init));
            }
            ExprKind::Throw(thrown) => self.exprs(thrown.as_deref()),
            ExprKind::Launch(launch) => {
                self.exprs([&launch.kernel].into_iter().chain(&launch.config).chain(&launch.args))
            }
            ExprKind::Requires(requires) => {
                requires.params.iter().for_each(|param| self.ty(&param.ty));
                requires.requirements.iter().for_each(|requirement| self.requirement(requirement));
            }
            ExprKind::Pack(_) | ExprKind::Fold { .. } | ExprKind::SizeofPack(_)
                if !self.enters_expansions => {}
            ExprKind::Pack(pattern) => self.expr(pattern),
            ExprKind::Fold { left, right, .. } => {
                self.exprs(left.as_deref().into_iter().chain(right.as_deref()))
            }
            ExprKind::SizeofPack(pack) => (self.visit)(pack.name),
            ExprKind::Int(_) | ExprKind::Float { .. } | ExprKind::Char(_) | ExprKind::String(_) => {}
            ExprKind::Bool(_) | ExprKind::Nullptr | ExprKind::This | ExprKind::Block(_) => {}
        }
    }

    fn requirement(&mut self, requirement: &Requirement) {
        match requirement {
            Requirement::Valid { expr, concept, .. } => {
                self.expr(expr);
                concept.iter().for_each(|path| self.path(path));
            }
            Requirement::Type(ty) => self.ty(ty),
            Requirement::Holds(expr) => self.expr(expr),
        }
    }
}
