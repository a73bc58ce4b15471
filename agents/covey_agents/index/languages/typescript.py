from dataclasses import replace

from covey_agents.index.languages import javascript

DEFINITIONS = f"""
(abstract_class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @interface
(enum_declaration name: (_) @name) @enum
(type_alias_declaration name: (_) @name) @type
(internal_module name: (identifier) @name) @namespace
(function_signature name: (_) @name) @function
(method_signature name: (property_identifier) @name) @method
(abstract_method_signature name: (property_identifier) @name) @method
(public_field_definition name: (_) @name value: {javascript.FUNCTION}) @method
"""

BINDINGS = f"""
[(function_type) (call_signature) (construct_signature) (index_signature)] @scope.closure
(type_annotation (object_type) @scope.record)
(union_type (object_type) @scope.record)
(intersection_type (object_type) @scope.record)
(array_type (object_type) @scope.record)
(type_arguments (object_type) @scope.record)
(import_require_clause (identifier) @import source: {javascript.SPECIFIER})
(export_statement "=" (_) @sole)

(extends_clause value: (_) @base)
(extends_type_clause type: (_) @base)
(implements_clause (_) @implements)
(type_alias_declaration value: (_) @base)
(function_declaration return_type: (_) @returns)
(function_signature return_type: (_) @returns)
(function_expression return_type: (_) @returns)
(function_type return_type: (_) @returns)
(arrow_function return_type: (_) @returns)
(method_definition return_type: (_) @returns)
(method_signature return_type: (_) @returns)
(abstract_method_signature return_type: (_) @returns)

(required_parameter
  [(accessibility_modifier) "readonly"] pattern: (identifier) @parameter) @promoted
(required_parameter pattern: (_) @parameter type: (_)? @type)
(optional_parameter pattern: (_) @parameter type: (_)? @type)
(required_parameter
  pattern: (object_pattern {javascript.PATTERN_KEY}) type: (_) @of)
(type_parameter name: (_) @parameter constraint: (constraint (_) @type)?)
(mapped_type_clause name: (_) @parameter)
(infer_type . (_) @parameter)
(index_signature name: (_) @parameter)
(variable_declarator name: (identifier) @name type: (_) @type)
(public_field_definition name: (_) @field type: (_)? @type value: (_)? @value) @whole
(property_signature name: (property_identifier) @field type: (_)? @type) @whole
(method_definition (override_modifier) name: (_) @name) @overrides
(enum_body name: (_) @constant)
(enum_assignment name: (_) @constant)
"""

TYPESCRIPT = replace(
    javascript.JAVASCRIPT,
    name="typescript",
    extensions=(".ts", ".mts", ".cts"),
    definitions=DEFINITIONS + javascript.DEFINITIONS,
    bindings=javascript.BINDINGS + BINDINGS,
    rules=replace(javascript.JAVASCRIPT.rules, union_types=True),
    wrappers=(*javascript.JAVASCRIPT.wrappers, "ambient_declaration"),
)
TSX = replace(
    TYPESCRIPT, name="tsx", extensions=(".tsx",), bindings=TYPESCRIPT.bindings + javascript.JSX
)
