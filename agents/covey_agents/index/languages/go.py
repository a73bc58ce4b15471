from covey_agents.index.languages.language import Expressions, Language, Rules, words

DEFINITIONS = """
(function_declaration name: (_) @name) @function
(method_declaration
  receiver: (parameter_list (parameter_declaration type: [
    (type_identifier) @owner
    (generic_type type: (_) @owner)
    (pointer_type [(type_identifier) @owner (generic_type type: (_) @owner)])]))
  name: (_) @name) @method
(method_elem name: (_) @name) @method
(type_spec name: (_) @name type: (struct_type)) @struct
(type_spec name: (_) @name type: (interface_type)) @interface
(type_spec name: (_) @name) @type
(type_alias name: (_) @name) @type
(const_spec name: (identifier) @name) @constant
(var_spec name: (identifier) @name) @variable
"""

# A type whose literals may have fields for keys.
KEYED = "[(type_identifier) (qualified_type) (generic_type) (struct_type) (pointer_type)]"

BINDINGS = f"""
[(func_literal) (function_type)] @scope.closure
[(struct_type) (interface_type)] @scope.record
[(block) (if_statement) (for_statement) (expression_switch_statement) (type_switch_statement)
 (expression_case) (type_case) (default_case) (communication_case)] @scope.block
(package_clause (_) @namespace)

(import_spec name: (package_identifier) @import path: (_ (_) @module))
(import_spec name: (dot) @star path: (_ (_) @module))
(import_spec !name path: (_ (_) @import @module))

(field_declaration !name type: (_) @base)
(interface_type (type_elem (_) @base))
(type_alias type: (_) @base)
(function_declaration result: (_) @returns)
(method_declaration result: (_) @returns)
(method_elem result: (_) @returns)

(field_declaration name: (_) @field type: (_) @type) @whole
(parameter_declaration name: (_) @parameter type: (_) @type)
(variadic_parameter_declaration name: (_) @parameter)
(type_parameter_declaration name: (_) @parameter)
(var_spec name: (identifier) @name type: (_) @type)
(var_spec . name: (identifier) @name value: (expression_list . (_) @value))
(short_var_declaration
  left: (expression_list . (identifier) @variable) right: (expression_list . (_) @value)) @whole
(short_var_declaration
  left: (expression_list . (_) . (identifier) @variable)
  right: (expression_list . (call_expression) @second .)) @whole
(short_var_declaration left: (expression_list (identifier) @variable)) @whole
(range_clause left: (expression_list (_) . (identifier) @variable) ":=" right: (_) @each)
(range_clause left: (_) @variable ":=")
(receive_statement left: (_) @variable ":=")
(type_switch_statement alias: (_) @variable)

(composite_literal
  type: {KEYED} @of
  body: (literal_value (keyed_element key: (literal_element (identifier) @key))))
(composite_literal
  type: (slice_type element: {KEYED} @of)
  body: (literal_value (literal_element
    (literal_value (keyed_element key: (literal_element (identifier) @key))))))
(composite_literal
  type: (map_type value: {KEYED} @of)
  body: (literal_value (keyed_element value: (literal_element
    (literal_value (keyed_element key: (literal_element (identifier) @key)))))))
(literal_element (literal_value (keyed_element key: (literal_element (identifier) @key))))
"""

GO = Language(
    name="go",
    family="go",
    extensions=(".go",),
    definitions=DEFINITIONS,
    bindings=BINDINGS,
    wrappers=("type_declaration", "const_declaration", "var_declaration"),
    depth=4,
    expressions=Expressions(
        names=words("identifier field_identifier type_identifier package_identifier"),
        members={
            "selector_expression": ("operand", "field"),
            "qualified_type": ("package", "name"),
        },
        calls={
            "call_expression": "function",
            "composite_literal": "type",
            "type_conversion_expression": "type",
        },
        through={
            "parenthesized_expression": 0,
            "unary_expression": "operand",
            "pointer_type": 0,
            "parameter_list": 0,  # of several results, the first
            "parameter_declaration": "type",
        },
        casts={"type_assertion_expression": "type"},
        elements={"index_expression": "operand"},
        arrays={"slice_type": "element", "array_type": "element", "map_type": "value"},
        generics=words("generic_type"),
        makers=words("make new"),
        nulls=words("nil"),
        patterns={"expression_list": ()},
    ),
    rules=Rules(
        imports="package",
        members_in="folder",
        structural=True,
        closed_types=True,
        initializer="",
        keywords=words(
            "break case chan const continue default defer else fallthrough for func go goto if "
            "import interface map package range return select struct switch type var"
        ),
    ),
)
