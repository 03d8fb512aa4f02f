//! `mma` and `movmatrix`: which lane holds which element of a matrix.
//!
//! Each register holds a tile of 8 rows. Four neighbouring lanes share a row, and each has as many neighbouring
//! elements as fit its register. Where there are 16 rows, the registers take turns between the upper and the
//! lower 8. B is held as its transpose, so the rows of both factors run along `k`.

use std::array::from_fn;

use ir::{Element, Product};

use super::dot::{self, Number};
use crate::Lanes;

/// A factor, row after row.
pub struct Factor {
    pub depth: usize,
    pub numbers: Vec<Number>,
}

impl Factor {
    pub fn zeros(rows: usize, depth: usize) -> Factor {
        Factor { depth, numbers: vec![Number::ZERO; rows * depth] }
    }

    /// `rows` is 8 or 16.
    pub fn from_registers(element: Element, rows: usize, registers: &[Lanes]) -> Factor {
        let (bits, tiles_down) = (element.bits() as usize, rows / 8);
        let packed = (32 / bits).max(1);
        let mut factor = Factor::zeros(rows, registers.len().div_ceil(tiles_down) * 4 * packed);
        for (register, lanes) in registers.iter().enumerate() {
            for (lane, word) in lanes.iter().enumerate() {
                let row = register % tiles_down * 8 + lane / 4;
                let first = row * factor.depth + (register / tiles_down * 4 + lane % 4) * packed;
                (0..packed)
                    .for_each(|at| factor.numbers[first + at] = Number::new(element, word >> (at * bits)));
            }
        }
        factor
    }

    fn row(&self, row: usize) -> &[Number] {
        &self.numbers[row * self.depth..][..self.depth]
    }
}

/// Takes the next `count` operands.
pub fn take<'a>(operands: &mut &'a [Lanes], count: u32) -> Result<&'a [Lanes], String> {
    operands.split_off(..count as usize).ok_or_else(|| "a matrix product lacks operands".to_owned())
}

/// One warp's `mma`. Gives each register of D.
pub fn multiply(product: Product, mut operands: &[Lanes]) -> Result<Vec<Lanes>, String> {
    let a =
        Factor::from_registers(product.a, product.m.into(), take(&mut operands, product.left_registers(32))?);
    let b = Factor::from_registers(product.b, 8, take(&mut operands, product.right_registers())?);
    let sums = take(&mut operands, product.accumulators(32))?;
    accumulate(product, &a, &b, sums, operands)
}

/// Adds the product of a warp's rows of A with B. `sparsity` has the metadata and its selector, if A is sparse.
pub fn accumulate(
    product: Product,
    a: &Factor,
    b: &Factor,
    sums: &[Lanes],
    sparsity: &[Lanes],
) -> Result<Vec<Lanes>, String> {
    let places = if product.is_sparse { Some(sparse_places(product, sparsity)?) } else { None };
    let mut picked = Vec::new();
    let mut element = |lane: usize, at: usize, sum: u64| {
        let (row, mut column) = (at / 2 % 2 * 8 + lane / 4, b.row(at / 4 * 8 + lane % 4 * 2 + at % 2));
        if let Some(places) = &places {
            picked.clear();
            picked.extend(places[row].iter().map(|&place| column[place]));
            column = &picked;
        }
        dot::add(product, a.row(row), column, sum)
    };
    let register = |(at, sums): (usize, &Lanes)| match product.accumulator {
        Element::F16 => from_fn(|lane| {
            element(lane, 2 * at, sums[lane]) | element(lane, 2 * at + 1, sums[lane] >> 16) << 16
        }),
        _ => from_fn(|lane| element(lane, at, sums[lane])),
    };
    Ok(sums.iter().enumerate().map(register).collect())
}

/// For each of 16 rows, the `k` of each element that a sparse A stores. It stores two of every four, and has two
/// bits for each, which one, two or all of the four lanes of that row supply.
fn sparse_places(product: Product, sparsity: &[Lanes]) -> Result<Vec<Vec<usize>>, String> {
    let ([metadata, selector], bits @ (8 | 16)) = (sparsity, product.a.bits()) else {
        return Err("a sparse matrix product of this type is not modelled".to_owned());
    };
    let stored = usize::from(product.k / 2);
    let first = selector[0] as usize % 4 * (stored / 8) % 4;
    let place = |row: usize, at: usize| {
        let (lane, field) = match bits {
            16 => (at / 8, row / 8 * 8 + at % 8),
            _ => (at / 16 * 2 + row / 8, at % 16),
        };
        at / 2 * 4 + (metadata[row % 8 * 4 + first + lane] >> (2 * field) & 3) as usize
    };
    Ok((0..16).map(|row| (0..stored).map(|at| place(row, at)).collect()).collect())
}

/// `movmatrix`
pub fn transpose(pairs: &Lanes) -> Lanes {
    let element = |row: usize, column: usize| pairs[row * 4 + column / 2] >> (column % 2 * 16) & 0xffff;
    from_fn(|lane| element(lane % 4 * 2, lane / 4) | element(lane % 4 * 2 + 1, lane / 4) << 16)
}
