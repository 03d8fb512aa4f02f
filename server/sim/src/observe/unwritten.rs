//! Remembers which bytes of shared and local memory have been written.

use ir::Space;
use rustc_hash::FxHashMap;

use super::{Operation, Reach, Request};
use crate::code::Purpose;
use crate::memory;

#[derive(Default)]
pub struct Unwritten {
    /// For each block.
    shared: Vec<Vec<bool>>,
    /// By block and shared object, how many of its first bytes are known to be written. Once that is all
    /// of them, its accesses need no look.
    filled: Vec<Vec<usize>>,
    /// By warp and object, laid out as the object is.
    locals: FxHashMap<(u32, usize), Vec<bool>>,
}

impl Unwritten {
    pub fn new(blocks: usize) -> Unwritten {
        Unwritten {
            shared: vec![Vec::new(); blocks],
            filled: vec![Vec::new(); blocks],
            ..Unwritten::default()
        }
    }

    pub fn forget(&mut self, warp: u32, index: usize) {
        self.locals.entry((warp, index)).or_default().clear();
    }

    /// Gives a lane that uses bytes of which none was written. To copy a local object is no use of it.
    #[inline]
    pub fn access(&mut self, request: &Request, reach: &Reach) -> Option<usize> {
        let filled = self.filled[reach.block as usize].get(reach.index);
        let is_filled = reach.region.space == Space::Shared && filled == Some(&(reach.region.size as usize));
        if is_filled { None } else { self.look(request, reach) }
    }

    #[inline(never)]
    fn look(&mut self, request: &Request, reach: &Reach) -> Option<usize> {
        let region = &reach.region;
        let (written, stride) = match region.space {
            Space::Shared => (&mut self.shared[reach.block as usize], 0),
            Space::Local => {
                (self.locals.entry((request.warp, reach.index)).or_default(), region.size as usize)
            }
            _ => return None,
        };
        written.resize(written.len().max((region.start + region.size) as usize + 31 * stride), false);
        if region.space == Space::Shared {
            let filled = &mut self.filled[reach.block as usize];
            filled.resize(filled.len().max(reach.index + 1), 0);
            let filled = &mut filled[reach.index];
            let rest = &written[region.start as usize..][*filled..region.size as usize];
            *filled += rest.iter().take_while(|&&byte| byte).count();
        }
        let bytes = |lane: usize| {
            let start = lane * stride + memory::address_of(request.pointers[lane]) as usize;
            start..start + request.width as usize
        };
        let is_use = request.operation != Operation::Store
            && request.purpose == Purpose::Use
            && !(request.is_copy && region.space == Space::Local);
        let reader = gpu::lanes(if is_use { reach.inside } else { 0 })
            .find(|&lane| !written[bytes(lane)].iter().any(|&byte| byte));
        if request.operation != Operation::Load {
            gpu::lanes(reach.inside).for_each(|lane| written[bytes(lane)].fill(true));
        }
        reader
    }
}
