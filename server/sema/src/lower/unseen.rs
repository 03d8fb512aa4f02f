//! Calls whose bodies are not followed: of functions in other files, of the runtime, and of most host code.

use ir::{Intrinsic, Op, Operands, Scalar};

use super::Val;
use crate::context::{InstanceId, ReasonId, Sema};
use crate::overloads::Code;
use crate::types::Ty;

/// How the functions of libraries start whose headers are not read, and whose interface is C.
const C_LIBRARIES: &str =
    "cublas cudnn cufft curand cusolver cusparse cutensor nccl nppi npps nvml nvrtc nvtx cblas_ MPI_";

fn is_of_c_library(function: &str) -> bool {
    let goes_on = |prefix: &str, rest: &str| prefix.ends_with('_') || rest.starts_with(char::is_uppercase);
    C_LIBRARIES
        .split(' ')
        .any(|prefix| function.strip_prefix(prefix).is_some_and(|rest| goes_on(prefix, rest)))
}

impl Sema<'_> {
    /// It may take any variable by reference, and change it. But C has no references, so the `m` of
    /// `cublasSgemm(..., m, ...)` is still `m` at the launch that follows.
    pub(super) fn call_undeclared(&mut self, name: &str, why: ReasonId, args: &[Val]) -> Val {
        if !(self.body.is_host && is_of_c_library(name)) {
            return self.unknown_call(why, args);
        }
        let mut operands = Operands::new();
        args.iter().for_each(|arg| self.hand_over(arg, false, &mut operands));
        let ty = self.opaque(why);
        self.unknown_of(ty, why, operands)
    }

    pub(super) fn why_not_called(&mut self, instance: InstanceId, args: &[Val]) -> Option<ReasonId> {
        let text = self.definition_of(instance).0;
        if !matches!(text.code, Code::Body(_) | Code::Lambda(_)) {
            let reason = format!("`{}` has no definition in this file", text.name);
            return Some(self.unsupported("undefined function", text.name_span, reason));
        }
        if let Some(why) = self.why_not_read(instance) {
            return Some(why);
        }
        // What such a function gives, a layout or a tensor map, is what a kernel is handed.
        let is_builder = self[instance].result != Some(Ty::VOID) && self.is_in_library(text.extent);
        if self.body.is_host && !is_builder && !self.may_shape_launch(instance, args) {
            return Some(self.unsupported("host code", text.name_span, "host code is not followed".into()));
        }
        // With unknown arguments, `f<N>` calling `f<N - 1>` would pass for recursion.
        self.gaps_in(&self[instance].args).unknown.filter(|_| self.body.instance == Some(instance))
    }

    /// A call whose body is not seen. It may change what its signature lets it.
    pub(super) fn call_outside(
        &mut self,
        instance: InstanceId,
        why: ReasonId,
        object: Option<Val>,
        args: &[Val],
    ) -> Val {
        let text = self[self[instance].overload].text;
        let is_host = self.body.is_host;
        if !is_host
            && text.extent.is_builtin()
            && object.is_none()
            && let Some(result) = self[instance].result.filter(|&result| !self.is_aggregate(result))
        {
            return self.runtime_call(instance, result, args);
        }
        let mut operands = Operands::new();
        if let Some(object) = object.filter(|_| !(is_host && text.signature.is_const)) {
            operands.push(self.address_of(object));
        }
        for (at, arg) in args.iter().enumerate() {
            let ty = self[instance].parameters.get(at).map(|parameter| parameter.ty);
            self.run_callback(why, arg);
            let may_write = ty.is_some_and(|ty| self.is_reference(ty) && !self.referent(ty).is_const);
            let is_read_only = ty.and_then(|ty| self.pointee(ty)).is_some_and(|pointee| pointee.is_const);
            // What the user's function gives may be a verdict on a size.
            let may_judge = !text.extent.is_builtin() && self.number(arg.ty).is_some();
            if !is_host || may_write || may_judge || !is_read_only && self.scalar(arg.ty) == Scalar::Ptr {
                self.hand_over(arg, may_write, &mut operands);
            }
        }
        let is_deducible = is_host && matches!(self.definition_of(instance).0.code, Code::Body(_));
        let result = if is_deducible { Some(self.result_type(instance)) } else { self[instance].result };
        let result = result.unwrap_or_else(|| self.opaque(why));
        if is_host && result == Ty::VOID && operands.is_empty() && text.extent.is_builtin() {
            return self.void();
        }
        self.unknown_of(result, why, operands)
    }

    /// The prelude only declares the runtime's functions. On the device they write what they are pointed to.
    fn runtime_call(&mut self, instance: InstanceId, result: Ty, args: &[Val]) -> Val {
        let mut operands = Operands::new();
        for (at, arg) in args.iter().enumerate() {
            let declared = self[instance].parameters.get(at).map(|parameter| parameter.ty);
            let ty = declared.unwrap_or_else(|| self.decayed(arg.ty));
            let value = self.pass(arg.clone(), ty);
            match self.pointee(ty).filter(|_| self.known(value).is_none()) {
                Some(pointee) => {
                    let access =
                        if pointee.is_const { Intrinsic::LibraryRead } else { Intrinsic::LibraryWrite };
                    self.effect(Op::Intrinsic(access, [value].into_iter().collect()));
                }
                None => operands.push(value),
            }
        }
        let reason = format!("what `{}` computes is not modelled", self[self[instance].overload].text.name);
        let value = self.computation("library function", reason, operands, self.scalar(result));
        self.result_value(result, value)
    }
}
