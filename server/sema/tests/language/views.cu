// `mdspan`. It passes under nvcc, since g++ 12 has none.
#include <cassert>
#include <cuda/std/array>
#include <cuda/std/mdspan>
#include <cuda/std/type_traits>

namespace cs = cuda::std;
using cs::dynamic_extent;

using Mixed = cs::extents<int, 2, dynamic_extent, 4, dynamic_extent>;
using Tile = cs::mdspan<float, cs::extents<int, 4, 6>>;
using Matrix = cs::mdspan<float, cs::dextents<int, 2>>;
using Strided = cs::mdspan<float, cs::dextents<int, 2>, cs::layout_stride>;

static_assert(Mixed::rank() == 4 && Mixed::rank_dynamic() == 2 && Mixed::static_extent(2) == 4);
static_assert(Mixed(3, 5).extent(3) == 5 && Mixed(2, 3, 4, 5).extent(1) == 3 && Mixed().extent(1) == 0);
static_assert(cs::is_same_v<cs::dims<2>, cs::extents<size_t, dynamic_extent, dynamic_extent>>);
static_assert(sizeof(Mixed) == 8 && sizeof(Tile) == 8 && sizeof(Matrix) == 16 && sizeof(Strided) == 24);

template <class T> struct Doubling {
    using offset_policy = Doubling;
    using element_type = T;
    using reference = T;
    using data_handle_type = T*;
    __host__ __device__ T access(T* data, size_t at) const { return 2 * data[at]; }
    __host__ __device__ T* offset(T* data, size_t at) const { return data + at; }
};

__host__ __device__ float corner(cs::mdspan<const float, cs::dextents<int, 2>> view) {
    return view(view.extent(0) - 1, view.extent(1) - 1);
}

__host__ __device__ void check() {
    float data[24];
    for (int i = 0; i < 24; ++i) data[i] = i;

    Tile tile(data);
    Matrix matrix(data, 3, 8);
    assert(tile(2, 1) == 13 && tile.size() == 24 && tile.stride(0) == 6 && tile.data_handle() == data);
    assert(matrix(2, 1) == 17 && matrix.extent(1) == 8 && !matrix.empty() && Matrix().empty());
    assert(corner(tile) == 23 && corner(Matrix(data, 2, 5)) == 9);
    assert((matrix[cs::array<int, 2>{1, 2}] == 10 && matrix.extents() == cs::extents<int, 3, 8>()));

    cs::mdspan<float, cs::extents<int, dynamic_extent, 3, 2>, cs::layout_left> columns(data, 4);
    assert(columns(1, 2, 1) == 21 && columns.stride(2) == 12 && columns.mapping().required_span_size() == 24);

    Strided strided(data, Strided::mapping_type(cs::dextents<int, 2>(2, 3), cs::array<int, 2>{10, 2}));
    assert(strided(1, 2) == 14 && strided.mapping().required_span_size() == 15 && !strided.is_exhaustive());
    Strided same = matrix;
    assert(same(2, 1) == 17 && same.mapping().strides()[0] == 8 && same.is_exhaustive());

    cs::mdspan cube(data, 2, 3, 4);
    cs::mdspan line(data);
    cs::mdspan fixed(data, cs::extents<int, 12, 2>());
    cs::mdspan mapped(data, strided.mapping());
    static_assert(cs::is_same_v<decltype(cube), cs::mdspan<float, cs::dims<3>>> && cs::is_same_v<decltype(mapped), Strided>);
    static_assert(cs::is_same_v<decltype(line), cs::mdspan<float, cs::extents<size_t, 24>>>);
    cube(1, 2, 3) = 50;
    assert(line[23] == 50 && fixed(11, 1) == 50 && mapped(1, 0) == 10);
    assert(cs::mdspan(data, cs::extents(6, 4))(1, 1) == 5 && cs::mdspan(data, tile.mapping(), Doubling<float>())(1, 0) == 12);
}

__global__ void test() { check(); }
