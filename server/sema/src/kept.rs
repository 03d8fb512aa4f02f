//! Keeps the lowering of a file that uses a template library, so that an edit need not repeat it.
//!
//! Nearly all the time of a CuTe kernel goes into instances of the library's templates, and an edit in a
//! function's body leaves nearly all of them as they were. So after the whole file is lowered, its [`Sema`]
//! stays alive and lowers the edited functions again. It borrows the units that it has read, so it lives on a
//! thread of its own, which ends with its [`Kept`].

use std::cell::OnceCell;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex, PoisonError};

use source::{Shift, Sources};
use syntax::{ItemId, Unit};

use crate::context::Sema;
use crate::{Lowered, Redone};

/// Each leaves its unit behind. An editor lowers the whole file again at the first pause in typing.
const MOST_EDITS: usize = 128;

pub struct Kept(Mutex<Option<Sender<Edit>>>);

struct Edit {
    unit: Arc<Unit>,
    items: Vec<ItemId>,
    before: Arc<ir::Program>,
    shift: Shift,
    answer: Sender<Option<(Lowered, Redone)>>,
}

impl Kept {
    /// Lowers the whole unit. None if the thread could not start, or has panicked.
    pub(crate) fn start(sources: Sources, unit: Arc<Unit>, budget: usize) -> Option<Lowered> {
        let ((edits, incoming), (answer, whole)) = (channel(), channel());
        let thread = std::thread::Builder::new().name("kept".into()).stack_size(syntax::limits::STACK_BYTES);
        thread.spawn(move || serve(sources, &unit, budget, &answer, incoming)).ok()?;
        Some(Lowered { kept: Some(Arc::new(Kept(Mutex::new(Some(edits))))), ..whole.recv().ok()? })
    }

    /// Frees its memory. Later edits are lowered without it.
    pub fn release(&self) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take();
    }

    /// As [`crate::lower_edit`]. None also where what is kept cannot be trusted.
    pub(crate) fn lower_edit(
        &self,
        unit: Arc<Unit>,
        items: Vec<ItemId>,
        before: &crate::Before,
    ) -> Option<(Lowered, Redone)> {
        let (answer, answered) = channel();
        let edit = Edit { unit, items, before: before.program.clone(), shift: before.shift, answer };
        self.0.lock().unwrap_or_else(PoisonError::into_inner).as_ref()?.send(edit).ok()?;
        answered.recv().ok()?
    }
}

fn serve(sources: Sources, first: &Unit, budget: usize, whole: &Sender<Lowered>, edits: Receiver<Edit>) {
    let units: Vec<OnceCell<Arc<Unit>>> = vec![OnceCell::new(); MOST_EDITS];
    let mut sema = Sema::new(&sources, first);
    drop(sources);
    sema.lower_unit(budget);
    // Whoever asked may have given up, which ends the loop too.
    let _ = whole.send(Lowered::of(first, sema.program.clone(), sema.problems.clone()));
    let mut unmoved = u32::MAX;
    for (slot, Edit { unit, items, before, shift, answer }) in units.iter().zip(edits) {
        sema.earlier_units.push(sema.unit);
        sema.unit = slot.get_or_init(|| unit);
        unmoved = unmoved.min(shift.old.start);
        let redone = sema.lower_again(items, &before, shift, unmoved);
        let problems = std::mem::take(&mut sema.problems);
        let _ =
            answer.send(redone.map(|(program, redone)| (Lowered::of(sema.unit, program, problems), redone)));
    }
}
