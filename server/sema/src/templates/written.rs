//! From template arguments as they are written to what they stand for.

use syntax::ast::{self, ExprKind, TemplateArg, TypeKind};

use super::{Arg, Args};
use crate::context::Sema;
use crate::names::Entity;

impl<'a> Sema<'a> {
    pub fn resolve_args(&mut self, written: &'a [TemplateArg]) -> Args {
        let mut args = Args::new();
        for arg in written {
            let packs = match arg {
                TemplateArg::Type(ast::Type { kind: TypeKind::Pack(pattern), .. }) => {
                    if self.add_pack_of_types(pattern, &mut args) {
                        continue;
                    }
                    self.packs_of_type(pattern)
                }
                TemplateArg::Expr(ast::Expr { kind: ExprKind::Pack(pattern), .. }) => {
                    self.packs_of_expr(pattern)
                }
                _ => {
                    args.push(self.resolve_arg(arg));
                    continue;
                }
            };
            for at in 0..packs.length {
                let element = self.at_element(&packs, at, |sema| sema.resolve_arg(arg));
                args.push(if packs.is_open(at) { Arg::Expansion(element.into()) } else { element });
            }
        }
        args
    }

    /// Most expansions are a plain `T...`, which needs no scope for each element. False for any other.
    fn add_pack_of_types(&self, pattern: &ast::Type, args: &mut Args) -> bool {
        let TypeKind::Named(path) = &pattern.kind else { return false };
        let name = path.as_name().filter(|_| !pattern.is_const && !pattern.is_volatile);
        let Some(pack) = name.and_then(|name| self.pack_named(name)) else { return false };
        let types = pack
            .iter()
            .map_while(|each| if let &Entity::Type(ty) = each { Some(Arg::Type(ty)) } else { None });
        let is_plain =
            pack.len() <= crate::limits::PACK && pack.iter().all(|each| matches!(each, Entity::Type(_)));
        if is_plain {
            args.extend(types);
        }
        is_plain
    }

    pub fn resolve_arg(&mut self, arg: &'a TemplateArg) -> Arg {
        match arg {
            TemplateArg::Type(ty) => {
                let ty = if let TypeKind::Pack(pattern) = &ty.kind { pattern } else { ty };
                match &ty.kind {
                    TypeKind::Named(path) if !ty.is_const && !ty.is_volatile => {
                        self.path_arg(path, "undeclared type")
                    }
                    _ => Arg::Type(self.resolve_type(ty)),
                }
            }
            TemplateArg::Expr(expr) => {
                let expr = if let ExprKind::Pack(pattern) = &expr.kind { pattern } else { expr };
                match &expr.kind {
                    ExprKind::Path(path) => self.path_arg(path, "undeclared name"),
                    _ => self.constant_of(expr),
                }
            }
        }
    }

    fn path_arg(&mut self, path: &'a ast::Path, category: &'static str) -> Arg {
        let why = match self.resolve_path(path, false) {
            Some(Entity::Type(ty)) => return Arg::Type(ty),
            Some(Entity::Template(template)) => return Arg::Template(template),
            Some(Entity::Functions(set)) => return Arg::Functions(set.into()),
            Some(Entity::Constant(arg)) => return arg,
            Some(Entity::Unknown(why)) => why,
            Some(entity) => return self.entity_constant(entity, path),
            None => self.undeclared(category, path),
        };
        Arg::Unknown(self.opaque(why), why)
    }
}
