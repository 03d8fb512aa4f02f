//! Tensor copies on the simulator, with maps that the host function encodes.

use ide::simulate::{Request, Simulation, best_launch, simulate};

use crate::sim_pipelines::HELPERS;
use crate::simulator::integers;
use crate::support::{analyse, on_large_stack};

const WIDTH: i32 = 38;
const HEIGHT: i32 = 10;
const PITCH: i32 = 40;

const LOAD: &str = r#"if (t == 0) { init(&full, 1); expect(&full, 8 * 4 * BOX);
        asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];"
            :: "r"(at(tile)), "l"(&map), "r"(x), "r"(y), "r"(at(&full))); }
    __syncwarp(); wait(&full, 0);"#;

/// The tensor is the start of `io`, whose element `i` is `i + 1`. The box has 8 rows of `columns`.
fn run(swizzle: &str, columns: i32, [x, y]: [i32; 2], body: &str) -> Simulation {
    let analysed = analyse(&format!(
        "#include <cuda.h>\n{HELPERS}
        constexpr int BOX = {columns};
        __global__ void k(int* io, const __grid_constant__ CUtensorMap map, int x, int y) {{
            __shared__ alignas(1024) int tile[8 * BOX]; __shared__ uint64_t full; int t = threadIdx.x;
            {body}
        }}
        void launch(int* io) {{
            cuuint64_t sizes[] = {{{WIDTH}, {HEIGHT}}}, strides[] = {{4 * {PITCH}}};
            cuuint32_t box[] = {{BOX, 8}}, steps[] = {{1, 1}};
            CUtensorMap map;
            cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_INT32, 2, io, sizes, strides, box, steps,
                CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_{swizzle}, CU_TENSOR_MAP_L2_PROMOTION_NONE,
                CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
            k<<<1, 32>>>(io, map, {x}, {y});
        }}"
    ));
    let kernel = analysed.kernels().next().unwrap();
    let request = Request { elements: Some(1024), fill: Some("i + 1".into()), ..Request::default() };
    on_large_stack(|| simulate(&analysed, kernel, best_launch(kernel), &request, &|_, _| true)).unwrap()
}

/// The index in `io` of an element of the tensor.
fn index(column: i32, row: i32) -> Option<i32> {
    ((0..WIDTH).contains(&column) && (0..HEIGHT).contains(&row)).then_some(row * PITCH + column)
}

#[test]
fn a_load_swizzles_its_rows_and_fills_what_is_outside_with_zeros() {
    let body = format!("{LOAD} for (int i = t; i < 8 * BOX; i += 32) io[512 + i] = tile[i];");
    for (swizzle, columns, mask, [x, y]) in
        [("NONE", 12, 0, [-4, -2]), ("32B", 8, 1, [32, 0]), ("64B", 16, 3, [28, 5]), ("128B", 32, 7, [8, 1])]
    {
        let run = run(swizzle, columns, [x, y], &body);
        assert_eq!((&run.stop, &run.diagnostics[..]), (&None, &[][..]), "{swizzle}");
        let io = integers(&run);
        for at in 0..8 * columns {
            let expected = index(x + at % columns, y + at / columns).map_or(0, |index| index + 1);
            assert_eq!(io[512 + (at ^ (at >> 5 & mask) << 2) as usize], expected, "{swizzle}, element {at}");
        }
    }
}

#[test]
fn a_reducing_store_undoes_the_swizzle_and_stays_inside_the_tensor() {
    let store = r#"if (t == 0) {
        asm volatile("cp.reduce.async.bulk.tensor.2d.global.shared::cta.add.bulk_group [%0, {%1, %2}], [%3];"
            :: "l"(&map), "r"(x), "r"(y), "r"(at(tile)));
        PTX("cp.async.bulk.commit_group;"); PTX("cp.async.bulk.wait_group.read 0;"); }"#;
    let run = run("64B", 16, [28, 5], &format!("{LOAD} {store}"));
    assert_eq!((&run.stop, &run.diagnostics[..]), (&None, &[][..]));
    let doubled = Vec::from_iter((0..128).filter_map(|at| index(28 + at % 16, 5 + at / 16)));
    let expected = (0..1024).map(|at| (at + 1) * if doubled.contains(&at) { 2 } else { 1 });
    assert!(integers(&run).into_iter().eq(expected));
}

#[test]
fn operands_that_the_hardware_refuses_are_errors() {
    for (x, body, words) in
        [(1, LOAD.to_owned(), "coordinate"), (0, LOAD.replace("at(tile)", "at(tile) + 16"), "destination")]
    {
        let run = run("NONE", 8, [x, 0], &body);
        let is_told =
            |found: &lint::Diagnostic| found.rule == "misaligned-access" && found.message.contains(words);
        assert!(run.diagnostics.iter().any(is_told), "{:?}", run.diagnostics);
    }
}
