//! `break`, `continue`, `switch` and `goto`, each as a way out of a labelled block.

use ir::{Binary, Compare, Op, Scalar, Unroll, Value};
use syntax::Name;
use syntax::ast::{self, Stmt, StmtKind};

use crate::context::Sema;
use crate::limits;
use crate::types::Ty;

#[derive(Default)]
pub struct Jumps {
    pub breaks: Option<Target>,
    pub continues: Option<Target>,
    labels: Vec<(Name, Target)>,
}

#[derive(Clone, Copy)]
pub struct Target {
    block: Value,
    /// How many objects are still alive there.
    cleanups: usize,
}

fn is_case(stmt: &Stmt) -> bool {
    matches!(stmt.kind, StmtKind::Case { .. } | StmtKind::Default)
}

impl<'a> Sema<'a> {
    pub fn scope_block(&mut self, body: impl FnOnce(&mut Self, Value)) {
        let label = self.body.builder.label();
        let ((), block) = self.block(|sema| body(sema, label));
        self.body.builder.function[label].op = Op::Scope(block);
    }

    pub fn repeat_block(&mut self, unroll: Unroll, body: impl FnOnce(&mut Self, Value)) {
        let label = self.body.builder.label();
        let ((), body) = self.block(|sema| body(sema, label));
        self.body.builder.function[label].op = Op::Loop { body, unroll };
    }

    pub fn break_unless(&mut self, condition: Value, label: Value) {
        let (_, otherwise) = self.block(|sema| sema.effect(Op::Break(label)));
        self.effect(Op::If { condition, then: Vec::new(), otherwise });
    }

    fn target(&self, block: Value) -> Target {
        Target { block, cleanups: self.body.cleanups.len() }
    }

    pub fn loop_body(&mut self, repeat: Value, body: impl FnOnce(&mut Self)) {
        self.scope_block(|sema, trip| {
            let outer = (sema.body.jumps.breaks, sema.body.jumps.continues);
            (sema.body.jumps.breaks, sema.body.jumps.continues) =
                (Some(sema.target(repeat)), Some(sema.target(trip)));
            body(sema);
            (sema.body.jumps.breaks, sema.body.jumps.continues) = outer;
        });
    }

    pub fn jump(&mut self, target: Option<Target>) {
        let Some(target) = target else { return self.unsupported_statement("a jump with nowhere to go") };
        self.run_cleanups(target.cleanups);
        self.effect(Op::Break(target.block));
    }

    pub fn goto(&mut self, name: Name) {
        match self.body.jumps.labels.iter().rfind(|label| label.0 == name) {
            Some(&(_, target)) => self.jump(Some(target)),
            None => self.unsupported_statement("a `goto` into a block, or back past another label,"),
        }
    }

    /// Destroys, on this path only, the objects after the first `kept`.
    pub fn run_cleanups(&mut self, kept: usize) {
        for at in (kept..self.body.cleanups.len()).rev() {
            let (variable, ty) = self.body.cleanups[at];
            let address = self.push(Op::Address(variable), Scalar::Ptr);
            let object = self.at_address(ty, address);
            self.destroy(&object);
        }
    }

    pub fn end_cleanups(&mut self, kept: usize) {
        self.run_cleanups(kept);
        self.body.cleanups.truncate(kept);
    }

    /// Opens blocks inside each other. The first of the result is the innermost, and is the first to close.
    fn open_blocks(&mut self, count: usize) -> Vec<Value> {
        let open = |_| {
            let label = self.body.builder.label();
            self.body.builder.open();
            label
        };
        let mut labels: Vec<_> = (0..count).map(open).collect();
        labels.reverse();
        labels
    }

    fn close_block(&mut self, label: Value) {
        self.body.builder.function[label].op = Op::Scope(self.body.builder.close());
    }

    /// A label ends a block that starts with the list. The last one may also head a loop.
    pub fn statements(&mut self, stmts: &'a [Stmt]) {
        let label_of =
            |stmt: &Stmt| if let StmtKind::Label(label) = stmt.kind { Some(label.name) } else { None };
        let Some((last, name)) =
            stmts.iter().enumerate().rev().find_map(|(at, stmt)| Some((at, label_of(stmt)?)))
        else {
            return stmts.iter().for_each(|stmt| self.statement(stmt));
        };
        let names: Vec<_> = stmts.iter().filter_map(label_of).collect();
        for (name, block) in names.iter().zip(self.open_blocks(names.len())).rev() {
            self.body.jumps.labels.push((*name, self.target(block)));
        }
        for stmt in &stmts[..=last] {
            match label_of(stmt).and_then(|_| self.body.jumps.labels.pop()) {
                Some((_, target)) => self.close_block(target.block),
                None => self.statement(stmt),
            }
        }
        self.after_last_label(name, &stmts[last + 1..]);
    }

    fn after_last_label(&mut self, name: Name, stmts: &'a [Stmt]) {
        let (repeat, mut again) = (self.body.builder.label(), None);
        let ((), body) = self.block(|sema| {
            sema.scope_block(|sema, trip| {
                again = Some(trip);
                sema.body.jumps.labels.push((name, sema.target(trip)));
                stmts.iter().for_each(|stmt| sema.statement(stmt));
                sema.body.jumps.labels.pop();
                sema.effect(Op::Break(repeat));
            })
        });
        let function = &mut self.body.builder.function;
        let loops =
            function.insts.values().any(|inst| matches!(inst.op, Op::Break(target) if Some(target) == again));
        function[repeat].op = if loops { Op::Loop { body, unroll: Unroll::Auto } } else { Op::Scope(body) };
    }

    /// Each run of labels ends a block, and the tests stand in the innermost.
    pub fn switch(&mut self, switch: &'a ast::Switch) {
        if switch.body.stmts.iter().filter(|stmt| is_case(stmt)).count() > limits::CASES {
            let why = self.limit(switch.value.span, "case label", limits::CASES);
            return self.unknown_statement(why);
        }
        switch.init.iter().for_each(|stmt| self.statement(stmt));
        let value = self.expr(&switch.value);
        let value = self.unwrap_class(value);
        let ty = self.number(value.ty).map_or(Ty::LONG, |number| Ty::of(number.promoted()));
        let value = self.convert_explicitly(value, ty);
        let value = self.rvalue(value);
        self.declare_for_cases(&switch.body.stmts);
        let runs: Vec<_> = switch.body.stmts.chunk_by(|a, b| is_case(a) == is_case(b)).collect();
        let cases = || runs.iter().filter(|run| is_case(&run[0]));
        self.scope_block(|sema, exit| {
            let target = sema.target(exit);
            let outer = sema.body.jumps.breaks.replace(target);
            let blocks = sema.open_blocks(cases().count());
            let mut fallback = exit;
            for (run, &block) in cases().zip(&blocks) {
                for label in run.iter() {
                    match &label.kind {
                        StmtKind::Case { value: first, last } => sema
                            .at(switch.value.span, |sema| sema.case_test(value, first, last.as_ref(), block)),
                        _ => fallback = block,
                    }
                }
            }
            sema.effect(Op::Break(fallback));
            let mut blocks = blocks.into_iter();
            for run in &runs {
                match is_case(&run[0]).then(|| blocks.next()).flatten() {
                    Some(block) => sema.close_block(block),
                    None => sema.statements(run),
                }
            }
            sema.body.jumps.breaks = outer;
        });
    }

    /// The labels are read before the body, and may use the names that its `using` declarations bring.
    fn declare_for_cases(&mut self, body: &'a [ast::Stmt]) {
        use ast::DeclKind::{Alias, Using, UsingEnum, UsingNamespace};
        for stmt in body.iter().take_while(|stmt| !is_case(stmt)) {
            let StmtKind::Decl(decls) = &stmt.kind else { continue };
            for decl in decls {
                if matches!(decl.kind, Alias(_) | Using(_) | UsingEnum(_) | UsingNamespace(_)) {
                    self.local_declaration(decl);
                }
            }
        }
    }

    fn case_test(&mut self, value: Value, first: &'a ast::Expr, last: Option<&'a ast::Expr>, block: Value) {
        let ty = self.body.builder.ty(value);
        let compare = |sema: &mut Self, op, bound| {
            let bound = match sema.integer(bound) {
                Ok(bits) => sema.body.builder.constant(ty, bits as u64),
                Err(why) => sema.unknown_op(why, Default::default(), ty),
            };
            sema.body.builder.compare(op, value, bound)
        };
        let condition = match last {
            None => compare(self, Compare::Equal, first),
            Some(last) => {
                let (above, below) = (
                    compare(self, Compare::GreaterOrEqual, first),
                    compare(self, Compare::LessOrEqual, last),
                );
                self.body.builder.binary(Binary::And, above, below)
            }
        };
        let (_, then) = self.block(|sema| sema.effect(Op::Break(block)));
        self.effect(Op::If { condition, then, otherwise: Vec::new() });
    }
}
