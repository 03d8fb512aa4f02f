//! Virtual tables: an array of function addresses for each polymorphic class.

use ir::{Access, Constant, Datum, Op, Scalar, Space, Value, VariableId};
use syntax::ast::FunctionKind;

use super::Val;
use crate::context::{ClassId, InstanceId, Sema};
use crate::names::Entity;
use crate::overloads::as_function;
use crate::types::{Length, Ty};

impl Sema<'_> {
    /// The final overrider of each virtual function, those of the first base first.
    fn virtual_functions(&mut self, class: ClassId) -> Vec<InstanceId> {
        let base = self.bases(class).first().and_then(|&base| self.class_of(base));
        let mut slots = base.map(|base| self.virtual_functions(base)).unwrap_or_default();
        for function in self.members(class).iter().filter_map(as_function) {
            let name = function.name.last.name;
            let may_override = slots.iter().any(|&slot| self[self[slot].overload].text.name == name);
            if function.kind == FunctionKind::Destructor || !function.specifiers.is_virtual && !may_override {
                continue;
            }
            let Some(Entity::Functions(set)) = self.class_member(class, name, false) else { continue };
            let own = self.overload_of(&set.overloads, function);
            let Some(instance) = own.and_then(|id| self.instance(id, &[])) else { continue };
            match slots.iter().position(|&slot| self.overrides(instance, slot)) {
                Some(at) => slots[at] = instance,
                None if function.specifiers.is_virtual => slots.push(instance),
                None => {}
            }
        }
        slots
    }

    fn overrides(&self, a: InstanceId, b: InstanceId) -> bool {
        let [a, b] = [a, b].map(|instance| {
            let text = self[self[instance].overload].text;
            let types: Vec<_> =
                self[instance].parameters.iter().map(|parameter| parameter.ty.plain()).collect();
            (text.name, text.signature.is_const, types)
        });
        a == b
    }

    pub fn virtual_slot(&mut self, method: InstanceId) -> Option<usize> {
        let class = self[self[method].overload].class.filter(|&class| self.layout(class).is_polymorphic)?;
        self.virtual_functions(class).iter().position(|&slot| slot == method)
    }

    pub fn load_virtual(&mut self, object: Value, slot: usize) -> Value {
        let builder = &mut self.body.builder;
        let table = builder.load(object, Scalar::Ptr, Access::aligned(8));
        let entry = builder.offset(table, 8 * slot as i64);
        builder.load(entry, Scalar::Ptr, Access::aligned(8))
    }

    pub fn store_virtual_table(&mut self, object: &Val, class: ClassId) {
        if let Some(place) = object.place().filter(|_| self.layout(class).is_polymorphic) {
            let table = self.virtual_table(class);
            let table = self.push(Op::Address(table), Scalar::Ptr);
            self.body.builder.store(place.address, table, Access::aligned(8));
        }
    }

    fn virtual_table(&mut self, class: ClassId) -> VariableId {
        if let Some(table) = self[class].virtual_table {
            return table;
        }
        let slots = self.virtual_functions(class);
        let entry = self.pointer_to(Ty::VOID).constant();
        let ty = self.array_of(entry, Length::Known(slots.len() as u64));
        let table = self.unevaluated(|sema| sema.new_variable("", sema[class].span, ty, 8, Space::Global));
        self[class].virtual_table = Some(table);
        let mut data = Vec::new();
        for (at, slot) in (0..).zip(slots) {
            if self.definition_of(slot).0.is_defined() {
                data.push(Datum { offset: 8 * at, value: Constant::Function(self.function_of(slot)) });
            }
        }
        self.program.variables[table].initial = Some(data);
        table
    }
}
