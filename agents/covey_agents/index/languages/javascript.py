from covey_agents.index.languages.language import Language

FUNCTION = "[(arrow_function) (function_expression) (generator_function)]"

DEFINITIONS = f"""
(class_declaration name: (_) @name) @class
(function_declaration name: (_) @name) @function
(generator_function_declaration name: (_) @name) @function
(method_definition name: [(property_identifier) (private_property_identifier)] @name) @method
(variable_declarator name: (identifier) @name value: {FUNCTION}) @function
(variable_declarator name: (identifier) @name value: (class)) @class
(pair key: (property_identifier) @name value: {FUNCTION}) @method
(assignment_expression
  left: (member_expression
    object: (member_expression object: (identifier) @owner property: (_) @_prototype)
    property: (_) @name)
  right: {FUNCTION}
  (#eq? @_prototype "prototype")) @method
(assignment_expression
  left: (member_expression object: (_) @_exports property: (_) @name)
  right: {FUNCTION}
  (#any-of? @_exports "exports" "module.exports")) @function
(assignment_expression
  left: (member_expression object: (_) @_module)
  right: (function_expression name: (_) @name)
  (#eq? @_module "module")) @function
(assignment_expression
  left: (member_expression object: (_) @_module)
  right: (class name: (_) @name)
  (#eq? @_module "module")) @class
(assignment_expression
  left: (member_expression object: (identifier) @owner property: (_) @name)
  right: {FUNCTION}
  (#not-any-of? @owner "module" "exports")) @method
(program (_ (variable_declarator name: (identifier) @name) @variable))
(export_statement (_ (variable_declarator name: (identifier) @name) @variable))
"""

JAVASCRIPT = Language(
    name="javascript",
    extensions=(".js", ".jsx", ".mjs", ".cjs"),
    definitions=f"(field_definition property: (_) @name value: {FUNCTION}) @method" + DEFINITIONS,
    wrappers=("export_statement", "lexical_declaration", "variable_declaration"),
    preambles=("comment", "decorator"),
)
