// Written by tools/language_vs_gcc.py. The answers are those of g++.
#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

template <int N> struct Tag { static constexpr int value = N; };
template <class... T> struct List {};
struct Base {};
struct Derived : Base {};
struct Number { operator int() const; };
struct Boxed { Boxed(int); };
template <class T> struct Box {};
struct IntBox : Box<int> {};
enum Plain { plain };
template <class T> concept Small = sizeof(T) <= 4;
template <class T> concept SmallInteger = Small<T> && std::integral<T>;

// A number for each type, so that g++ can print it.
template <class T> constexpr int code = sizeof(T) * 100 + std::is_signed_v<T> * 10 + std::is_floating_point_v<T> + std::is_class_v<T> * 2;
template <class T> constexpr int code<T*> = 3 * code<T> + 1;
template <class T> constexpr int code<T&> = 3 * code<T> + 2;
template <class T> constexpr int code<T&&> = 5 * code<T> + 3;
template <class T> constexpr int code<const T> = 7 * code<T> + 4;
template <class T> constexpr int code<T[2]> = 11 * code<T> + 5;
template <class T> constexpr int code<const T[2]> = 13 * code<T> + 6;
template <class T> struct Coded { static constexpr int value = code<T>; };

struct classes0_0 { };
struct classes0_1 : classes0_0 { int m0; int m1; };
struct classes0_2 : classes0_1 { };
struct classes0_3 : classes0_2 { };
struct classes0_4 : classes0_3 { };
static_assert(sizeof(classes0_2) * 1000 + alignof(classes0_2) * 10 + std::is_empty_v<classes0_2> == 8040);
static_assert(sizeof(classes0_3) * 1000 + alignof(classes0_3) * 10 + std::is_empty_v<classes0_3> == 8040);
static_assert(sizeof(classes0_4) * 1000 + alignof(classes0_4) * 10 + std::is_empty_v<classes0_4> == 8040);

struct classes1_0 { };
struct alignas(16) classes1_1 : classes1_0 { };
struct classes1_2 { int m0; [[no_unique_address]] int m1; classes1_2(); };
struct classes1_3 : classes1_0 { };
struct classes1_4 { classes1_2 m0; };
static_assert(sizeof(classes1_2) * 1000 + alignof(classes1_2) * 10 + std::is_empty_v<classes1_2> == 8040);
static_assert(sizeof(classes1_3) * 1000 + alignof(classes1_3) * 10 + std::is_empty_v<classes1_3> == 1011);
static_assert(sizeof(classes1_4) * 1000 + alignof(classes1_4) * 10 + std::is_empty_v<classes1_4> == 8040);

struct classes2_0 { };
struct classes2_1 : classes2_0 { [[no_unique_address]] double m0; short m1; classes2_1(); };
struct classes2_2 : classes2_0 { char m0; classes2_2(); };
struct classes2_3 : classes2_0 { };
struct classes2_4 : classes2_2, classes2_3 { };
static_assert(sizeof(classes2_2) * 1000 + alignof(classes2_2) * 10 + std::is_empty_v<classes2_2> == 1010);
static_assert(sizeof(classes2_3) * 1000 + alignof(classes2_3) * 10 + std::is_empty_v<classes2_3> == 1011);
static_assert(sizeof(classes2_4) * 1000 + alignof(classes2_4) * 10 + std::is_empty_v<classes2_4> == 2010);

struct classes3_0 { };
struct classes3_1 : classes3_0 { double m0; };
struct classes3_2 : classes3_0 { classes3_2(); };
struct classes3_3 : classes3_1 { };
struct classes3_4 { };
static_assert(sizeof(classes3_2) * 1000 + alignof(classes3_2) * 10 + std::is_empty_v<classes3_2> == 1011);
static_assert(sizeof(classes3_3) * 1000 + alignof(classes3_3) * 10 + std::is_empty_v<classes3_3> == 8080);
static_assert(sizeof(classes3_4) * 1000 + alignof(classes3_4) * 10 + std::is_empty_v<classes3_4> == 1011);

struct alignas(16) classes4_0 { };
struct classes4_1 { [[no_unique_address]] char m0; [[no_unique_address]] char m1; };
struct alignas(16) classes4_2 { [[no_unique_address]] classes4_1 m0; [[no_unique_address]] classes4_0 m1; };
struct classes4_3 { [[no_unique_address]] short m0; };
struct classes4_4 : classes4_0 { [[no_unique_address]] short m0; classes4_1 m1; };
static_assert(sizeof(classes4_2) * 1000 + alignof(classes4_2) * 10 + std::is_empty_v<classes4_2> == 16160);
static_assert(sizeof(classes4_3) * 1000 + alignof(classes4_3) * 10 + std::is_empty_v<classes4_3> == 2020);
static_assert(sizeof(classes4_4) * 1000 + alignof(classes4_4) * 10 + std::is_empty_v<classes4_4> == 16160);

struct classes5_0 { };
struct classes5_1 : classes5_0 { classes5_1(); };
struct classes5_2 : classes5_1 { [[no_unique_address]] double m0; classes5_2(); };
struct classes5_3 : classes5_2, classes5_1 { char m0; };
struct classes5_4 : classes5_0, classes5_1 { classes5_4(); };
static_assert(sizeof(classes5_2) * 1000 + alignof(classes5_2) * 10 + std::is_empty_v<classes5_2> == 8080);
static_assert(sizeof(classes5_3) * 1000 + alignof(classes5_3) * 10 + std::is_empty_v<classes5_3> == 16080);
static_assert(sizeof(classes5_4) * 1000 + alignof(classes5_4) * 10 + std::is_empty_v<classes5_4> == 2011);

struct classes6_0 { };
struct classes6_1 : classes6_0 { double m0; classes6_1(); };
struct classes6_2 : classes6_1 { };
struct classes6_3 : classes6_2, classes6_1 { };
struct classes6_4 : classes6_0, classes6_3 { [[no_unique_address]] int m0; classes6_2 m1; };
static_assert(sizeof(classes6_2) * 1000 + alignof(classes6_2) * 10 + std::is_empty_v<classes6_2> == 8080);
static_assert(sizeof(classes6_3) * 1000 + alignof(classes6_3) * 10 + std::is_empty_v<classes6_3> == 16080);
static_assert(sizeof(classes6_4) * 1000 + alignof(classes6_4) * 10 + std::is_empty_v<classes6_4> == 40080);

struct classes7_0 { };
struct classes7_1 : classes7_0 { };
struct classes7_2 : classes7_0, classes7_1 { };
struct alignas(16) classes7_3 : classes7_1, classes7_0 { };
struct classes7_4 { };
static_assert(sizeof(classes7_2) * 1000 + alignof(classes7_2) * 10 + std::is_empty_v<classes7_2> == 2011);
static_assert(sizeof(classes7_3) * 1000 + alignof(classes7_3) * 10 + std::is_empty_v<classes7_3> == 16161);
static_assert(sizeof(classes7_4) * 1000 + alignof(classes7_4) * 10 + std::is_empty_v<classes7_4> == 1011);

struct classes8_0 { };
struct classes8_1 { double m0; char m1; };
struct classes8_2 { [[no_unique_address]] char m0; };
struct classes8_3 { classes8_3(); };
struct classes8_4 { };
static_assert(sizeof(classes8_2) * 1000 + alignof(classes8_2) * 10 + std::is_empty_v<classes8_2> == 1010);
static_assert(sizeof(classes8_3) * 1000 + alignof(classes8_3) * 10 + std::is_empty_v<classes8_3> == 1011);
static_assert(sizeof(classes8_4) * 1000 + alignof(classes8_4) * 10 + std::is_empty_v<classes8_4> == 1011);

struct classes9_0 { };
struct classes9_1 { double m0; int m1; classes9_1(); };
struct classes9_2 : classes9_1, classes9_0 { };
struct classes9_3 : classes9_2 { };
struct classes9_4 { [[no_unique_address]] char m0; };
static_assert(sizeof(classes9_2) * 1000 + alignof(classes9_2) * 10 + std::is_empty_v<classes9_2> == 16080);
static_assert(sizeof(classes9_3) * 1000 + alignof(classes9_3) * 10 + std::is_empty_v<classes9_3> == 16080);
static_assert(sizeof(classes9_4) * 1000 + alignof(classes9_4) * 10 + std::is_empty_v<classes9_4> == 1010);

struct classes10_0 { };
struct classes10_1 : classes10_0 { [[no_unique_address]] char m0; };
struct classes10_2 : classes10_1 { [[no_unique_address]] char m0; double m1; };
struct classes10_3 : classes10_0 { [[no_unique_address]] classes10_2 m0; char m1; };
struct classes10_4 : classes10_1 { short m0; [[no_unique_address]] short m1; };
static_assert(sizeof(classes10_2) * 1000 + alignof(classes10_2) * 10 + std::is_empty_v<classes10_2> == 16080);
static_assert(sizeof(classes10_3) * 1000 + alignof(classes10_3) * 10 + std::is_empty_v<classes10_3> == 32080);
static_assert(sizeof(classes10_4) * 1000 + alignof(classes10_4) * 10 + std::is_empty_v<classes10_4> == 6020);

struct alignas(16) classes11_0 { };
struct alignas(16) classes11_1 : classes11_0 { classes11_0 m0; double m1; };
struct classes11_2 : classes11_0 { [[no_unique_address]] char m0; [[no_unique_address]] classes11_1 m1; classes11_2(); };
struct classes11_3 : classes11_2, classes11_0 { };
struct classes11_4 { classes11_4(); };
static_assert(sizeof(classes11_2) * 1000 + alignof(classes11_2) * 10 + std::is_empty_v<classes11_2> == 64160);
static_assert(sizeof(classes11_3) * 1000 + alignof(classes11_3) * 10 + std::is_empty_v<classes11_3> == 80160);
static_assert(sizeof(classes11_4) * 1000 + alignof(classes11_4) * 10 + std::is_empty_v<classes11_4> == 1011);

template <class T> Tag<0> overloads0(Box<T*>&);
template <SmallInteger T> Tag<1> overloads0(Box<T>);
template <SmallInteger T> Tag<2> overloads0(const T&);
template <class T> Tag<3> overloads0(const T*);
Tag<4> overloads0(double);
template <class... A> constexpr int overloads0_of = -1;
template <class... A> requires requires { overloads0(std::declval<A>()...); }
constexpr int overloads0_of<List<A...>> = decltype(overloads0(std::declval<A>()...))::value;
static_assert(overloads0_of<List<List<int>>> == -1);
static_assert(overloads0_of<List<bool>> == 2);
static_assert(overloads0_of<List<Derived>> == -1);
static_assert(overloads0_of<List<Derived&>> == -1);
static_assert(overloads0_of<List<Number>> == 4);
static_assert(overloads0_of<List<Number>> == 4);

Tag<0> overloads1(Base*, unsigned);
template <class T, std::enable_if_t<std::is_class_v<T>, int> = 0> Tag<1> overloads1(List<T>, T&);
template <Small T> Tag<2> overloads1(const Base&, const List<int, T>&);
template <class T, std::enable_if_t<std::is_class_v<T>, int> = 0> Tag<3> overloads1(float, const T*);
Tag<4> overloads1(float, int*);
Tag<5> overloads1(int&&, Base);
template <class... A> constexpr int overloads1_of = -1;
template <class... A> requires requires { overloads1(std::declval<A>()...); }
constexpr int overloads1_of<List<A...>> = decltype(overloads1(std::declval<A>()...))::value;
static_assert(overloads1_of<List<const int(&)[2], const Base&>> == -1);
static_assert(overloads1_of<List<Box<int>, Boxed>> == -1);
static_assert(overloads1_of<List<List<Box<int>, int>&, Derived&>> == -1);
static_assert(overloads1_of<List<IntBox, unsigned long>> == -1);
static_assert(overloads1_of<List<int(&)[2], Derived*>> == -1);
static_assert(overloads1_of<List<Box<int*>&, const int*>> == -1);

Tag<0> overloads2(Base&&);
template <class T> Tag<1> overloads2(Box<T>);
Tag<2> overloads2(bool);
template <Small T> Tag<3> overloads2(const List<int, T>&);
template <Small T> Tag<4> overloads2(const T*);
Tag<5> overloads2(int);
template <class... A> constexpr int overloads2_of = -1;
template <class... A> requires requires { overloads2(std::declval<A>()...); }
constexpr int overloads2_of<List<A...>> = decltype(overloads2(std::declval<A>()...))::value;
static_assert(overloads2_of<List<short>> == 5);
static_assert(overloads2_of<List<Base&>> == -1);
static_assert(overloads2_of<List<unsigned>> == -1);
static_assert(overloads2_of<List<Plain>> == 5);
static_assert(overloads2_of<List<Box<int*>&>> == 1);
static_assert(overloads2_of<List<char>> == 5);

Tag<0> overloads3(Base&&);
Tag<1> overloads3(Box<int>);
template <SmallInteger T> Tag<2> overloads3(T**);
Tag<3> overloads3(float);
template <class... T> Tag<8> overloads3(const T&...);
template <class... A> constexpr int overloads3_of = -1;
template <class... A> requires requires { overloads3(std::declval<A>()...); }
constexpr int overloads3_of<List<A...>> = decltype(overloads3(std::declval<A>()...))::value;
static_assert(overloads3_of<List<Boxed>> == 8);
static_assert(overloads3_of<List<bool>> == 8);
static_assert(overloads3_of<List<Derived*>> == 8);
static_assert(overloads3_of<List<unsigned>> == 8);
static_assert(overloads3_of<List<Number>> == 8);
static_assert(overloads3_of<List<Derived>> == 8);

template <Small T> Tag<0> overloads4(Base, List<T>);
Tag<1> overloads4(Base*, long);
template <SmallInteger T> Tag<2> overloads4(Box<int>, List<T, int>&);
template <class T> Tag<3> overloads4(T&, Box<int>);
template <class T> Tag<4> overloads4(T&&, List<T, int>&);
template <SmallInteger T> Tag<5> overloads4(const Box<T>&, Box<T*>&);
template <class... A> constexpr int overloads4_of = -1;
template <class... A> requires requires { overloads4(std::declval<A>()...); }
constexpr int overloads4_of<List<A...>> = decltype(overloads4(std::declval<A>()...))::value;
static_assert(overloads4_of<List<Base, List<int, float>>> == -1);
static_assert(overloads4_of<List<IntBox, char>> == -1);
static_assert(overloads4_of<List<double, bool>> == -1);
static_assert(overloads4_of<List<int(&)[2], const int(&)[2]>> == -1);
static_assert(overloads4_of<List<const Box<char>&, float>> == -1);
static_assert(overloads4_of<List<Boxed, IntBox>> == -1);

template <class T> Tag<0> overloads5(Base&, T&);
Tag<1> overloads5(Base&, double);
template <class T> Tag<2> overloads5(Box<T>, T&);
template <class T> Tag<3> overloads5(List<T, int>&, int);
template <class T> Tag<4> overloads5(T**, T);
template <class T> Tag<5> overloads5(const List<int, T>&, List<T>);
template <class... A> constexpr int overloads5_of = -1;
template <class... A> requires requires { overloads5(std::declval<A>()...); }
constexpr int overloads5_of<List<A...>> = decltype(overloads5(std::declval<A>()...))::value;
static_assert(overloads5_of<List<bool, int&>> == -1);
static_assert(overloads5_of<List<bool, List<Box<int>, int>&>> == -1);
static_assert(overloads5_of<List<Box<int*>&, short>> == -1);
static_assert(overloads5_of<List<IntBox, unsigned long>> == -1);
static_assert(overloads5_of<List<unsigned long, const Base&>> == -1);
static_assert(overloads5_of<List<List<int>, unsigned>> == -1);

Tag<0> overloads6(Base&&);
Tag<1> overloads6(Box<int>);
template <class T> Tag<2> overloads6(List<T>);
Tag<3> overloads6(const Base&);
template <class T> Tag<4> overloads6(const T*);
Tag<5> overloads6(float);
template <class... T> Tag<8> overloads6(T...);
template <class... A> constexpr int overloads6_of = -1;
template <class... A> requires requires { overloads6(std::declval<A>()...); }
constexpr int overloads6_of<List<A...>> = decltype(overloads6(std::declval<A>()...))::value;
static_assert(overloads6_of<List<int&>> == 8);
static_assert(overloads6_of<List<const int*>> == 4);
static_assert(overloads6_of<List<Plain>> == 8);
static_assert(overloads6_of<List<List<int>>> == 2);
static_assert(overloads6_of<List<List<int, float>>> == 8);
static_assert(overloads6_of<List<Base>> == 0);

template <class T> Tag<0> overloads7(Box<T>);
template <class T> Tag<1> overloads7(const T&);
Tag<2> overloads7(const int&);
Tag<3> overloads7(double);
template <class... A> constexpr int overloads7_of = -1;
template <class... A> requires requires { overloads7(std::declval<A>()...); }
constexpr int overloads7_of<List<A...>> = decltype(overloads7(std::declval<A>()...))::value;
static_assert(overloads7_of<List<Base&>> == 1);
static_assert(overloads7_of<List<const Box<char>&>> == 0);
static_assert(overloads7_of<List<Derived*>> == 1);
static_assert(overloads7_of<List<const int&>> == 2);
static_assert(overloads7_of<List<Derived>> == 1);
static_assert(overloads7_of<List<unsigned>> == 1);

template <class T, std::enable_if_t<std::is_class_v<T>, int> = 0> Tag<0> overloads8(Box<T*>&);
Tag<1> overloads8(Boxed);
template <class T> Tag<2> overloads8(List<T>);
template <Small T> Tag<3> overloads8(T&);
template <Small T> Tag<4> overloads8(T*);
Tag<5> overloads8(const Base&);
template <class... T> Tag<8> overloads8(T&&...);
template <class... A> constexpr int overloads8_of = -1;
template <class... A> requires requires { overloads8(std::declval<A>()...); }
constexpr int overloads8_of<List<A...>> = decltype(overloads8(std::declval<A>()...))::value;
static_assert(overloads8_of<List<IntBox>> == 8);
static_assert(overloads8_of<List<int*>> == 4);
static_assert(overloads8_of<List<const int&>> == 3);
static_assert(overloads8_of<List<List<int, float>>> == 8);
static_assert(overloads8_of<List<int>> == 8);
static_assert(overloads8_of<List<unsigned long>> == 8);

template <class T, std::enable_if_t<std::is_class_v<T>, int> = 0> Tag<0> overloads9(T&);
template <class T> Tag<1> overloads9(T**);
Tag<2> overloads9(const Base&);
template <class T> Tag<3> overloads9(const T&);
template <SmallInteger T> Tag<4> overloads9(const T*);
Tag<5> overloads9(const int&);
template <class... A> constexpr int overloads9_of = -1;
template <class... A> requires requires { overloads9(std::declval<A>()...); }
constexpr int overloads9_of<List<A...>> = decltype(overloads9(std::declval<A>()...))::value;
static_assert(overloads9_of<List<short>> == 3);
static_assert(overloads9_of<List<Derived&>> == 0);
static_assert(overloads9_of<List<Plain>> == 3);
static_assert(overloads9_of<List<Box<int*>&>> == 0);
static_assert(overloads9_of<List<int*>> == 3);
static_assert(overloads9_of<List<const int*>> == 4);

Tag<0> overloads10(Base&);
template <Small T> Tag<1> overloads10(Box<T>);
template <class T> Tag<2> overloads10(List<T, int>&);
template <class T> Tag<3> overloads10(T&);
Tag<4> overloads10(const Derived&);
template <class... T> Tag<8> overloads10(T&&...);
template <class... A> constexpr int overloads10_of = -1;
template <class... A> requires requires { overloads10(std::declval<A>()...); }
constexpr int overloads10_of<List<A...>> = decltype(overloads10(std::declval<A>()...))::value;
static_assert(overloads10_of<List<char>> == 8);
static_assert(overloads10_of<List<double>> == 8);
static_assert(overloads10_of<List<int(&)[2]>> == 3);
static_assert(overloads10_of<List<Derived*>> == 8);
static_assert(overloads10_of<List<float&>> == 3);
static_assert(overloads10_of<List<int>> == 8);

template <class T, std::enable_if_t<std::is_class_v<T>, int> = 0> Tag<0> overloads11(Box<T>);
Tag<1> overloads11(Box<int>);
template <class T> Tag<2> overloads11(T&);
template <class T> Tag<3> overloads11(T*);
Tag<4> overloads11(int&&);
Tag<5> overloads11(long);
template <class... T> Tag<8> overloads11(const T&...);
template <class... A> constexpr int overloads11_of = -1;
template <class... A> requires requires { overloads11(std::declval<A>()...); }
constexpr int overloads11_of<List<A...>> = decltype(overloads11(std::declval<A>()...))::value;
static_assert(overloads11_of<List<Plain>> == 8);
static_assert(overloads11_of<List<unsigned>> == 8);
static_assert(overloads11_of<List<int(&)[2]>> == 3);
static_assert(overloads11_of<List<unsigned long>> == 8);
static_assert(overloads11_of<List<int>> == 4);
static_assert(overloads11_of<List<List<int, float>>> == 8);

template <class T> Coded<T> deductions0(Box<T>);
template <class... A> constexpr int deductions0_of = -1;
template <class... A> requires requires { deductions0(std::declval<A>()...); }
constexpr int deductions0_of<List<A...>> = decltype(deductions0(std::declval<A>()...))::value;
static_assert(deductions0_of<List<int(&)[2]>> == -1);
static_assert(deductions0_of<List<const int(&)[2]>> == -1);
static_assert(deductions0_of<List<const Box<char>&>> == 110);
static_assert(code<decltype(std::declval<long>() < std::declval<Plain>())> == 100);

template <class T> Coded<T> deductions1(const T&);
template <class... A> constexpr int deductions1_of = -1;
template <class... A> requires requires { deductions1(std::declval<A>()...); }
constexpr int deductions1_of<List<A...>> = decltype(deductions1(std::declval<A>()...))::value;
static_assert(deductions1_of<List<float>> == 411);
static_assert(deductions1_of<List<Derived&>> == 102);
static_assert(deductions1_of<List<Boxed>> == 102);
static_assert(code<decltype(std::declval<Plain>() < std::declval<float>())> == 100);

template <class T> Coded<T> deductions2(T*);
template <class... A> constexpr int deductions2_of = -1;
template <class... A> requires requires { deductions2(std::declval<A>()...); }
constexpr int deductions2_of<List<A...>> = decltype(deductions2(std::declval<A>()...))::value;
static_assert(deductions2_of<List<const Base&>> == -1);
static_assert(deductions2_of<List<List<int>>> == -1);
static_assert(deductions2_of<List<Box<int>>> == -1);
static_assert(code<decltype((std::declval<int>(), std::declval<float>()))> == 2058);

template <class T> Coded<T> deductions3(const T*);
template <class... A> constexpr int deductions3_of = -1;
template <class... A> requires requires { deductions3(std::declval<A>()...); }
constexpr int deductions3_of<List<A...>> = decltype(deductions3(std::declval<A>()...))::value;
static_assert(deductions3_of<List<List<int, float>>> == -1);
static_assert(deductions3_of<List<int>> == -1);
static_assert(deductions3_of<List<const Box<char>&>> == -1);
static_assert(code<decltype((std::declval<unsigned>(), std::declval<short>()))> == 1053);

template <class T> Coded<T> deductions4(T);
template <class... A> constexpr int deductions4_of = -1;
template <class... A> requires requires { deductions4(std::declval<A>()...); }
constexpr int deductions4_of<List<A...>> = decltype(deductions4(std::declval<A>()...))::value;
static_assert(deductions4_of<List<float&>> == 411);
static_assert(deductions4_of<List<char>> == 110);
static_assert(deductions4_of<List<const Base&>> == 102);
static_assert(code<decltype(std::declval<float>() + std::declval<unsigned long>())> == 411);

template <class T> Coded<T> deductions5(T&);
template <class... A> constexpr int deductions5_of = -1;
template <class... A> requires requires { deductions5(std::declval<A>()...); }
constexpr int deductions5_of<List<A...>> = decltype(deductions5(std::declval<A>()...))::value;
static_assert(deductions5_of<List<long>> == -1);
static_assert(deductions5_of<List<Boxed>> == -1);
static_assert(deductions5_of<List<bool>> == -1);
static_assert(code<decltype(std::declval<long>() + std::declval<bool>())> == 810);

template <class T> Coded<T> deductions6(T);
template <class... A> constexpr int deductions6_of = -1;
template <class... A> requires requires { deductions6(std::declval<A>()...); }
constexpr int deductions6_of<List<A...>> = decltype(deductions6(std::declval<A>()...))::value;
static_assert(deductions6_of<List<int(&)[2]>> == 1231);
static_assert(deductions6_of<List<const int(&)[2]>> == 8623);
static_assert(deductions6_of<List<int*>> == 1231);
static_assert(code<decltype(true ? std::declval<short>() : std::declval<const int&>())> == 410);

template <class T> Coded<T> deductions7(T*);
template <class... A> constexpr int deductions7_of = -1;
template <class... A> requires requires { deductions7(std::declval<A>()...); }
constexpr int deductions7_of<List<A...>> = decltype(deductions7(std::declval<A>()...))::value;
static_assert(deductions7_of<List<const int&>> == -1);
static_assert(deductions7_of<List<unsigned long>> == -1);
static_assert(deductions7_of<List<Box<int*>&>> == -1);
static_assert(code<decltype(-std::declval<float>())> == 411);

template <class T> Coded<T> deductions8(Box<T>);
template <class... A> constexpr int deductions8_of = -1;
template <class... A> requires requires { deductions8(std::declval<A>()...); }
constexpr int deductions8_of<List<A...>> = decltype(deductions8(std::declval<A>()...))::value;
static_assert(deductions8_of<List<Number>> == -1);
static_assert(deductions8_of<List<Base&>> == -1);
static_assert(deductions8_of<List<Box<int>>> == 410);
static_assert(code<decltype((std::declval<Number>(), std::declval<Number>()))> == 513);

template <class T> Coded<T> deductions9(const T&);
template <class... A> constexpr int deductions9_of = -1;
template <class... A> requires requires { deductions9(std::declval<A>()...); }
constexpr int deductions9_of<List<A...>> = decltype(deductions9(std::declval<A>()...))::value;
static_assert(deductions9_of<List<const Box<char>&>> == 102);
static_assert(deductions9_of<List<Plain>> == 400);
static_assert(deductions9_of<List<Base>> == 102);
static_assert(code<decltype(std::declval<short>() < std::declval<int>())> == 100);

template <class T> Coded<T> deductions10(const Box<T>&);
template <class... A> constexpr int deductions10_of = -1;
template <class... A> requires requires { deductions10(std::declval<A>()...); }
constexpr int deductions10_of<List<A...>> = decltype(deductions10(std::declval<A>()...))::value;
static_assert(deductions10_of<List<const Base&>> == -1);
static_assert(deductions10_of<List<Derived&>> == -1);
static_assert(deductions10_of<List<Box<int*>&>> == 1231);
static_assert(code<decltype((std::declval<const int&>(), std::declval<float>()))> == 2058);

template <class T> Coded<T> deductions11(T&&);
template <class... A> constexpr int deductions11_of = -1;
template <class... A> requires requires { deductions11(std::declval<A>()...); }
constexpr int deductions11_of<List<A...>> = decltype(deductions11(std::declval<A>()...))::value;
static_assert(deductions11_of<List<const int&>> == 8624);
static_assert(deductions11_of<List<const Box<char>&>> == 2156);
static_assert(deductions11_of<List<float&>> == 1235);
static_assert(code<decltype(std::declval<Plain>() + std::declval<int&>())> == 410);

__global__ void run() {}
