//! `mma` and `wgmma`.

use ir::{Element, Fence, Intrinsic, Operands, Product, Queue, Scalar, Wgmma};

use super::Asm;
use super::parse::Instruction;

impl Asm<'_> {
    /// `mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 d, a, b, c`
    pub(super) fn mma(&mut self, instruction: &Instruction) -> Option<()> {
        let product = product(instruction).filter(|product| product.m < 64)?;
        let mut operands = Operands::new();
        let counts = [product.left_registers(32), product.right_registers(), product.accumulators(32)];
        for (at, element) in [product.a, product.b, product.accumulator].into_iter().enumerate() {
            let ty = if at == 2 { element.register_type() } else { element.factor_type() };
            operands.extend(self.registers_of(instruction, at + 1, ty, counts[at])?);
        }
        operands.extend(self.sparsity(instruction, 4)?);
        self.give_product(instruction, Intrinsic::Mma(product), product, 32, &operands)
    }

    /// `wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 d, a, b, adds, scale of a, of b, transposes`
    pub(super) fn wgmma(&mut self, instruction: &Instruction) -> Option<()> {
        if instruction.has("fence") {
            return self.perform(Intrinsic::Fence(Fence::Wgmma), &[]);
        }
        if !instruction.has("mma_async") {
            return self.group(instruction, Queue::Wgmma);
        }
        let product = product(instruction).filter(|product| product.m == 64)?;
        let has_a_in_registers = instruction.operands.get(1)?.starts_with('{');
        let adds = if product.is_sparse { 5 } else { 3 };
        let mut operands = Operands::new();
        operands.extend([
            self.source(instruction, 2, Scalar::U64)?,
            self.source(instruction, adds, Scalar::Bool)?,
        ]);
        operands.extend(match has_a_in_registers {
            true => self.registers_of(instruction, 1, Scalar::U32, 4)?,
            false => self.registers_of(instruction, 1, Scalar::U64, 1)?,
        });
        let ty = product.accumulator.register_type();
        // An accumulator that is only an output is not added.
        for target in instruction.targets() {
            operands.push(self.read(target, ty).unwrap_or_else(|| self.builder.push(ir::Op::Undefined, ty)));
        }
        operands.extend(self.sparsity(instruction, 3)?);

        // A form that lacks one of these has its default, and so has a template that is not instantiated.
        let [scale_a, scale_b, first, second] = [1, 2, 3, 4].map(|at| self.immediate(instruction, adds + at));
        let transposes = if has_a_in_registers { [None, first] } else { [first, second] };
        let wgmma = Wgmma {
            product,
            has_a_in_registers,
            is_transposed: transposes.map(|flag| flag == Some(1) && product.a.bits() == 16),
            is_negated: (scale_a == Some(-1)) != (scale_b == Some(-1)),
        };
        self.give_product(instruction, Intrinsic::Wgmma(wgmma), product, 128, &operands)
    }

    fn registers_of(
        &mut self,
        instruction: &Instruction,
        at: usize,
        ty: Scalar,
        count: u32,
    ) -> Option<Operands> {
        self.vector(instruction.operands.get(at)?, ty).filter(|values| values.len() == count as usize)
    }

    /// The metadata and its selector, if A is sparse.
    fn sparsity(&mut self, instruction: &Instruction, at: usize) -> Option<Operands> {
        let count = if instruction.has("sp") { 2 } else { 0 };
        (at..at + count).map(|at| self.source(instruction, at, Scalar::U32)).collect()
    }

    fn give_product(
        &mut self,
        instruction: &Instruction,
        intrinsic: Intrinsic,
        product: Product,
        threads: u32,
        operands: &[ir::Value],
    ) -> Option<()> {
        let targets =
            Some(instruction.targets()).filter(|all| all.len() == product.accumulators(threads) as usize)?;
        let ty = product.accumulator.register_type();
        let all = self.intrinsic(intrinsic, operands, ty);
        self.write_parts(&targets, all, ty);
        Some(())
    }
}

/// None for a form that the IR has no words for: single bits, scaled blocks, or types narrower than fp8.
fn product(instruction: &Instruction) -> Option<Product> {
    let [m, n, k] = shape(instruction)?;
    let [accumulator, a, b, ref rest @ ..] = elements(instruction)[..] else { return None };
    let product = Product {
        m: m.try_into().ok()?,
        n: n.try_into().ok()?,
        k: k.try_into().ok()?,
        a,
        b,
        accumulator,
        saturates: instruction.has("satfinite"),
        is_sparse: instruction.has("sp"),
        is_from_wmma: false,
    };
    let is_plain = rest.iter().all(|&c| c == accumulator) && !instruction.has("block_scale");
    (is_plain && product.is_possible()).then_some(product)
}

/// From `m16n8k16`.
pub(super) fn shape(instruction: &Instruction) -> Option<[u32; 3]> {
    instruction.modifiers.iter().find_map(|name| {
        let (m, rest) = name.strip_prefix('m')?.split_once('n')?;
        let (n, k) = rest.split_once('k')?;
        Some([m.parse().ok()?, n.parse().ok()?, k.parse().ok()?])
    })
}

pub(super) fn elements(instruction: &Instruction) -> Vec<Element> {
    instruction.modifiers.iter().filter_map(|name| element(name)).collect()
}

pub(super) fn element(name: &str) -> Option<Element> {
    Some(match name {
        "f64" => Element::F64,
        "f32" => Element::F32,
        "tf32" => Element::Tf32,
        "f16" => Element::F16,
        "bf16" => Element::Bf16,
        "e4m3" => Element::E4m3,
        "e5m2" => Element::E5m2,
        "s32" => Element::I32,
        "s8" => Element::I8,
        "u8" => Element::U8,
        "s4" => Element::I4,
        "u4" => Element::U4,
        _ => return None,
    })
}
