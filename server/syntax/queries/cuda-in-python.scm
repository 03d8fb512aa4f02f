; Text that may be CUDA source: a string, adjacent strings, or strings joined with `+`.
[
  (string)
  (concatenated_string)
  (binary_operator operator: "+")
] @text

; Docstrings speak of code, and are not code.
(expression_statement . (string) @prose .)

; Text with holes that are filled on the spot.
(binary_operator left: [(string) (concatenated_string)] @percent operator: "%")
(call
  function: (attribute object: [(string) (concatenated_string)] @format attribute: (identifier) @_method)
  (#eq? @_method "format"))

; A name that is bound once, to an integer, fills the holes of f-strings that name it.
(module (expression_statement (assignment left: (identifier) @constant right: (integer) @value)))
[
  (assignment left: (identifier) @bound)
  (augmented_assignment left: (identifier) @bound)
  (for_statement left: (identifier) @bound)
  (for_in_clause left: (identifier) @bound)
  (pattern_list (identifier) @bound)
  (tuple_pattern (identifier) @bound)
  (parameters (identifier) @bound)
  (lambda_parameters (identifier) @bound)
  (typed_parameter (identifier) @bound)
  (default_parameter name: (identifier) @bound)
  (typed_default_parameter name: (identifier) @bound)
]
