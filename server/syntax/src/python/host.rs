//! Writes the launches of a Python file as C++ host code, whose tokens stand where the Python does.
//!
//! `sema` then reads them as it does any other launches. Each outermost Python function becomes one function:
//!
//! ```text
//! void scale(long n) {
//!     float *x; cudaMalloc(&x, n * 4);
//!     if (n > 0) { __from_python(::k<<<::dim3((n + 255) / 256, 1, 1), ::dim3(256, 1, 1), 0>>>(x, (int)n), false); }
//! }
//! ```

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use source::Span;

use super::gpu::{Found, Launch};
use super::kernels::Kernels;
use super::number::{Measure, Number, Origin, Unknown};
use super::value::{Library, Memory, Test, Value};
use crate::lexer::tokenize;
use crate::token::{Kind, Token};

#[derive(Default)]
struct Writer {
    tokens: Vec<Token>,
    span: Span,
    taken: FxHashSet<String>,
    numbers: FxHashMap<u32, String>,
    buffers: FxHashMap<*const Memory, String>,
}

pub fn host_code(found: &Found, kernels: &Kernels) -> Vec<Token> {
    let mut tokens = Vec::new();
    for launches in found.launches.chunk_by(|a, b| a.run == b.run) {
        let named =
            launches.iter().filter_map(|launch| Some((launch, kernels.path(&launch.kernel, launch.span)?)));
        let named: Vec<_> = named.collect();
        let Some((first, _)) = named.first() else { continue };
        let mut writer = Writer { span: first.span, ..Writer::default() };
        writer.code(&format!("namespace $python{} {{ void", first.run));
        writer.new_name(&found.runs[first.run]);
        writer.declarations(&named.iter().map(|entry| entry.0).collect::<Vec<_>>());
        for (launch, path) in &named {
            writer.launch(
                launch,
                path,
                launch.kernel.module.is_some_and(|module| found.modules[module].is_cooperative),
            );
        }
        writer.span = first.span;
        writer.code("} }");
        tokens.append(&mut writer.tokens);
    }
    for (at, (kernel, span)) in found.opt_ins.iter().enumerate() {
        let mut writer = Writer { span: *span, ..Writer::default() };
        writer.code(&format!("void $raises_limit{at}(void *any) {{ cudaFuncSetAttribute("));
        let named =
            kernel.as_ref().filter(|kernel| kernel.name.as_ref().is_some_and(|name| !name.contains('$')));
        let path = named.and_then(|kernel| kernels.path(kernel, *span));
        writer.tokens.extend(path.unwrap_or_else(|| tokenize("any", *span)));
        writer.code(", cudaFuncAttributeMaxDynamicSharedMemorySize, 0); }");
        tokens.append(&mut writer.tokens);
    }
    tokens
}

/// The memory on the device that a launch is given.
fn buffers(launch: &Launch) -> impl Iterator<Item = &Rc<Memory>> {
    launch.arguments.iter().filter_map(|argument| match argument {
        Value::Array(array) if array.library != Library::NumPy => Some(&array.memory),
        _ => None,
    })
}

fn numbers(launch: &Launch) -> impl Iterator<Item = &Number> {
    let figures = launch.grid.iter().chain(&launch.block).chain([&launch.shared]);
    let sizes = buffers(launch).filter_map(|memory| memory.bytes.as_ref());
    figures
        .chain(launch.arguments.iter().filter_map(Value::number))
        .chain(sizes)
        .chain(launch.way.iter().map(Test::condition))
}

/// Whether the sizes of an array that a function is given may be anything. They are tied in ways that the code
/// does not say to those of other parameters, and to each other if both its size and its axes are used.
fn are_sizes_free(unknowns: &[&Rc<Unknown>], launches: &[&Launch]) -> bool {
    let measures = |measure| {
        unknowns.iter().any(|unknown| matches!(unknown.origin, Origin::Measure(_, own) if own == measure))
    };
    let parameters: FxHashSet<_> = unknowns.iter().filter_map(|unknown| unknown.parameter()).collect();
    let tested = launches.iter().flat_map(|launch| &launch.way).flat_map(|test| test.condition().unknowns());
    let mut tested = tested.flat_map(|unknown| unknown.behind.iter().chain([unknown]));
    parameters.len() == 1
        && !(measures(Measure::Size) && measures(Measure::Axis))
        && !tested
            .any(|unknown| matches!(unknown.origin, Origin::Parameter | Origin::Measure(_, Measure::Shape)))
}

impl Writer {
    fn code(&mut self, code: &str) {
        self.tokens.extend(tokenize(code, self.span));
    }

    /// A token can hold any name, so messages can speak of `x.shape[0]`.
    fn name(&mut self, name: &str) {
        self.tokens.push(Token::new(Kind::Word, name, self.span));
    }

    fn new_name(&mut self, wish: &str) -> String {
        let is_free = |name: &String| {
            Token::new(Kind::Word, name, self.span).is_identifier() && !self.taken.contains(name)
        };
        let names = [wish.to_owned(), format!("{wish}_")].into_iter().find(is_free);
        let name = names.unwrap_or_else(|| format!("{wish} ({})", self.taken.len()));
        self.taken.insert(name.clone());
        self.name(&name);
        name
    }

    fn declare(&mut self, unknown: &Unknown) {
        self.code("long");
        let name = self.new_name(unknown.name.get().map_or("an unnamed host value", String::as_str));
        self.numbers.insert(unknown.id, name);
    }

    /// The parameters, the other unknown numbers and the buffers.
    fn declarations(&mut self, launches: &[&Launch]) {
        let used = launches.iter().flat_map(|launch| numbers(launch)).flat_map(Number::unknowns);
        let mut unknowns: Vec<_> = used.flat_map(|unknown| unknown.behind.iter().chain([unknown])).collect();
        unknowns.sort_by_key(|unknown| unknown.id);
        unknowns.dedup();
        let are_sizes_free = are_sizes_free(&unknowns, launches);
        let (given, others): (Vec<_>, Vec<_>) =
            unknowns.into_iter().partition(|unknown| match unknown.origin {
                Origin::Measure(_, measure) => are_sizes_free && measure != Measure::Shape,
                ref origin => *origin == Origin::Parameter,
            });
        self.code("(");
        for (at, unknown) in given.into_iter().enumerate() {
            self.code(if at > 0 { "," } else { "" });
            self.declare(unknown);
        }
        self.code(") {");
        for unknown in others {
            self.declare(unknown);
            self.code(&format!("= __cudalint_computation(0l, {}", unknown.id));
            for source in &unknown.behind {
                self.code(",");
                self.number(&Number::Unknown(source.clone()));
            }
            self.code(");");
        }
        for memory in launches.iter().flat_map(|launch| buffers(launch)) {
            if !self.buffers.contains_key(&Rc::as_ptr(memory)) {
                self.allocate(memory);
            }
        }
    }

    fn allocate(&mut self, memory: &Rc<Memory>) {
        self.span = memory.made;
        self.code(&format!("{} *", memory.element.map_or("void", |dtype| dtype.in_cuda)));
        let name = self.new_name(memory.name.get().map_or("array", String::as_str));
        self.code("; cudaMalloc(&");
        self.name(&name);
        self.code(",");
        match &memory.bytes {
            Some(bytes) => self.number(bytes),
            None => self.anything(),
        }
        self.code(");");
        self.buffers.insert(Rc::as_ptr(memory), name);
    }

    fn anything(&mut self) {
        self.code(&format!("__cudalint_computation(0l, -{})", self.tokens.len()));
    }

    fn number(&mut self, number: &Number) {
        match number {
            Number::Whole(value) => self.code(&format!("({value}l)")),
            Number::Real(value) => self.code(&format!("({value:?})")),
            Number::Truth(holds) => self.code(&holds.to_string()),
            Number::Unknown(unknown) => {
                self.name(&self.numbers.get(&unknown.id).cloned().unwrap_or_default())
            }
            Number::Formula(formula) => {
                let mut operands = formula.operands.iter();
                for piece in formula.form.split('#') {
                    self.code(piece);
                    operands.next().into_iter().for_each(|operand| self.number(operand));
                }
            }
        }
    }

    fn launch(&mut self, launch: &Launch, kernel: &[Token], is_cooperative: bool) {
        self.span = launch.span;
        for test in &launch.way {
            let (before, after) = match test {
                Test::Branch(_) => ("if (", ") {"),
                Test::Check(_) => ("{ if (!", ") __cudalint_trap();"),
                Test::Repeat(_) => {
                    self.code("do {");
                    continue;
                }
            };
            self.code(before);
            self.number(test.condition());
            self.code(after);
        }
        self.code("__from_python(");
        self.tokens.extend(kernel);
        self.code("<<<");
        for shape in [&launch.grid, &launch.block] {
            for (side, before) in shape.iter().zip(["::dim3(", ",", ","]) {
                self.code(before);
                self.code("(unsigned)");
                self.number(side);
            }
            self.code("),");
        }
        self.number(&launch.shared);
        self.code(">>>(");
        for (at, argument) in launch.arguments.iter().enumerate() {
            self.code(if at > 0 { "," } else { "" });
            self.argument(argument);
        }
        self.code(&format!("), {is_cooperative});"));
        for test in launch.way.iter().rev() {
            self.code("}");
            if let Test::Repeat(_) = test {
                self.code("while (__cudalint_opaque(false));");
            }
        }
    }

    fn argument(&mut self, argument: &Value) {
        match argument {
            Value::None => self.code("0l"),
            Value::Number(number) => self.number(number),
            Value::Scalar(dtype, number) => {
                self.code(&format!("({})", dtype.in_cuda));
                self.number(number);
            }
            Value::Array(array) if self.buffers.contains_key(&Rc::as_ptr(&array.memory)) => {
                self.name(&self.buffers[&Rc::as_ptr(&array.memory)].clone());
            }
            _ => self.anything(),
        }
    }
}
