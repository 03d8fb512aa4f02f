//! The simulator gives, bit for bit, what an H100 gave for the files in `tests/corpus/results`.

use std::path::Path;

use ide::simulate::{Request, best_launch, simulate};

use crate::simulator::analyse_file;
use crate::support::on_large_stack;

const COLUMNS: usize = 1024;

/// As `record.cuh` has it.
fn digest(row: &[u8]) -> String {
    let cells = row.chunks(8).map(|cell| u64::from_le_bytes(cell.try_into().unwrap()));
    format!(
        "{:016x}",
        cells.fold(0u64, |digest, cell| digest.rotate_left(5).wrapping_mul(1_000_003).wrapping_add(cell))
    )
}

fn agrees_with_the_gpu(name: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/corpus/results").join(name);
    let [code, recorded] =
        ["cu", "txt"].map(|ending| std::fs::read_to_string(path.with_extension(ending)).unwrap());
    let rows: Vec<_> =
        code.lines().filter(|line| line.starts_with("    ROW(") || line.starts_with("    PTX(")).collect();
    assert_eq!(rows.len(), recorded.lines().count());

    let analysed = analyse_file(&path.with_extension("cu"));
    let kernel = analysed.kernels().next().unwrap();
    let request = Request { elements: Some((rows.len() * COLUMNS) as u64), ..Request::default() };
    let run =
        on_large_stack(|| simulate(&analysed, kernel, best_launch(kernel), &request, &|_, _| true)).unwrap();
    assert_eq!(run.stop, None);
    assert!(run.diagnostics.is_empty(), "{:#?}", run.diagnostics);

    let digests = run.buffers[0].1.bytes.chunks(8 * COLUMNS).map(digest);
    let pairs = digests.zip(recorded.lines());
    let wrong: Vec<_> =
        rows.iter().zip(pairs).filter(|(_, (ours, theirs))| ours != theirs).map(|(row, _)| row).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn rounding_small_floats_and_pairs() {
    agrees_with_the_gpu("floats");
}

#[test]
fn cub_s_exchanges_and_sorts() {
    agrees_with_the_gpu("cub");
}

#[test]
fn vector_atomics_and_partitions() {
    agrees_with_the_gpu("threads");
}
