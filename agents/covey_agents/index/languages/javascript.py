from covey_agents.index.languages.language import Expressions, Language, Rules, words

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

SPECIFIER = "(string (string_fragment) @module)"
LOAD = f"(call_expression function: (_) @_load arguments: (arguments {SPECIFIER}))"
LOADED = f"[{LOAD} (await_expression {LOAD})]"
IS_LOAD = '(#any-of? @_load "require" "import")'
IS_EXPORTS = '(#any-of? @_exports "exports" "module.exports")'
PATTERN_KEY = """[
  (shorthand_property_identifier_pattern) @key @shorthand
  (object_assignment_pattern left: (shorthand_property_identifier_pattern) @key @shorthand)
  (pair_pattern key: (property_identifier) @key)]"""

BINDINGS = f"""
[(function_expression) (generator_function) (method_definition)] @scope.function
(arrow_function) @scope.closure
(class) @scope.class
(object) @scope.record
[(for_statement) (for_in_statement) (catch_clause) (switch_body)] @scope.block
(statement_block) @scope.block

(import_statement (import_clause (identifier) @import) source: {SPECIFIER}) @default
(import_statement (import_clause (namespace_import (identifier) @import)) source: {SPECIFIER})
(import_statement
  (import_clause (named_imports [
    (import_specifier name: (_) @import @member !alias)
    (import_specifier name: _ @member alias: _ @import)]))
  source: {SPECIFIER})
(variable_declarator name: (identifier) @import value: {LOADED} {IS_LOAD})
(variable_declarator
  name: (identifier) @import
  value: (member_expression object: {LOAD} property: (_) @member) {IS_LOAD})
(variable_declarator
  name: (object_pattern [
    (shorthand_property_identifier_pattern) @import @member
    (pair_pattern key: (_) @member value: (identifier) @import)])
  value: {LOADED} {IS_LOAD})

(export_statement
  (export_clause [
    (export_specifier name: _ @import @member !alias)
    (export_specifier name: _ @member alias: _ @import)])
  source: {SPECIFIER}?) @export
(export_statement (namespace_export (identifier) @import) source: {SPECIFIER}) @export
(export_statement declaration: [(_ name: (_) @public) (_ (variable_declarator name: (_) @public))])
(export_statement "*" @star source: {SPECIFIER})
(export_statement "default" [value: (_) @main declaration: (_ name: (_) @main)])
(assignment_expression left: (_) @_all right: (_) @sole (#eq? @_all "module.exports"))
(assignment_expression
  left: (_) @_exports
  right: (object [
    (shorthand_property_identifier) @import @member
    (pair key: (property_identifier) @import value: (identifier) @member)])
  {IS_EXPORTS}) @export
(assignment_expression
  left: (member_expression object: (_) @_exports property: (_) @import)
  right: (identifier) @member {IS_EXPORTS}) @export
(assignment_expression
  left: (member_expression object: (_) @_exports property: (_) @variable)
  right: (_) @value {IS_EXPORTS}) @export

(return_statement (_) @result)
(arrow_function body: [(new_expression) (call_expression) (parenthesized_expression)] @result)
(method_definition "get" name: (_) @property)
(arrow_function parameter: (_) @parameter)
(catch_clause parameter: (_) @variable)
(function_expression name: (_) @variable)
(variable_declaration (variable_declarator name: (_) @variable) @hoisted)
(variable_declarator name: (_) @variable value: (_)? @value) @whole
(for_in_statement kind: _ left: (_) @variable right: (_) @each)
(assignment_expression left: (identifier) @reassigned right: (_) @value)
(assignment_expression
  left: (member_expression object: (this) property: (_) @field) right: (_) @value) @attribute
(pair key: (property_identifier) @field value: (_) @value) @whole
(object (shorthand_property_identifier) @field @value @shorthand)

(variable_declarator name: (object_pattern {PATTERN_KEY}) value: (_) @of)
(shorthand_property_identifier_pattern) @key @shorthand
(pair_pattern key: (property_identifier) @key)
"""

JSX = """
(jsx_opening_element name: (_) @of (jsx_attribute . (property_identifier) @key))
(jsx_self_closing_element name: (_) @of (jsx_attribute . (property_identifier) @key))
(jsx_opening_element name: (identifier) @ignore (#match? @ignore "^[a-z]"))
(jsx_closing_element name: (identifier) @ignore (#match? @ignore "^[a-z]"))
(jsx_self_closing_element name: (identifier) @ignore (#match? @ignore "^[a-z]"))
"""

UNTYPED = """
(class_heritage (_) @base)
(formal_parameters (_) @parameter)
(field_definition property: (_) @field value: (_)? @value) @whole
"""

SUFFIXES = (".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs", ".d.ts")

JAVASCRIPT = Language(
    name="javascript",
    family="javascript",
    extensions=(".js", ".jsx", ".mjs", ".cjs"),
    definitions=f"(field_definition property: (_) @name value: {FUNCTION}) @method" + DEFINITIONS,
    bindings=BINDINGS + JSX + UNTYPED,
    wrappers=("export_statement", "lexical_declaration", "variable_declaration"),
    preambles=("comment", "decorator"),
    expressions=Expressions(
        names=words(
            "identifier property_identifier private_property_identifier type_identifier "
            "shorthand_property_identifier shorthand_property_identifier_pattern"
        ),
        members={
            "member_expression": (0, -1),
            "nested_type_identifier": ("module", "name"),
            "nested_identifier": (0, -1),
        },
        calls={
            "call_expression": "function",
            "new_expression": "constructor",
            "jsx_opening_element": "name",
            "jsx_self_closing_element": "name",
        },
        through={
            "parenthesized_expression": 0,
            "await_expression": 0,
            "assignment_expression": "right",
            "function_expression": "name",
            "non_null_expression": 0,
            "satisfies_expression": 0,
            "type_annotation": 0,
            "parenthesized_type": 0,
            "readonly_type": 0,
            "literal_type": 0,
        },
        casts={"as_expression": 1},
        elements={"subscript_expression": "object"},
        arrays={"array_type": 0},
        generics=words("generic_type"),
        transparent=words("Promise Readonly Partial Required NonNullable"),
        containers=words("Array ReadonlyArray Set Iterable"),
        mappings=words("Map ReadonlyMap WeakMap Record"),
        unwrappers=words("pop shift at find get"),
        visitors=words("forEach map flatMap filter find findIndex some every"),
        keepers=words("filter slice concat sort reverse values"),
        unions=words("union_type intersection_type binary_expression ternary_expression"),
        nulls=words("null undefined"),
        literals=words("string template_string number regex"),
        lists=words("array"),
        patterns={
            "object_pattern": (),
            "array_pattern": (),
            "rest_pattern": (),
            "pair_pattern": ("key",),
            "assignment_pattern": ("right",),
            "object_assignment_pattern": ("right",),
        },
        selves=words("this"),
        supers=words("super"),
        loaders=words("require import"),
    ),
    rules=Rules(
        imports="relative",
        module_files=(
            "{}",
            *("{}" + suffix for suffix in SUFFIXES),
            *("{}/index" + suffix for suffix in SUFFIXES),
        ),
        members_in="file",
        rebinds_this=True,
        dynamic=True,
        strict_arity=False,
        several_bases=rb"extends [^{;]{1,200}\bimplements\b",
        ordered_locals=False,
        initializer="constructor",
        identifier=r"#?(?!\d)[\w$]+",
        keywords=words(
            "await break case catch class const continue debugger default delete do else enum "
            "export extends false finally for function if import in instanceof let new null "
            "return static super switch this throw true try typeof var void while with yield"
        ),
    ),
)
