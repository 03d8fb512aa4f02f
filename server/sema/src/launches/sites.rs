//! The places that launch a kernel, or tell something that a launch needs, lowered to `Op::Launch`.
//!
//! After the [`FIGURES`] come the scalars of each argument, the kernel's address, and the site's number.

use ir::{Access, Function, FunctionId, Memory, Op, Operands, Scalar, TypeId, Value};
use source::Span;
use syntax::Name;
use syntax::ast::{self, Expr, ExprKind, Path};

use crate::context::{ReasonId, Sema};
use crate::lower::{Form, Val};
use crate::names::Entity;
use crate::overloads::{Choice, Code};
use crate::templates::Arg;
use crate::types::{Kind, Number, Ty};

/// Host functions that name one of these are worth lowering and following.
pub const LAUNCH_CALLS: [&str; 9] = [
    "cudaLaunchKernel",
    "cudaLaunchCooperativeKernel",
    "cudaLaunchKernelEx",
    "cudaLaunchKernelExC",
    "cudaFuncSetAttribute",
    "cudaCreateTextureObject",
    "cuTensorMapEncodeTiled",
    "PFN_cuTensorMapEncodeTiled",
    "PFN_cuTensorMapEncodeTiled_v12000",
];

/// An aggregate argument with more scalars than this is not read.
const ARGUMENT_SCALARS: usize = 512;

/// The grid, the block, the dynamic shared bytes, the cluster, and whether the launch is cooperative.
pub const FIGURES: usize = 11;

pub struct Site {
    pub span: Span,
    pub function: Option<FunctionId>,
    pub purpose: Purpose,
}

pub enum Purpose {
    Launch(Vec<Passed>),
    /// Not a launch: it raises a kernel's limit of dynamic shared memory.
    OptIn,
    /// Not a launch: the prelude copies an object of this type to the device. It has no figures, and two
    /// arguments: the destination and the object.
    Upload(TypeId, [Passed; 2]),
    /// The same for a tensor map that the prelude has just made.
    TensorMap([Passed; 2]),
    /// `(pointer, bytes, kind)`: what a pointer leads to.
    Memory,
    /// `(to, from, bytes, cudaMemcpyKind)`
    Copy(Transfer<2>),
    /// `(to, byte, bytes)`
    Fill(Transfer<1>),
    /// `(pointer)`, by a call that is meant for this kind of memory.
    Free(Memory, Passed),
    /// `(number)`, which comes from outside the program.
    Input,
}

pub struct Transfer<const ENDS: usize> {
    pub ends: [Passed; ENDS],
    /// Whether its size is spelled as a number of elements is elsewhere.
    pub size_is_count: bool,
}

impl Purpose {
    pub fn uses_gpu(&self) -> bool {
        !matches!(self, Purpose::Memory | Purpose::Input | Purpose::Free(Memory::Pageable, _))
    }
}

/// The number of the site that an instruction of a folded function is, its kernel, and its other operands.
pub fn split_site(function: &Function, inst: Value) -> Option<(usize, Value, &[Value])> {
    let Op::Launch { operands, .. } = &function[inst].op else { return None };
    let (operands, &[kernel, number]) = operands.split_last_chunk()?;
    Some((function.constant(number)? as usize, kernel, operands))
}

/// How an argument stands among the operands.
pub enum Passed {
    /// With the variable that a pointer was read from, and what that points to.
    Scalar(Option<(String, Option<TypeId>)>),
    /// One operand for each offset.
    Fields(Vec<u64>),
}

type Figures = Operands;

impl<'a> Sema<'a> {
    pub fn launch(&mut self, launch: &'a ast::Launch) -> Val {
        let kernel = match &launch.kernel.kind {
            ExprKind::Path(path) => self.kernel_name(path),
            _ => self.expr(&launch.kernel),
        };
        let config = self.exprs(&launch.config);
        let figures = self.figures(&config);
        let args = self.exprs(&launch.args);
        self.launch_with(kernel, figures, args)
    }

    /// Leaves a template for the arguments to complete.
    fn kernel_name(&mut self, path: &'a Path) -> Val {
        match self.resolve_path(path, false) {
            Some(Entity::Functions(set)) => self.val(Ty::VOID, Form::Functions(set)),
            _ => self.path_value(path),
        }
    }

    pub(super) fn figures(&mut self, config: &[Val]) -> Figures {
        let dim3 = self.library_type("dim3");
        let mut figures = Figures::new();
        for at in 0..2 {
            let shape = config.get(at).cloned().unwrap_or(self.void());
            let shape = self.convert(shape, dim3);
            let address = self.address_of(shape);
            figures.extend((0..3).map(|axis| self.load_at(address, 4 * axis, Scalar::U32)));
        }
        let shared = config.get(2).cloned().unwrap_or_else(|| self.literal(Ty::SIZE, 0));
        figures.push(self.pass_scalar(shared, Ty::SIZE));
        figures.extend([1, 1, 1, 0].map(|figure| self.body.builder.constant(Scalar::U32, figure)));
        figures
    }

    /// From a pointer to a `cudaLaunchConfig_t`, whose attributes the prelude reads.
    fn configured_figures(&mut self, config: &'a Expr) -> Figures {
        let pointer = self.expr(config);
        let config = self.dereference(pointer);
        let Some(class) = self.class_of(config.ty) else {
            return self.figures(&[config.clone(), config.clone(), config]);
        };
        let fields = ["gridDim", "blockDim", "dynamicSmemBytes"]
            .map(|field| self.field_of(config.clone(), class, Name::new(field)));
        let mut figures = self.figures(&fields);
        if let Some(Entity::Functions(set)) = self.class_member(class, Name::new("__attributes"), false) {
            let attributes = self.call_set(&set, Some(config), Vec::new(), false);
            let address = self.address_of(attributes);
            figures.truncate(FIGURES - 4);
            figures.extend((0..4).map(|at| self.load_at(address, 4 * at, Scalar::U32)));
        }
        figures
    }

    pub(super) fn load_at(&mut self, base: Value, offset: u64, ty: Scalar) -> Value {
        let address = self.body.builder.offset(base, offset as i64);
        self.body.builder.load(address, ty, Access::aligned(ty.size()))
    }

    pub(super) fn launch_with(&mut self, mut kernel: Val, figures: Figures, mut args: Vec<Val>) -> Val {
        if let Form::Functions(set) = &kernel.form {
            let choice = self.choose(set, None, &args);
            let Choice::One(instance) = choice else {
                let why = self.why_no_choice(&choice, self[set.overloads[0]].text.name, set, &args);
                return self.unknown(why, &[]);
            };
            self.add_default_arguments(instance, &mut args);
            kernel = self.instance_value(instance);
        }
        let parameters = self.kernel_parameters(&kernel).unwrap_or_default();
        let mut operands = figures;
        let passed = args
            .into_iter()
            .zip(parameters)
            .map(|(arg, ty)| self.pass_to_kernel(arg, ty, &mut operands))
            .collect();
        self.emit_site(kernel, operands, Purpose::Launch(passed))
    }

    /// Through a cast to `void*` too.
    pub(super) fn kernel_parameters(&mut self, kernel: &Val) -> Option<Vec<Ty>> {
        if let Form::Scalar(address) = kernel.form
            && let Op::FunctionAddress(function) = self.op(address)
        {
            return Some(
                self[*self.instance_of.get(function)?]
                    .parameters
                    .iter()
                    .map(|parameter| parameter.ty)
                    .collect(),
            );
        }
        match self.kind(self.pointee(kernel.ty).unwrap_or(kernel.ty)) {
            Kind::Function(_, list) => Some(self.parameters(list).to_vec()),
            _ => None,
        }
    }

    fn pass_to_kernel(&mut self, arg: Val, ty: Ty, operands: &mut Operands) -> Passed {
        if !self.is_aggregate(ty) {
            let value = self.pass_scalar(arg, ty);
            operands.push(value);
            return Passed::Scalar(self.pointer_variable(value));
        }
        let arg = self.convert(arg, ty);
        let (address, exported) = (self.address_of(arg), self.export(ty));
        let leaves = self.program.leaves(exported, ARGUMENT_SCALARS).unwrap_or_default();
        operands.extend(leaves.iter().map(|&(offset, scalar)| self.load_at(address, offset, scalar)));
        Passed::Fields(leaves.into_iter().map(|leaf| leaf.0).collect())
    }

    pub(super) fn pointer_variable(&self, pointer: Value) -> Option<(String, Option<TypeId>)> {
        let pointer = self.body.builder.function.root(pointer);
        let Op::Load { address, .. } = *self.op(pointer) else { return None };
        let Op::Address(variable) = *self.op(address) else { return None };
        let ir::TypeKind::Pointer(element) = self.program.type_of(variable).kind else { return None };
        Some((self.program.variables[variable].name.clone(), element))
    }

    pub(super) fn emit_site(&mut self, kernel: Val, mut operands: Operands, purpose: Purpose) -> Val {
        let address = match kernel.form {
            Form::Functions(_) => self.push(Op::Undefined, Scalar::Ptr),
            _ => self.rvalue(kernel),
        };
        // The prelude, which notes descriptors, is lowered once for both sides.
        if !self.body.is_host && matches!(purpose, Purpose::Launch(_) | Purpose::OptIn) {
            let reason = "a kernel that a kernel launches is analysed by itself".into();
            self.computation("device launch", reason, operands, Scalar::Void);
            return self.literal(Ty::INT, 0);
        }
        let kernel = match *self.op(address) {
            Op::FunctionAddress(function) => function,
            _ => {
                *self.host.any_kernel.get_or_insert_with(|| self.program.functions.alloc(Default::default()))
            }
        };
        operands.extend([address, self.body.builder.constant(Scalar::U64, self.host.sites.len() as u64)]);
        self.host.sites.push(Site { span: self.span(), function: self.body.function, purpose });
        self.effect(Op::Launch { kernel, operands });
        self.literal(Ty::INT, 0)
    }

    /// The runtime's calls, and PyTorch's dispatch macros, which no header here declares.
    pub fn launch_by_name(&mut self, name: Name, written: &'a [Expr]) -> Option<Val> {
        if name.as_str().starts_with("AT_DISPATCH_") {
            return self.dispatch(name.as_str(), written);
        }
        match (name.as_str(), written) {
            ("__from_python", _) => self.launch_from_python(written),
            ("cudaLaunchKernelEx", [config, kernel, args @ ..]) => {
                let figures = self.configured_figures(config);
                let kernel = match &kernel.kind {
                    ExprKind::Path(path) => self.kernel_name(path),
                    _ => self.expr(kernel),
                };
                let args = self.exprs(args);
                Some(self.launch_with(kernel, figures, args))
            }
            ("cudaLaunchKernelExC", [config, kernel, addresses]) => {
                let figures = self.configured_figures(config);
                Some(self.launch_by_addresses(kernel, figures, addresses))
            }
            (
                "cudaLaunchKernel" | "cudaLaunchCooperativeKernel",
                [kernel, grid, block, addresses, rest @ ..],
            ) => {
                let config: Vec<Val> =
                    [grid, block].into_iter().chain(rest).map(|expr| self.expr(expr)).collect();
                let mut figures = self.figures(&config);
                figures[FIGURES - 1] =
                    self.body.builder.constant(Scalar::U32, (name != "cudaLaunchKernel").into());
                Some(self.launch_by_addresses(kernel, figures, addresses))
            }
            ("cudaFuncSetAttribute", [_, rest @ ..]) => {
                let kernel = self.exprs(written).swap_remove(0);
                let attribute = rest.first().and_then(last_name).unwrap_or("");
                let is_other =
                    attribute.starts_with("cudaFuncAttribute") && !attribute.contains("DynamicShared");
                Some(match is_other {
                    true => self.literal(Ty::INT, 0),
                    false => self.emit_site(kernel, Operands::new(), Purpose::OptIn),
                })
            }
            ("__note_memory", _) => Some(self.note_memory(written.try_into().ok()?)),
            ("__note_upload" | "__note_tensor_map", [to, object]) => {
                let mut operands = Operands::new();
                let values = [self.expr(to), self.expr(object)];
                let (nothing, ty) = (self.literal(Ty::SIZE, 0), self.export(values[1].ty));
                let passed = values.map(|value| self.pass_to_kernel(value.clone(), value.ty, &mut operands));
                let purpose = if name == "__note_upload" {
                    Purpose::Upload(ty, passed)
                } else {
                    Purpose::TensorMap(passed)
                };
                Some(self.emit_site(nothing, operands, purpose))
            }
            _ => {
                self.hand_kernels_to_unknown(name, written);
                None
            }
        }
    }

    /// A function of a missing header that is handed a kernel may raise its limit of dynamic shared memory.
    /// The runtime's other functions, such as `cudaFuncGetAttributes`, do not.
    fn hand_kernels_to_unknown(&mut self, callee: Name, written: &'a [Expr]) {
        let runtime = ["cudaFunc", "cudaOccupancy", "cudaGet"];
        if !self.body.is_host || runtime.iter().any(|prefix| callee.as_str().starts_with(prefix)) {
            return;
        }
        let unit = self.unit;
        for mut argument in written {
            while let ExprKind::Cast(_, _, inner) | ExprKind::Unary(ast::UnaryOp::AddressOf, inner) =
                &argument.kind
            {
                argument = inner;
            }
            if let ExprKind::Path(path) = &argument.kind
                && unit.lookup(path.last.name).into_iter().any(|id| unit.item(id).is_kernel)
                && matches!(self.resolve_path(path, false), Some(Entity::Functions(_)))
            {
                let kernel = self.expr(argument);
                self.emit_site(kernel, Operands::new(), Purpose::OptIn);
            }
        }
    }

    fn launch_by_addresses(&mut self, kernel: &'a Expr, figures: Figures, addresses: &'a Expr) -> Val {
        let (kernel, addresses) = (self.expr(kernel), self.expr(addresses));
        let args = self.arguments_behind(addresses, &kernel);
        self.launch_with(kernel, figures, args)
    }

    /// Reads a kernel's arguments through an array of their addresses.
    fn arguments_behind(&mut self, addresses: Val, kernel: &Val) -> Vec<Val> {
        let void_pointer = self.pointer_to(Ty::VOID);
        let addresses = self.pass_scalar(addresses, void_pointer);
        let parameters = self.kernel_parameters(kernel).unwrap_or_default();
        let read = |(at, ty): (u64, Ty)| {
            let address = self.load_at(addresses, 8 * at, Scalar::Ptr);
            self.at_address(ty, address)
        };
        (0..).zip(parameters).map(read).collect()
    }

    /// Runs the lambda once for each type that the macro's name lists, as a compiler would make it.
    fn dispatch(&mut self, name: &str, written: &'a [Expr]) -> Option<Val> {
        let (lambda, others) =
            written.split_last().filter(|(last, _)| matches!(last.kind, ExprKind::Lambda(_)))?;
        let is_added = |ty: &str| others.iter().filter_map(last_name).any(|name| name.ends_with(ty));
        let is_reduced = name.contains("REDUCED");
        let has_floats = name.contains("FLOATING") && !is_reduced || name.contains("ALL_TYPES");
        let has_integers = ["INTEGRAL", "INDEX", "ALL_TYPES"].iter().any(|word| name.contains(word));
        let types = [
            (Number::Float, has_floats),
            (Number::Double, has_floats),
            (Number::Half, is_reduced || name.contains("HALF") || is_added("Half")),
            (Number::Bfloat16, is_reduced || is_added("BFloat16")),
            (Number::Int, has_integers),
            (Number::Long, has_integers),
        ];
        let alias = Name::new(if name.contains("INDEX") { "index_t" } else { "scalar_t" });
        let why =
            self.unsupported("host code", self.span(), "a tensor's type is known only at run time".into());
        types.iter().any(|entry| entry.1).then_some(())?;
        for (number, _) in types.into_iter().filter(|entry| entry.1) {
            let condition = self.unknown_op(why, Operands::new(), Scalar::Bool);
            let ((), then) = self.block(|sema| {
                sema.scoped(|sema| {
                    sema.declare(alias, Entity::Type(Ty::of(number)));
                    let closure = sema.expr(lambda);
                    sema.call_value(closure, Vec::new());
                })
            });
            self.effect(Op::If { condition, then, otherwise: Vec::new() });
        }
        Some(self.unknown(why, &[]))
    }

    /// A lambda that launches, and is written as an argument of code that is not seen, such as a timer, is
    /// taken to run there, while its captures still have their values.
    pub fn run_callback(&mut self, why: ReasonId, argument: &Val) -> Option<()> {
        let class = self.class_of(argument.ty).filter(|&class| self[class].captures.is_some())?;
        (self.body.is_host && self.body.is_run() && !argument.is_lvalue()).then_some(())?;
        let Entity::Functions(set) = self.class_member(class, Name::new("operator()"), false)? else {
            return None;
        };
        let Code::Lambda(lambda) = self[set.overloads[0]].text.code else { return None };
        let launches = lambda.mentions.iter().any(|name| self.host.launchers.contains(name));
        (launches && lambda.signature.params.is_empty()).then_some(())?;
        let instance = self.instance(set.overloads[0], &[])?;
        let condition = self.unknown_op(why, Operands::new(), Scalar::Bool);
        let (_, then) =
            self.block(|sema| sema.call_instance(instance, Some(argument.clone()), Vec::new(), false));
        self.effect(Op::If { condition, then, otherwise: Vec::new() });
        Some(())
    }

    /// A method of a class that is not understood. PyTorch's `data_ptr<T>()` at least tells its type,
    /// from which a kernel's template arguments are deduced.
    pub fn unknown_method(&mut self, why: ReasonId, method: &'a Path, args: &[Val]) -> Val {
        let result = self.unknown_call(why, args);
        let is_data =
            matches!(method.last.name.as_str(), "data_ptr" | "mutable_data_ptr" | "const_data_ptr" | "data");
        match method
            .last
            .args
            .as_deref()
            .filter(|_| is_data && self.body.is_host)
            .map(|args| self.resolve_args(args))
            .as_deref()
        {
            Some(&[Arg::Type(element)]) => {
                let pointer = self.pointer_to(if method.last.name == "const_data_ptr" {
                    element.constant()
                } else {
                    element
                });
                self.convert(result, pointer)
            }
            _ => result,
        }
    }
}

fn last_name(expr: &Expr) -> Option<&'static str> {
    if let ExprKind::Path(path) = &expr.kind { Some(path.last.name.as_str()) } else { None }
}
