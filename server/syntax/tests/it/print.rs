//! Syntax trees as short text that shows their shape.

use cudalint_syntax::Unit;
use cudalint_syntax::ast::*;

pub fn unit(unit: &Unit) -> String {
    let printer = Printer(unit);
    let items = unit.items().flat_map(|id| unit.declarations(id).iter().map(move |decl| (id, decl)));
    let item = |(id, decl)| {
        join(unit.item(id).namespace.iter(), "", |name| format!("{name}::")) + &printer.decl(decl)
    };
    join(items, "; ", item)
}

fn join<T>(all: impl IntoIterator<Item = T>, separator: &str, print: impl FnMut(T) -> String) -> String {
    all.into_iter().map(print).collect::<Vec<_>>().join(separator)
}

fn flags<const N: usize>(all: [(bool, &str); N]) -> String {
    join(all.iter().filter(|(is_set, _)| *is_set), "", |(_, word)| format!("{word} "))
}

struct Printer<'a>(&'a Unit);

impl Printer<'_> {
    fn path(&self, path: &Path) -> String {
        join(path.qualifiers.iter().chain([&path.last]), "::", |segment| {
            segment.name.to_string() + &join(&segment.args, "", |args| format!("<{}>", self.args(args)))
        })
    }

    fn args(&self, args: &[TemplateArg]) -> String {
        join(args, ", ", |arg| match arg {
            TemplateArg::Type(ty) => self.ty(ty),
            TemplateArg::Expr(expr) => self.expr(expr),
        })
    }

    fn ty(&self, ty: &Type) -> String {
        flags([(ty.is_const, "const"), (ty.is_volatile, "volatile"), (ty.is_restrict, "restrict")])
            + &match &ty.kind {
                TypeKind::Builtin(builtin) => format!("{builtin:?}").to_lowercase(),
                TypeKind::Named(path) => self.path(path),
                TypeKind::Auto | TypeKind::DecltypeAuto => "auto".into(),
                TypeKind::Decltype(expr) => format!("decltype {}", self.expr(expr)),
                TypeKind::Pointer(to) | TypeKind::MemberPointer { pointee: to, .. } => {
                    format!("ptr {}", self.ty(to))
                }
                TypeKind::Reference(to) | TypeKind::RvalueReference(to) => format!("ref {}", self.ty(to)),
                TypeKind::Array(of, length) => format!("[{}]{}", self.exprs(length.as_deref()), self.ty(of)),
                TypeKind::Function(signature) => self.signature(signature),
                TypeKind::Class(_) | TypeKind::Enum(_) => "that".into(),
                TypeKind::Pack(of) => self.ty(of) + "...",
            }
    }

    fn signature(&self, signature: &Signature) -> String {
        let params = join(&signature.params, ", ", |param| {
            let default = join(&param.default, "", |value| format!(" = {}", self.expr(value)));
            flags([(param.is_pack, "pack")]) + &self.ty(&param.ty) + &default
        });
        format!("fn({params}) {}", self.ty(&signature.result))
    }

    fn exprs<'e>(&self, all: impl IntoIterator<Item = &'e Expr>) -> String {
        join(all, ", ", |expr| self.expr(expr))
    }

    fn init(&self, init: &Initializer) -> String {
        match init {
            Initializer::Assign(value) => format!(" = {}", self.expr(value)),
            Initializer::Parens(values) => format!("({})", self.exprs(values)),
            Initializer::Braces(values) => format!("{{{}}}", self.exprs(values)),
        }
    }

    fn expr(&self, expr: &Expr) -> String {
        let e = |expr: &Expr| self.expr(expr);
        match &expr.kind {
            ExprKind::Int(literal) => literal.value.to_string() + if literal.is_unsigned { "u" } else { "" },
            ExprKind::Float { value, is_single } => format!("{value:?}{}", if *is_single { "f" } else { "" }),
            ExprKind::Char(value) => format!("'{value}'"),
            ExprKind::String(text) => format!("{text:?}"),
            ExprKind::Path(path) => self.path(path),
            ExprKind::Unary(op, operand) => format!("({}{})", op.symbol(), e(operand)),
            ExprKind::Binary(op, left, right) => format!("({} {} {})", e(left), op.symbol(), e(right)),
            ExprKind::Assign(op, to, value) => {
                format!("{} {}= {}", e(to), op.map_or("", BinaryOp::symbol), e(value))
            }
            ExprKind::Conditional(test, a, b) => format!("({} ? {} : {})", e(test), e(a), e(b)),
            ExprKind::Call(callee, args) => format!("{}({})", e(callee), self.exprs(args)),
            ExprKind::Construct(ty, init) => format!("make {}{}", self.ty(ty), self.init(init)),
            ExprKind::Index(base, index) => format!("{}[{}]", e(base), e(index)),
            ExprKind::Member { object, member, .. } => format!("{}.{}", e(object), self.path(member)),
            ExprKind::MemberPointer { object, pointer, .. } => format!("({} .* {})", e(object), e(pointer)),
            ExprKind::Cast(_, ty, operand) => format!("({} as {})", e(operand), self.ty(ty)),
            ExprKind::Sizeof(of) | ExprKind::Alignof(of) => format!("size({})", self.args(&[(**of).clone()])),
            ExprKind::SizeofPack(pack) => format!("count({})", pack.name),
            ExprKind::TypeTrait(name, args) => format!("{name}({})", self.args(args)),
            ExprKind::List(values) => format!("{{{}}}", self.exprs(values)),
            ExprKind::Placed(index, value) => format!("[{}] = {}", e(index), e(value)),
            ExprKind::Designated(member, value) => format!(".{} = {}", member.name, e(value)),
            ExprKind::Pack(pattern) => e(pattern) + "...",
            ExprKind::Fold { op, left, right } => {
                format!(
                    "fold({}|{}|{})",
                    self.exprs(left.as_deref()),
                    match op {
                        FoldOp::Binary(op) => op.symbol().into(),
                        FoldOp::Assign(op) => format!("{}=", op.map_or("", |op| op.symbol())),
                        FoldOp::MemberPointer { is_arrow } => if *is_arrow { "->*" } else { ".*" }.into(),
                    },
                    self.exprs(right.as_deref())
                )
            }
            ExprKind::Lambda(lambda) => {
                format!("{} {}", self.signature(&lambda.signature), self.block(&lambda.body.stmts))
            }
            ExprKind::New(new) => format!("new({}) {}", self.exprs(&new.placement), self.ty(&new.ty)),
            ExprKind::Delete(operand) => format!("delete {}", e(operand)),
            ExprKind::Launch(launch) => {
                format!(
                    "launch {}[{}]({})",
                    e(&launch.kernel),
                    self.exprs(&launch.config),
                    self.exprs(&launch.args)
                )
            }
            ExprKind::Block(block) => self.block(&block.stmts),
            ExprKind::Throw(_) => "throw".into(),
            ExprKind::Parenthesised(inner) => format!("({})", e(inner)),
            ExprKind::Requires(requires) => {
                let requirements = join(&requires.requirements, "; ", |requirement| match requirement {
                    Requirement::Valid { expr, concept, .. } => {
                        e(expr) + &join(concept, "", |concept| format!(" -> {}", self.path(concept)))
                    }
                    Requirement::Type(ty) => format!("type {}", self.ty(ty)),
                    Requirement::Holds(condition) => format!("holds {}", e(condition)),
                });
                format!("requires {{ {requirements} }}")
            }
            plain => format!("{plain:?}").to_lowercase(),
        }
    }

    fn stmts<'s>(&self, all: impl IntoIterator<Item = &'s Stmt>) -> String {
        join(all, "; ", |stmt| self.stmt(stmt))
    }

    fn block(&self, stmts: &[Stmt]) -> String {
        format!("{{ {} }}", self.stmts(stmts))
    }

    fn stmt(&self, stmt: &Stmt) -> String {
        match &stmt.kind {
            StmtKind::Expr(expr) => self.expr(expr),
            StmtKind::Decl(decls) => join(decls, "; ", |decl| self.decl(decl)),
            StmtKind::Block(block) => self.block(&block.stmts),
            StmtKind::If(it) => {
                let otherwise = join(&it.otherwise, "", |stmt| format!(" else [{}]", self.stmt(stmt)));
                format!(
                    "if ({}|{}) [{}]{otherwise}",
                    self.stmts(&it.init),
                    self.expr(&it.condition),
                    self.stmt(&it.then)
                )
            }
            StmtKind::Switch(it) => format!("switch {} {}", self.expr(&it.value), self.block(&it.body.stmts)),
            StmtKind::Case { value, last } => format!("case {}", self.exprs([value].into_iter().chain(last))),
            StmtKind::Label(label) => format!("label {}", label.name),
            StmtKind::Goto(label) => format!("goto {}", label.name),
            StmtKind::Return(value) => format!("return {}", self.exprs(value)),
            StmtKind::Loop(it) => {
                let unroll = join(&it.unroll, "", |unroll| format!("unroll({}) ", self.exprs(&unroll.count)));
                let header = match &it.kind {
                    LoopKind::For { init, condition, step } => {
                        format!(
                            "for ({}|{}|{})",
                            self.stmts(init.as_deref()),
                            self.exprs(condition),
                            self.exprs(step)
                        )
                    }
                    LoopKind::DoWhile(condition) => format!("do ({})", self.expr(condition)),
                    LoopKind::Range { decl, range } => {
                        format!("for ({} in {})", self.decl(decl), self.expr(range))
                    }
                };
                format!("{unroll}{header} [{}]", self.stmt(&it.body))
            }
            StmtKind::Asm(asm) => {
                let list = |all: &[AsmOperand]| {
                    join(all, ", ", |it| format!("{} {}", it.constraint, self.expr(&it.value)))
                };
                format!(
                    "asm({}|{}|{}|{})",
                    asm.template,
                    list(&asm.outputs),
                    list(&asm.inputs),
                    asm.clobbers.join(", ")
                )
            }
            StmtKind::Error(_) => "error".into(),
            plain => format!("{plain:?}").to_lowercase(),
        }
    }

    fn specifiers(&self, it: &Specifiers) -> String {
        let words = [
            (it.is_global, "global"),
            (it.is_shared, "shared"),
            (it.is_extern, "extern"),
            (it.is_virtual, "virtual"),
        ];
        let lists = [("align", &it.alignments), ("bounds", &it.launch_bounds)];
        let lists = lists.iter().filter(|(_, list)| !list.is_empty());
        flags(words) + &join(lists, "", |(word, list)| format!("{word}({}) ", self.exprs(*list)))
    }

    fn function(&self, it: &Function) -> String {
        let directives = join(&it.directives, "", |directive| match &directive.kind {
            DirectiveKind::Block(extents) => format!("@block({}) ", self.exprs(extents)),
            DirectiveKind::Instantiate(args) => format!("@instantiate({}) ", self.args(args)),
        });
        let body = match &it.definition {
            Definition::None => String::new(),
            Definition::Body(body) => {
                let body = self.0.body(body);
                let initializers = join(&body.initializers, "", |it| {
                    format!(" {}{}", self.path(&it.name), self.init(&it.init))
                });
                format!("{initializers} {}", self.block(&body.stmts))
            }
            other => format!(" = {other:?}"),
        };
        format!(
            "{directives}{}{}: {}{body}",
            self.specifiers(&it.specifiers),
            self.path(&it.name),
            self.signature(&it.signature)
        )
    }

    fn decl(&self, decl: &Decl) -> String {
        let name = |param: &TemplateParam| join(param.name, "", |name| name.name.to_string());
        join(&decl.templates, "", |params| format!("<{}> ", join(params, ", ", name)))
            + &join(&decl.requires, "", |condition| format!("if {} ", self.expr(condition)))
            + &flags([(decl.is_instantiation, "instantiate")])
            + &match &decl.kind {
                DeclKind::Variable(it) => {
                    let rest = join(&it.bit_width, "", |bits| format!(":{}", self.expr(bits)))
                        + &join(&it.init, "", |init| self.init(init));
                    format!(
                        "{}{}: {}{rest}",
                        self.specifiers(&it.specifiers),
                        self.path(&it.name),
                        self.ty(&it.ty)
                    )
                }
                DeclKind::Binding(it) => {
                    format!("[{}]: {}", join(&it.names, ", ", |it| it.name.to_string()), self.ty(&it.ty))
                }
                DeclKind::Function(it) => self.function(it),
                DeclKind::Guide(it) => format!("guide {}", self.function(it)),
                DeclKind::Concept(name, condition) => {
                    format!("concept {} = {}", name.name, self.expr(condition))
                }
                DeclKind::Class(it) => {
                    let head = join(&it.name, "", |name| self.path(name))
                        + &join(&it.bases, "", |base| format!(" : {}", self.ty(&base.ty)))
                        + &join(it.pack, "", |pack| format!(" pack({pack})"));
                    let members = it.body.iter().flat_map(|body| &self.0.members(body).decls);
                    let members = join(members, "; ", |member| self.decl(member));
                    format!("{}class {head} {{ {members} }}", self.specifiers(&it.specifiers))
                }
                DeclKind::Enum(it) => format!(
                    "enum {}",
                    join(it.enumerators.iter().flatten(), ", ", |it| it.name.name.to_string())
                ),
                DeclKind::Alias(it) => format!("type {} = {}", it.name.name, self.ty(&it.ty)),
                DeclKind::Using(path) | DeclKind::UsingNamespace(path) | DeclKind::UsingEnum(path) => {
                    format!("using {}", self.path(path))
                }
                DeclKind::Namespace(name) | DeclKind::NamespaceAlias(name, _) => {
                    format!("namespace {}", name.name)
                }
                DeclKind::StaticAssert(condition) => format!("assert {}", self.expr(condition)),
                DeclKind::Error(_) => "error".into(),
            }
    }
}
