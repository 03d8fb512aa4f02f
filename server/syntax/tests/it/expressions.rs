use crate::support::check_body;

#[track_caller]
fn check(expression: &str, expected: &str) {
    check_body(&format!("return {expression};"), &format!("return {expected}"));
}

#[test]
fn a_variable_in_parentheses_is_no_cast() {
    check("a[(i) + (j) * (N)]", "a[(i + (j * N))]");
    check("(tx) + ty * N", "(tx + (ty * N))");
    check("(a) - (b) * c", "(a - (b * c))");
    check("(i) & 31 + j", "(i & (31 + j))");
    check("(b)*(H)*(W) + (h)*(W) + (w)", "((((b * H) * W) + (h * W)) + w)");
    check("(float*)(p) + 2 * k", "((p as ptr float) + (2 * k))");
    check("(N) - 1", "(N - 1)");
    check("(i) * (N) + (j)", "((i * N) + j)");
}

#[test]
fn a_type_in_parentheses_is_a_cast() {
    check("(T)(x)", "(x as T)");
    check("(T)*p", "((*p) as T)");
    check("(float)*p", "((*p) as float)");
    check("(unsigned long long)-a * b", "(((-a) as unsignedlonglong) * b)");
    check("(float (*)[N])p", "(p as ptr [N]float)");
    check("(dim3){1, 2}.x", "make dim3{1, 2}.x");
    check("(T(x)) + (float(y))", "(T(x) + make float(y))");
}

#[test]
fn names_from_missing_headers_are_read_by_their_shape() {
    check("(real)x + (real)(y) + (real *)p", "(((x as real) + (y as real)) + (p as ptr real))");
    check("(WIDTH) * y + (WIDTH) - x", "(((WIDTH * y) + WIDTH) - x)");
    check("(index_t)-1", "((-1) as index_t)");
    check("load<4>(p) + traits<T>::size", "(load<4>(p) + traits<T>::size)");
    check("LOW < x && y > (k)", "((LOW < x) && (y > k))");
}

#[test]
fn comparisons_are_no_template_arguments() {
    check("x < 0 || x > (N-1)", "((x < 0) || (x > (N - 1)))");
    check("i < n && j > (k+1)", "((i < n) && (j > (k + 1)))");
    check("x < w && y > -1", "((x < w) && (y > (-1)))");
    check("tid < N >> 1", "(tid < (N >> 1))");
    check("tid < 32 && i > 0", "((tid < 32) && (i > 0))");
    check("threadIdx.x < N >> 1", "(threadIdx.x < (N >> 1))");
    check("threadIdx.x < n && threadIdx.y > (k)", "((threadIdx.x < n) && (threadIdx.y > k))");
    check("T::size < n || T::size > (k)", "((T::size < n) || (T::size > k))");
}

#[test]
fn a_row_of_comparisons_is_read_once() {
    let row = ["p.x < n && "; 30].concat() + &["p.y > n && "; 30].concat();
    let unit = crate::support::unit(&format!("bool v = {row} true;"));
    assert_eq!(crate::print::unit(&unit).matches("(p.x < n)").count(), 30);
}

#[test]
fn templates_take_arguments() {
    check("f<N>(x)", "f<N>(x)");
    check("f<N < 4 && (N > 1)>(x)", "f<((N < 4) && (N > 1))>(x)");
    check("f<f<N>()>(x) >> 1", "(f<f<N>()>(x) >> 1)");
    check("std::min<T>(a, b)", "std::min<T>(a, b)");
    check("p.get<0>() + p.template as<A<B<T>>>()", "(p.get<0>() + p.as<A<B<T>>>())");
    check("typename T::Y()", "make T::Y()");
    check("sizeof(T) * sizeof a[0] * sizeof(a[1])", "((size(T) * size(a[0])) * size(a[1]))");
}

#[test]
fn operators_bind_as_in_cpp() {
    check("a = b += c ? x : y = 1", "a = b += (c ? x : y = 1)");
    check("a | b ^ c & x == y << 1", "(a | (b ^ (c & (x == (y << 1)))))");
    check("-a++ * !b, not c or x", "(((-(++a)) * (!b)) , ((!c) || x))");
    check("(a + ... + 1) * (... && b) * (c, ...)", "((fold(a|+|1) * fold(|&&|b)) * fold(c|,|))");
    check("new (p) T[n]", "new(p) [n]T");
    check("T{.x = 1, .y = {a...}}", "make T{.x = 1, .y = {a...}}");
}

#[test]
fn literals_have_their_values() {
    check("{0x1F, 017, 0b101, 1'000u, 0xE}", "{31, 15, 5, 1000u, 14}");
    check("{1e3, .5f, 1.F, 0x1.8p1f}", "{1000.0, 0.5f, 1.0f, 3.0f}");
    check(r#"{'\n', '\'', '\x41', "a\t" "b", R"x(")x"}"#, r#"{'10', '39', '65', "a\tb", "\""}"#);
}

#[test]
fn launches_may_be_spaced() {
    for (open, close) in [("<<<", ">>>"), ("<< <", ">> >"), ("< <<", "> > >")] {
        check_body(
            &format!("f<N>{open}n >> 1, dim3(a, b){close}(p);"),
            "launch f<N>[(n >> 1), dim3(a, b)](p)",
        );
    }
    check_body("unknown<T, 2><<<1, f<2>()>>>();", "launch unknown<T, 2>[1, f<2>()]()");
}

#[test]
fn lambdas_have_their_own_scope() {
    check(
        "[&] __device__ (int T) mutable -> int { return (T) - 1; }((T) - 1)",
        "fn(int) int { return (T - 1) }(((-1) as T))",
    );
    check("[=, v = a] { if (v) b++; }", "fn() auto { if (|v) [(++b)] }");
}
