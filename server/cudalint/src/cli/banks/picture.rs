//! Lanes, drawn onto banks.

use gpu::Request;
use gpu::banks::{Banks, Kind};

use crate::output::terminal::{DIM, YELLOW, paint};

/// A column for each bank, and under it the lanes that must take turns there.
pub fn draw(banks: Banks, kind: Kind, request: Request) -> String {
    let size = banks.group_size(kind, request) as usize;
    let numbers: String = (0..banks.count()).map(|bank| format!("{bank:>2} ")).collect();
    let mut text = format!("{}\n", paint(DIM, format!("{:<12}{numbers}", "bank").trim_end()));
    let mut has_broadcast = false;
    for first in (0..32).step_by(size) {
        let lanes = gpu::lanes(request.mask).filter(|lane| (first..first + size).contains(lane));
        let columns = columns(banks, kind, request, lanes);
        for row in 0..columns.iter().map(Vec::len).max().unwrap_or(0) {
            let label = if row == 0 { format!("lanes {first}-{}", first + size - 1) } else { String::new() };
            let cell = |column: &Vec<Turn>| match column.get(row) {
                Some(turn) => format!("{:>2}{}", turn.lane, if turn.is_shared { '+' } else { ' ' }),
                None => " . ".to_owned(),
            };
            let cells: String = columns.iter().map(cell).collect();
            has_broadcast |= cells.contains('+');
            text += &format!(
                "{label:<12}{}\n",
                if row == 0 { cells.trim_end().to_owned() } else { paint(YELLOW, cells.trim_end()) }
            );
        }
    }
    text += "\nLanes in one column of a group take turns.";
    text + if has_broadcast { " `+` marks a lane that shares its turn with later ones.\n" } else { "\n" }
}

#[derive(Clone)]
struct Turn {
    lane: usize,
    row: u64,
    is_shared: bool,
}

fn columns(banks: Banks, kind: Kind, request: Request, lanes: impl Iterator<Item = usize>) -> Vec<Vec<Turn>> {
    let mut columns = vec![Vec::<Turn>::new(); banks.count() as usize];
    for lane in lanes {
        for address in
            (request.addresses[lane]..).take(request.width as usize).step_by(banks.bank_bytes() as usize)
        {
            let (column, row) =
                (&mut columns[banks.bank_of(address) as usize], address / u64::from(banks.period()));
            match column.iter_mut().find(|turn| turn.row == row && kind != Kind::Atomic) {
                Some(turn) => turn.is_shared = true,
                None => column.push(Turn { lane, row, is_shared: false }),
            }
        }
    }
    columns
}
