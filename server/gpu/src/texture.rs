//! What a texture fetch gives, by the formulas of the CUDA Programming Guide.
//!
//! Point sampling is exact. Linear filtering has the hardware's 8-bit weights, but sums in another order.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Signed,
    Unsigned,
    Float,
}

/// What a coordinate outside the image reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge {
    Wrap,
    Clamp,
    Mirror,
    Border,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Texture {
    /// In texels. The depth counts layers, or the faces of cubes, where there are any.
    pub sides: [u64; 3],
    /// Bytes from one row to the next.
    pub pitch: u64,
    pub kind: Kind,
    pub channels: u64,
    pub channel_bytes: u64,
    pub edges: [Edge; 3],
    pub border: [f32; 4],
    pub is_linear: bool,
    /// Whether coordinates run from 0 to 1.
    pub is_normalized: bool,
    /// Whether integer texels are read as floats from 0, or from -1, to 1.
    pub reads_fractions: bool,
}

/// Gives the number that the channel at this byte offset of the image holds.
pub type Channels<'a> = &'a mut dyn FnMut(u64) -> f64;

impl Texture {
    pub fn texel_bytes(&self) -> u64 {
        self.channels * self.channel_bytes
    }

    pub fn bytes(&self) -> u64 {
        self.pitch.saturating_mul(self.sides[1]).saturating_mul(self.sides[2])
    }

    /// One channel of a texel. None stands for the border.
    fn channel(&self, at: [Option<u64>; 3], channel: u64, read: Channels) -> f64 {
        let [Some(x), Some(y), Some(z)] = at else { return self.border[channel as usize].into() };
        let number = read(
            (z * self.sides[1] + y) * self.pitch + x * self.texel_bytes() + channel * self.channel_bytes,
        );
        let largest = |bits: u64| ((1u64 << bits) - 1) as f64;
        match self.kind {
            Kind::Unsigned if self.reads_fractions => number / largest(8 * self.channel_bytes),
            Kind::Signed if self.reads_fractions => (number / largest(8 * self.channel_bytes - 1)).max(-1.0),
            _ => number,
        }
    }

    fn each_channel(&self, mut value: impl FnMut(u64) -> f64) -> [f64; 4] {
        [0, 1, 2, 3].map(|channel| if channel < self.channels { value(channel) } else { 0.0 })
    }

    /// `tex1Dfetch`, which gives 0 outside.
    pub fn fetch(&self, index: i64, read: Channels) -> [f64; 4] {
        let x = u64::try_from(index).ok().filter(|&x| x < self.sides[0]);
        self.each_channel(|channel| {
            x.map_or(0.0, |x| self.channel([Some(x), Some(0), Some(0)], channel, read))
        })
    }

    fn inside(&self, axis: usize, index: i64) -> Option<u64> {
        let side = self.sides[axis] as i64;
        let index = match self.edges[axis] {
            Edge::Border => Some(index).filter(|index| (0..side).contains(index))?,
            Edge::Wrap if self.is_normalized => index.rem_euclid(side),
            Edge::Mirror if self.is_normalized => {
                index.rem_euclid(2 * side).min(2 * side - 1 - index.rem_euclid(2 * side))
            }
            _ => index.clamp(0, side - 1),
        };
        Some(index as u64)
    }

    /// The two texels along an axis that a coordinate lies between, each with its weight.
    fn taps(&self, axis: usize, coordinate: f32, is_linear: bool) -> [(Option<u64>, f64); 2] {
        let at = f64::from(coordinate) * if self.is_normalized { self.sides[axis] as f64 } else { 1.0 };
        let at = if is_linear { ((at - 0.5) * 256.0).round() / 256.0 } else { at.floor() };
        let (first, weight) = (at.floor() as i64, if at.is_finite() { at - at.floor() } else { 0.0 });
        [(self.inside(axis, first), 1.0 - weight), (self.inside(axis, first.saturating_add(1)), weight)]
    }

    /// At one to three coordinates. An image of fewer than three dimensions is that of `layer`.
    pub fn sample(&self, coordinates: &[f32], layer: i64, read: Channels) -> [f64; 4] {
        let layer = layer.clamp(0, self.sides[2] as i64 - 1) as u64;
        let [xs, ys, zs] = [0, 1, 2].map(|axis| match coordinates.get(axis) {
            Some(&coordinate) => self.taps(axis, coordinate, self.is_linear),
            None => [(Some(if axis == 2 { layer } else { 0 }), 1.0), (None, 0.0)],
        });
        let corners = (0..8).map(|n| (xs[n & 1], ys[n >> 1 & 1], zs[n >> 2]));
        let weighed =
            corners.map(|(x, y, z)| ([x.0, y.0, z.0], x.1 * y.1 * z.1)).filter(|corner| corner.1 > 0.0);
        self.each_channel(|channel| {
            weighed.clone().map(|(at, weight)| weight * self.channel(at, channel, read)).sum()
        })
    }

    /// One channel of the four texels that linear filtering would mix, counter-clockwise from the lower left.
    pub fn gather(&self, [x, y]: [f32; 2], channel: u64, read: Channels) -> [f64; 4] {
        let (xs, ys) = (self.taps(0, x, true), self.taps(1, y, true));
        let channel = channel.min(self.channels - 1);
        [(0, 1), (1, 1), (1, 0), (0, 0)]
            .map(|(i, j)| self.channel([xs[i].0, ys[j].0, Some(0)], channel, read))
    }

    /// In a direction from the centre of the cube `layer`.
    pub fn sample_cube(&self, [x, y, z]: [f32; 3], layer: i64, read: Channels) -> [f64; 4] {
        let (major, face, s, t) = match (x.abs(), y.abs(), z.abs()) {
            (a, b, c) if a > b && a > c => (a, i64::from(x < 0.0), -z * x.signum(), -y),
            (_, b, c) if b > c => (b, 2 + i64::from(y < 0.0), x, z * y.signum()),
            (_, _, c) => (c, 4 + i64::from(z < 0.0), x * z.signum(), -y),
        };
        let on_face = Texture { is_normalized: true, edges: [Edge::Clamp; 3], ..*self };
        on_face.sample(
            &[s, t].map(|at| (at / major + 1.0) / 2.0),
            layer.saturating_mul(6).saturating_add(face),
            read,
        )
    }
}
