//! Texture fetches. They go through a cache of their own, so no observer is told of them.

use gpu::texture::Kind;
use ir::{Lookup, Scalar, eval};

use super::Machine;
use super::warp::Active;
use crate::code::Step;
use crate::{Reason, Texture};

impl Machine<'_> {
    pub(super) fn texture(&mut self, lookup: Lookup, step: &Step, active: &mut Active) -> Result<(), Reason> {
        let operands: [_; 5] = std::array::from_fn(|at| *active.operand(step, at));
        let mut results = [[0; 32]; 4];
        for lane in gpu::lanes(active.mask) {
            let [handle, x, y, z, layer] = operands.each_ref().map(|lanes| lanes[lane]);
            let texture = self.launch.textures.get((handle as usize).wrapping_sub(1));
            let texture = texture.ok_or_else(|| {
                Reason::Unknown("this texture object is not an argument of the launch".into())
            })?;
            let texel = self.look_up(
                texture,
                lookup,
                [x, y, z].map(|bits| f32::from_bits(bits as u32)),
                layer as i64,
            );
            let is_float = texture.form.kind == Kind::Float || texture.form.reads_fractions;
            for (result, number) in results.iter_mut().zip(texel) {
                result[lane] = if is_float { (number as f32).to_bits() } else { number as i64 as u32 }.into();
            }
        }
        results.iter().enumerate().for_each(|(part, lanes)| active.give(step, part, lanes));
        Ok(())
    }

    fn look_up(&mut self, texture: &Texture, lookup: Lookup, at: [f32; 3], layer: i64) -> [f64; 4] {
        let (form, ty) = (&texture.form, texture.channel());
        let read = &mut |offset: u64| {
            let start = texture.start.wrapping_add(offset);
            let bytes =
                (0..ty.size()).rev().map(|n| self.overlay.byte(self.memory, start.wrapping_add(n.into())));
            let bits = eval::normalize(ty, bytes.fold(0, |bits, byte| bits << 8 | u64::from(byte)));
            f64::from_bits(eval::convert(ty, Scalar::F64, bits))
        };
        match lookup {
            Lookup::Element => form.fetch(layer, read),
            Lookup::Image(dimensions) => form.sample(&at[..dimensions.min(3).into()], layer, read),
            Lookup::Cube => form.sample_cube(at, layer, read),
            Lookup::Gather => form.gather([at[0], at[1]], layer as u64, read),
        }
    }
}

impl Texture {
    /// The type of one channel of a texel.
    pub fn channel(&self) -> Scalar {
        match (self.form.kind, self.form.channel_bytes) {
            (Kind::Float, 2) => Scalar::F16,
            (Kind::Float, _) => Scalar::F32,
            (Kind::Signed, 1) => Scalar::I8,
            (Kind::Signed, 2) => Scalar::I16,
            (Kind::Signed, _) => Scalar::I32,
            (Kind::Unsigned, bytes) => Scalar::unsigned(bytes as u32).unwrap_or(Scalar::U32),
        }
    }
}
