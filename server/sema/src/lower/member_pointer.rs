//! Pointers to members.

use ir::{Op, Operands, Scalar};
use syntax::ast::{Expr, ExprKind};

use super::Val;
use crate::context::Sema;
use crate::names::Entity;
use crate::types::{Kind, Ty};

impl<'a> Sema<'a> {
    /// `&S::member`. None if the operand is anything else.
    pub fn member_pointer(&mut self, operand: &'a Expr) -> Option<Val> {
        let ExprKind::Path(path) = &operand.kind else { return None };
        let (class, member, value) = match path.is_qualified().then(|| self.resolve_path(path, false))?? {
            Entity::Field(class, name) => {
                let field = self.field(class, name)?;
                // One more than the offset, so that the first field is not null.
                (class, field.ty, self.body.builder.constant(Scalar::Ptr, field.offset.ok()? + 1))
            }
            Entity::Functions(set) => {
                let method = self.select_by_type(&set, None)?;
                let class = self[self[method].overload].class?;
                if self.virtual_slot(method).is_some() {
                    return Some(self.not_supported("a pointer to a virtual function", &[]));
                }
                let function = self.function_of(method);
                (class, self.instance_type(method), self.push(Op::FunctionAddress(function), Scalar::Ptr))
            }
            _ => return None,
        };
        let class = self.intern(Kind::Class(class));
        let ty = self.intern(Kind::MemberPointer(class, member));
        Some(self.scalar_val(ty, value))
    }

    /// The object's address as one of the pointer's class, the pointer, and the member's type.
    fn apply(&mut self, [object, pointer]: &[Val; 2]) -> Option<(ir::Value, ir::Value, Ty)> {
        let Kind::MemberPointer(class, member) = self.kind(pointer.ty) else { return None };
        Some((self.bind_reference(object.clone(), class), self.rvalue(pointer.clone()), member))
    }

    pub fn pointed_field(&mut self, operands: [Val; 2]) -> Val {
        let Some((object, pointer, member)) = self.apply(&operands) else {
            return self.reject("invalid expression", "this is not a pointer to a member".into(), &operands);
        };
        let index = self.body.builder.convert(pointer, Scalar::I64);
        let base = self.body.builder.offset(object, -1);
        let address = self.push(Op::Element { base, index, stride: 1 }, Scalar::Ptr);
        self.at_address(member.like(operands[0].ty), address)
    }

    pub fn call_pointed(&mut self, operands: [Val; 2], args: Vec<Val>) -> Val {
        match self.apply(&operands).map(|(object, callee, member)| (object, callee, self.kind(member))) {
            Some((object, callee, Kind::Function(result, list)))
                if self.parameters(list).len() == args.len() =>
            {
                let mut arguments: Operands = [object].into_iter().collect();
                arguments.extend(
                    args.into_iter().zip(self.parameters(list).iter()).map(|(arg, &ty)| self.pass(arg, ty)),
                );
                self.emit_call(result, arguments, |arguments| Op::CallIndirect { callee, arguments })
            }
            _ => {
                let callee = self.pointed_field(operands);
                self.call_value(callee, args)
            }
        }
    }
}
