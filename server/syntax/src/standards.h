// How the macros of each C++ standard differ from those of C++17, in GCC 12.
#if __cudalint_standard < 2017
#define __cplusplus 201402L
#undef __cpp_aggregate_bases
#undef __cpp_aligned_new
#undef __cpp_capture_star_this
#define __cpp_constexpr 201304L
#undef __cpp_deduction_guides
#undef __cpp_enumerator_attributes
#undef __cpp_fold_expressions
#undef __cpp_guaranteed_copy_elision
#undef __cpp_if_constexpr
#undef __cpp_inline_variables
#undef __cpp_namespace_attributes
#undef __cpp_nested_namespace_definitions
#undef __cpp_noexcept_function_type
#undef __cpp_nontype_template_args
#undef __cpp_nontype_template_parameter_auto
#define __cpp_range_based_for 200907L
#define __cpp_static_assert 200410L
#undef __cpp_structured_bindings
#undef __cpp_template_auto
#undef __cpp_template_template_args
#define __cpp_unicode_characters 200704L
#undef __cpp_variadic_using
#endif

#if __cudalint_standard < 2014
#define __cplusplus 201103L
#undef __cpp_aggregate_nsdmi
#define __cpp_constexpr 200704L
#undef __cpp_decltype_auto
#undef __cpp_digit_separators
#undef __cpp_generic_lambdas
#undef __cpp_init_captures
#undef __cpp_return_type_deduction
#undef __cpp_sized_deallocation
#undef __cpp_variable_templates
#endif

#if __cudalint_standard >= 2020
#define __cplusplus 202002L
#define __cpp_aggregate_paren_init 201902L
#define __cpp_char8_t 201811L
#define __cpp_concepts 202002L
#define __cpp_conditional_explicit 201806L
#define __cpp_consteval 201811L
#define __cpp_constexpr 202002L
#define __cpp_constexpr_dynamic_alloc 201907L
#define __cpp_constexpr_in_decltype 201711L
#define __cpp_constinit 201907L
#define __cpp_deduction_guides 201907L
#define __cpp_designated_initializers 201707L
#define __cpp_generic_lambdas 201707L
#define __cpp_impl_coroutine 201902L
#define __cpp_impl_destroying_delete 201806L
#define __cpp_impl_three_way_comparison 201907L
#define __cpp_init_captures 201803L
#define __cpp_nontype_template_args 201911L
#define __cpp_nontype_template_parameter_class 201806L
#define __cpp_using_enum 201907L
#endif

#if __cudalint_standard >= 2023
#define __cplusplus 202302L
#define __cpp_constexpr 202110L
#define __cpp_if_consteval 202106L
#define __cpp_multidimensional_subscript 202110L
#define __cpp_size_t_suffix 202011L
#endif
