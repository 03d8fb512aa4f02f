; Each place that gives a name its meaning or its value. The name is found by going down into @name, and
; @definition holds all that it depends on.
(declaration declarator: (_) @name) @definition
(field_declaration declarator: (_) @name) @definition
(type_definition declarator: (_) @name) @definition
(alias_declaration name: (_) @name) @definition
(function_definition declarator: (_) @name) @definition
(struct_specifier name: (_) @name body: (_)) @definition
(class_specifier name: (_) @name body: (_)) @definition
(union_specifier name: (_) @name body: (_)) @definition

; An enumerator without a value counts on from those before it.
(enumerator_list (enumerator name: (_) @name)) @definition

; `block.x = TILE`, and `size *= 2`.
(assignment_expression left: (_) @name) @assignment

; These get their values where their function or class is named.
(parameter_declaration declarator: (_) @name) @parameter
(optional_parameter_declaration declarator: (_) @name) @parameter
(type_parameter_declaration (type_identifier) @name) @parameter
(optional_type_parameter_declaration name: (_) @name) @parameter
