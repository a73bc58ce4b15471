from covey_agents.index.languages.language import Language


def declarator(inner: str, *wrappers: str) -> str:
    """A pattern for `inner`, as it is or behind the marks of a pointer."""
    once = " ".join(f"({wrapper} {inner})" for wrapper in ("pointer_declarator", *wrappers))
    return f"[{inner} {once} (pointer_declarator (pointer_declarator {inner}))]"


FUNCTION = "(function_declarator declarator: (identifier) @name)"
TYPES = f"""
(struct_specifier name: (type_identifier) @name body: (_)) @struct
(union_specifier name: (type_identifier) @name body: (_)) @struct
(enum_specifier name: (type_identifier) @name body: (_)) @enum
(type_definition declarator: {declarator("(type_identifier) @name")}) @type
(type_definition declarator: (function_declarator
  (parenthesized_declarator (pointer_declarator (type_identifier) @name)))) @type
(preproc_function_def name: (_) @name) @macro
(preproc_def name: (_) @name value: (_)) @macro
"""

C = Language(
    name="c",
    extensions=(".c",),
    definitions=f"""{TYPES}
(function_definition declarator: {declarator(FUNCTION)}) @function
(declaration declarator: {declarator(FUNCTION)}) @declaration
""",
    depth=10,
)

NAME = "[(identifier) (field_identifier) (operator_name) (destructor_name)] @name"
OWNER = "[(namespace_identifier) @owner (template_type name: (_) @owner)]"
METHOD = declarator(
    f"""(function_declarator declarator: [
      {NAME}
      (qualified_identifier scope: {OWNER} name: {NAME})
      (qualified_identifier name: (qualified_identifier scope: {OWNER} name: {NAME}))])""",
    "reference_declarator",
)

# A header may be either language, and the C++ grammar reads both.
CPP = Language(
    name="cpp",
    extensions=(".cc", ".cpp", ".cxx", ".c++", ".h", ".hh", ".hpp", ".hxx", ".ipp", ".inl"),
    definitions=f"""{TYPES}
(class_specifier name: [(type_identifier) @name (template_type name: (_) @name)] body: (_)) @class
(struct_specifier name: (template_type name: (_) @name) body: (_)) @struct
(namespace_definition name: (_) @name) @namespace
(alias_declaration name: (_) @name) @type
(function_definition declarator: {METHOD}) @function
(declaration declarator: {METHOD}) @declaration
(field_declaration declarator: {METHOD}) @declaration
""",
    wrappers=("template_declaration",),
    depth=16,
)
