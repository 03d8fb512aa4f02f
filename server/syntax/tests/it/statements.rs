use crate::support::check_body as check;

#[test]
fn names_tell_declarations_from_expressions() {
    check("T v(a, b);", "v: T(a, b)");
    check("dim3 v(X, Y), u(int(n));", "v: dim3(X, Y); u: dim3(make int(n))");
    check("a * b;", "(a * b)");
    check("T * x;", "x: ptr T");
    check("float (T::*m)(int) const = &T::run;", "m: ptr fn(int) float = (&T::run)");
    check("typename T::U const v; decltype(a)::run();", "v: const T::U; run()");
    check("T (*v)[4] = p; T(a).run();", "v: ptr [4]T = p; T(a).run()");
    check("real * v; at::Tensor & u = a; Vec<T, 2> z;", "v: ptr real; u: ref at::Tensor = a; z: Vec<T, 2>");
    check("{ int T; T * x; } T * x;", "{ T: int; (T * x) }; x: ptr T");
    check("auto& [u, v] = p;", "[u, v]: ref auto");
}

#[test]
fn cuda_qualifiers_stand_anywhere() {
    check("__shared__ __align__(16) T s[N][2];", "shared align(16) s: [N][2]T");
    check("__shared__ union { int v; };", "shared class  { v: int }");
    check("extern float __shared__ s[];", "shared extern s: []float");
    check("alignas(T) char s[8] __attribute__((aligned(32)));", "align(size(T), 32) s: [8]char");
}

#[test]
fn a_pragma_stays_with_its_loop() {
    check(
        "if (a)\n#pragma unroll\nfor (;;)\n#pragma unroll N / 2\nwhile (b) c++;\nelse x++;",
        "if (|a) [unroll() for (||) [unroll((N / 2)) for (|b|) [(++c)]]] else [(++x)]",
    );
    check(r#"_Pragma("unroll 4;") do a++; while (b);"#, "unroll(4) do (b) [(++a)]");
    check("\n#pragma unroll 1\nfor (auto& v : p) ;", "unroll(1) for (v: ref auto in p) [empty]");
}

#[test]
fn conditions_may_declare() {
    check("if (int v = a; v > 0) b++;", "if (v: int = a|(v > 0)) [(++b)]");
    check("if (T* v = p) ; else if ((a = b)) ;", "if (v: ptr T = p|v) [empty] else [if (|a = b) [empty]]");
    check("while (int v = a) b++;", "for (||) [if (v: int = a|v) [(++b)] else [break]]");
    check(
        "for (int v = 0, u = 1; v < n; v++, u++) {}",
        "for (v: int = 0; u: int = 1|(v < n)|((++v) , (++u))) [{  }]",
    );
}

#[test]
fn labels_stand_beside_their_statements() {
    check(
        "switch (a) { case 0: case N ? 1 : 2: b++; [[fallthrough]]; default: { break; } } out: goto out;",
        "switch a { case 0; case (N ? 1 : 2); (++b); empty; default; { break } }; label out; goto out",
    );
}

#[test]
fn asm_operands_need_no_commas() {
    check(r#"asm volatile("a" "b" : "=r"(x) : "r"(a) "l"(p) : "memory");"#, "asm(ab|=r x|r a, l p|memory)");
    check(r#"asm("c" :: "n"(N)); asm("d" ::: "memory");"#, "asm(c||n N|); asm(d|||memory)");
}

#[test]
fn classes_may_be_local() {
    check(
        "struct S { int m; int get() { return (m) - 1; } } s; S * u;",
        "class S { m: int; get: fn() int { return (m - 1) } }; s: that; u: ptr S",
    );
    check("try { a++; } catch (const E& e) { b++; }", "{ (++a) }");
}
