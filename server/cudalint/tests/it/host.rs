//! What the host code sets up for a launch: tensor maps, clusters, pointers in structs, and textures.

use crate::support::{Output, Project};

/// Runs `a.cu` with element `i` of each buffer set to `i`, and dumps the buffers to `out`.
fn sim(code: &str, more: &[&str]) -> (Project, Output) {
    let project = Project::new(&[("a.cu", code)]);
    let output =
        project.run(&[&["sim", "a.cu", "--arch", "sm_90a", "--fill", "i", "--dump", "out"], more].concat());
    (project, output)
}

#[track_caller]
fn first_floats(code: &str, buffer: &str, count: usize) -> Vec<f32> {
    let (project, output) = sim(code, &[]);
    assert_eq!(output.status, 0, "{}{}", output.stdout, output.stderr);
    let bytes = project.read(&format!("out/{buffer}.bin"));
    bytes.chunks(4).take(count).map(|bytes| f32::from_le_bytes(bytes.try_into().unwrap())).collect()
}

fn describe(stride: u32, row: u32, swizzle: &str) -> String {
    format!(
        "CUtensorMap describe(float* base) {{
            cuuint64_t sizes[] = {{64, 64}}, strides[] = {{{stride}}};
            cuuint32_t box[] = {{{row}, 2}}, steps[] = {{1, 1}};
            CUtensorMap map;
            void* encode;
            cudaGetDriverEntryPointByVersion(\"cuTensorMapEncodeTiled\", &encode, 12000, cudaEnableDefault);
            ((PFN_cuTensorMapEncodeTiled_v12000)encode)(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2, base, sizes, strides, box,
                steps, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_{swizzle}, CU_TENSOR_MAP_L2_PROMOTION_NONE,
                CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
            return map;
        }}"
    )
}

#[test]
fn a_tensor_map_that_the_driver_refuses_is_an_error() {
    for (stride, row, swizzle, fault) in [
        (256, 32, "128B", None),
        (260, 32, "NONE", Some("the stride of dimension 1 is 260 bytes")),
        (256, 3, "NONE", Some("a row of the box has 12 bytes")),
        (256, 32, "64B", Some("the swizzle spans only 64")),
        (256, 260, "NONE", Some("260 elements along dimension 0")),
    ] {
        let launch =
            "__global__ void k(CUtensorMap) {} void launch(float* in) { k<<<1, 1>>>(describe(in)); }";
        let output = Project::new(&[("a.cu", &(describe(stride, row, swizzle) + launch))])
            .run(&["check", "a.cu", "--format", "json"]);
        let found = &output.json()["diagnostics"][0];
        assert_eq!(found["rule"].as_str(), fault.map(|_| "invalid-copy"), "{found}");
        assert!(fault.is_none_or(|fault| found["message"].as_str().unwrap().contains(fault)), "{found}");
    }
}

#[test]
fn a_kernel_finds_its_tensor_map_wherever_the_host_puts_it() {
    let load = r#"
        __device__ void load(const CUtensorMap* map, float* out) {
            __shared__ alignas(128) float tile[8];
            __shared__ unsigned long long full;
            unsigned to = __cvta_generic_to_shared(tile), barrier = __cvta_generic_to_shared(&full);
            asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;" ::"r"(barrier));
            asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], 32;" ::"r"(barrier));
            asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {4, 1}], [%2];"
                         ::"r"(to), "l"(map), "r"(barrier));
            asm volatile("{ .reg .pred p; W: mbarrier.try_wait.parity.shared.b64 p, [%0], 0; @!p bra W; }" ::"r"(barrier));
            out[0] = tile[0], out[1] = tile[7];
        }"#;
    for way in [
        "struct Params { int n; CUtensorMap map; };
         __global__ void k(const __grid_constant__ Params p, float* out) { load(&p.map, out); }
         void launch(float* in, float* out) { k<<<1, 1>>>(Params{1, describe(in)}, out); }",
        "__global__ void k(const CUtensorMap* maps, float* out) { load(maps + 1, out); }
         void launch(float* in, float* out) {
             CUtensorMap map = describe(in), *maps;
             cudaMalloc(&maps, 2 * sizeof map);
             cudaMemcpy(maps + 1, &map, sizeof map, cudaMemcpyHostToDevice);
             k<<<1, 1>>>(maps, out);
         }",
        "__constant__ CUtensorMap fixed;
         __global__ void k(float* out) { load(&fixed, out); }
         void launch(float* in, float* out) {
             CUtensorMap map = describe(in);
             cudaMemcpyToSymbol(fixed, &map, sizeof map);
             k<<<1, 1>>>(out);
         }",
    ] {
        assert_eq!(
            first_floats(&[load, &describe(256, 4, "NONE"), way].join("\n"), "out", 2),
            [68.0, 135.0],
            "{way}"
        );
    }
}

#[test]
fn a_copy_whose_map_is_not_known_is_named() {
    let code = r#"__global__ void k(const __grid_constant__ CUtensorMap map) {
        __shared__ alignas(128) float tile[8];
        tile[0] = 1;
        asm volatile("fence.proxy.async; cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {0, 0}], [%1];"
                     "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::"l"(&map), "r"((int)__cvta_generic_to_shared(tile)));
    }"#;
    for (map, notes) in [("describe(in)", 0), ("*given", 1)] {
        let launch = format!("void launch(float* in, CUtensorMap* given) {{ k<<<1, 1>>>({map}); }}");
        let project = Project::new(&[("a.cu", &[code, &describe(256, 4, "NONE"), &launch].join("\n"))]);
        let report = project.run(&["check", "a.cu", "--format", "json"]).json();
        assert_eq!(report["notes"].to_string().matches("tensor map is not known").count(), notes, "{report}");
    }
}

#[test]
fn a_cluster_comes_from_the_kernel_or_from_the_launch() {
    let body = r#"(float* out) {
        unsigned rank;
        asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
        out[blockIdx.x] = rank;
    }"#;
    let fixed = format!(
        "__global__ void __cluster_dims__(2) k{body} void launch(float* out) {{ k<<<4, 1>>>(out); }}"
    );
    assert_eq!(first_floats(&fixed, "out", 4), [0.0, 1.0, 0.0, 1.0]);
    let configured = format!(
        "__global__ void k{body}
        void launch(float* out) {{
            cudaLaunchAttribute attributes[2];
            attributes[0].id = cudaLaunchAttributePriority, attributes[0].val.priority = 5;
            attributes[1].id = cudaLaunchAttributeClusterDimension;
            attributes[1].val.clusterDim.x = 3, attributes[1].val.clusterDim.y = attributes[1].val.clusterDim.z = 1;
            cudaLaunchConfig_t config = {{}};
            config.gridDim = 6, config.blockDim = 1, config.attrs = attributes, config.numAttrs = 2;
            cudaLaunchKernelEx(&config, k, out);
        }}"
    );
    assert_eq!(first_floats(&configured, "out", 4), [0.0, 1.0, 2.0, 0.0]);
}

#[test]
fn a_pointer_in_a_struct_has_the_host_s_buffer_and_both_names() {
    let code = "struct View { const float* from; float* to; };
        __global__ void k(View view) { view.to[0] = view.from[1] + 100; }
        void launch(float* data) { k<<<1, 1>>>(View{data + 4, data}); }";
    assert_eq!(first_floats(code, "data", 2), [105.0, 1.0]);
    assert_eq!(first_floats(code, "view.from", 2), [105.0, 1.0]);
}

#[test]
fn a_texture_is_sampled_as_the_host_says() {
    let sampled = |settings: &str, fetches: &str| {
        let code = format!(
            "__global__ void k(cudaTextureObject_t image, float* out) {{ float got[] = {{{fetches}}}; out[0] = got[0], out[1] = got[1]; }}
            void launch(float* out) {{
                cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
                cudaResourceDesc resource;
                memset(&resource, 0, sizeof resource);
                resource.resType = cudaResourceTypeArray;
                cudaMallocArray(&resource.res.array.array, &format, 4, 4);
                cudaTextureDesc how = {{}};
                {settings}
                cudaTextureObject_t image;
                cudaCreateTextureObject(&image, &resource, &how, NULL);
                k<<<1, 1>>>(image, out);
            }}"
        );
        first_floats(&code, "out", 2)
    };
    let pair = |a: &str, b: &str| format!("tex2D<float>(image, {a}), tex2D<float>(image, {b})");
    assert_eq!(sampled("", &pair("1.9f, 2.0f", "9.0f, -1.0f")), [9.0, 3.0]);
    assert_eq!(
        sampled("how.filterMode = cudaFilterModeLinear;", &pair("1.0f, 0.5f", "1.75f, 1.0f")),
        [0.5, 3.25]
    );
    let wrapped =
        "how.normalizedCoords = 1; how.addressMode[1] = cudaAddressModeBorder; how.borderColor[0] = -1;";
    assert_eq!(sampled(wrapped, &pair("1.25f, 0.25f", "0.0f, 1.5f")), [5.0, -1.0]);
}

#[test]
fn a_texture_that_the_file_does_not_make_is_assumed() {
    let code = "__global__ void k(cudaTextureObject_t image, int* out) {
        uchar4 texel = tex2D<uchar4>(image, 1, 1);
        *out = texel.w + tex2Dgather<uchar4>(image, 1, 1).x;
    }";
    let (project, output) = sim(code, &["--block", "1", "--arg", "image.width=8"]);
    assert!((output.stdout + &output.stderr).contains("8x256x6 texels in `image`"));
    assert_eq!(project.read("out/out.bin")[..4], (39i32 + 32).to_le_bytes());
}
