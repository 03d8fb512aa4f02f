//! The arithmetic of `wgmma`. Each warp computes 16 of its 64 rows, and holds them as it would those of an `mma`.

use std::ops::Range;

use gpu::wgmma::{CHUNK, Operand};
use ir::{Element, Wgmma};

use super::dot::Number;
use super::mma::{Factor, accumulate, take};
use crate::Lanes;

/// Gives each register of D for the warp that has this number, from 0 to 3, in its warpgroup. `read` gives the
/// 16 bytes at a shared address, and is asked once for each chunk that the warp needs.
pub fn multiply(
    wgmma: Wgmma,
    warp: u32,
    mut operands: &[Lanes],
    read: &mut dyn FnMut(u64) -> u128,
) -> Result<Vec<Lanes>, String> {
    let (product, first) = (wgmma.product, u64::from(warp) * 16);
    let (descriptor, adds) = (take(&mut operands, 1)?[0][0], take(&mut operands, 1)?[0][0] != 0);
    let [depth_of_a, depth_of_b] = product.depth_bytes();
    let mut a = if wgmma.has_a_in_registers {
        Factor::from_registers(product.a, 16, take(&mut operands, 4)?)
    } else {
        let operand = Operand::new(take(&mut operands, 1)?[0][0], 64, depth_of_a, wgmma.is_transposed[0]);
        from_shared(product.a, operand, first..first + 16, read)
    };
    if wgmma.is_negated {
        a.numbers.iter_mut().for_each(|number| *number = number.negated());
    }
    let operand = Operand::new(descriptor, product.n.into(), depth_of_b, wgmma.is_transposed[1]);
    let b = from_shared(product.b, operand, 0..operand.rows, read);
    let sums = take(&mut operands, product.accumulators(128))?;
    let zeros = vec![[0; 32]; if adds { 0 } else { sums.len() }];
    accumulate(product, &a, &b, if adds { sums } else { &zeros }, operands)
}

fn from_shared(
    element: Element,
    operand: Operand,
    rows: Range<u64>,
    read: &mut dyn FnMut(u64) -> u128,
) -> Factor {
    let size = element.bits() as usize / 8;
    let mut factor = Factor::zeros((rows.end - rows.start) as usize, operand.depth_bytes as usize / size);
    let step = if operand.is_transposed { factor.depth } else { 1 };
    for (row, byte) in operand.corners(rows.clone()) {
        let (chunk, first) = (
            read(operand.address(row, byte)),
            (row - rows.start) as usize * factor.depth + byte as usize / size,
        );
        for at in 0..CHUNK as usize / size {
            factor.numbers[first + at * step] = Number::new(element, (chunk >> (at * size * 8)) as u64);
        }
    }
    factor
}
