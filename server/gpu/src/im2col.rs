//! Tensor maps for convolutions. A copy through one takes a run of pixels, each as a row of its tile.
//!
//! The tensor's dimensions are the channels, one to three of an image, and the images. The pixels are counted
//! off through a window that is the image with its edges moved, and from one image on to the next. The
//! instruction's offsets then move each pixel to one tap of the filter.

use crate::tensor_map::{Fields, MAX_RANK, at};

/// Tells such a map from others. Its box holds the channels, the pixels, and then for each dimension of the
/// image the window's lower and upper corner, in 16 bits each.
pub(crate) const MARK: u64 = 0x494d_3243;

const MAX_CHANNELS: u64 = 256;
const MAX_PIXELS: u64 = 1024;

/// The sides of the tile, or None if the driver would refuse them.
pub(crate) fn sides(read: &impl Fields) -> Option<[u64; MAX_RANK]> {
    let [channels, pixels] = [read(at::BOX, 4)?, read(at::BOX + 4, 4)?];
    let is_sound = (1..=MAX_CHANNELS).contains(&channels) && (1..=MAX_PIXELS).contains(&pixels);
    (is_sound && read(at::RANK, 1)? >= 3).then_some([channels, pixels, 1, 1, 1])
}

/// The window along one dimension of the image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Edge {
    start: i64,
    end: i64,
    step: i64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Window([Edge; MAX_RANK - 2]);

impl Window {
    /// `sizes` has one for each dimension of the tensor.
    pub(crate) fn decode(read: &impl Fields, sizes: &[u64]) -> Option<Window> {
        let mut window = Window::default();
        for ((edge, &size), dimension) in window.0.iter_mut().zip(sizes.get(1..sizes.len() - 1)?).zip(1..) {
            let corners = read(at::BOX + 4 + dimension * 4, 4)?;
            let (start, end) =
                (i64::from(corners as i16), i64::from(size as u32) + i64::from((corners >> 16) as i16));
            let step = read(at::STEPS + dimension * 4, 4).filter(|&step| step > 0 && start < end)? as i64;
            *edge = Edge { start, end, step };
        }
        Some(window)
    }

    /// The coordinates of the pixel with this number in a run. `given` has those of the first, and any offsets.
    pub(crate) fn pixel(&self, given: &[i64], rank: usize, mut number: i64) -> [i64; MAX_RANK] {
        let given = |at: usize| given.get(at).copied().unwrap_or(0);
        let mut pixel = std::array::from_fn(given);
        for (&Edge { start, end, step }, dimension) in self.0.iter().zip(1..rank - 1) {
            let count_from = |first: i64| ((end - first + step - 1) / step).max(1);
            let (place, wraps) = match number - count_from(pixel[dimension]) {
                ..0 => (pixel[dimension] + number * step, 0),
                past => (start + past % count_from(start) * step, 1 + past / count_from(start)),
            };
            (pixel[dimension], number) = (place + given(rank + dimension - 1), wraps);
        }
        pixel[rank - 1] += number;
        pixel
    }
}
