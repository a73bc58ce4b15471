from dataclasses import replace

from covey_agents.index.languages.language import Expressions, Language, Rules, words


def declarator(inner: str, *wrappers: str) -> str:
    """A pattern for `inner`, as it is or behind the marks of a pointer."""
    once = " ".join(f"({wrapper} {inner})" for wrapper in ("pointer_declarator", *wrappers))
    return f"[{inner} {once} (pointer_declarator (pointer_declarator {inner}))]"


# A name in brackets is safe from a macro of that name.
BRACKETED = "(parenthesized_declarator (identifier) @name)"
FUNCTION = f"(function_declarator declarator: [(identifier) @name {BRACKETED}])"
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

BINDINGS = """
[(compound_statement) (for_statement)] @scope.block
(preproc_include path: [(string_literal (_) @include) (system_lib_string) @include])

(type_definition type: (_) @base)
(function_definition type: (_) @returns)
(function_definition (storage_class_specifier) @_static (#eq? @_static "static")) @internal
(declaration (storage_class_specifier) @_static (#eq? @_static "static")) @internal
(declaration (storage_class_specifier) @_extern declarator: (_) @declaration
  (#eq? @_extern "extern"))

(enumerator name: (_) @constant) @beside
(field_declaration type: (_) @type declarator: (_) @field) @whole
(parameter_declaration type: (_) @type declarator: (_) @parameter)
(preproc_params (identifier) @parameter)
(declaration type: (_) @type declarator: (init_declarator declarator: (_) @variable
  value: (_) @value)) @whole
(declaration type: (_) @type declarator: (_) @variable) @whole

(declaration type: (_) @of declarator: (init_declarator value: (initializer_list
  (initializer_pair . designator: (field_designator (_) @key)))))
(declaration type: (_) @of declarator: (init_declarator declarator: (array_declarator)
  value: (_ (initializer_list (initializer_pair . designator: (field_designator (_) @key))))))
(compound_literal_expression type: (_) @of
  value: (_ (initializer_pair . designator: (field_designator (_) @key))))
(field_designator (_) @key)
"""

EXPRESSIONS = Expressions(
    names=words("identifier field_identifier type_identifier namespace_identifier"),
    members={"field_expression": ("argument", "field")},
    calls={"call_expression": "function", "new_expression": "type"},
    through={
        "parenthesized_expression": 0,
        "pointer_expression": "argument",
        "subscript_expression": "argument",
        "struct_specifier": "name",
        "union_specifier": "name",
        "class_specifier": "name",
        "type_descriptor": "type",
        "template_function": "name",
        "template_method": "name",
    },
    casts={"cast_expression": "type"},
    generics=words("template_type"),
    transparent=words("static_cast const_cast dynamic_cast reinterpret_cast"),
    containers=words("unique_ptr shared_ptr make_unique make_shared optional vector deque list"),
    unwrappers=words("get value front back at"),
    nulls=words("null"),
    paths=words("qualified_identifier"),
    declarators=words(
        "pointer_declarator array_declarator reference_declarator parenthesized_declarator "
        "function_declarator"
    ),
    patterns={"structured_binding_declarator": ()},
)

RULES = Rules(
    imports="include",
    namespaces=True,
    strict_arity=False,
    keywords=words(
        "auto break case char const continue default do double else enum extern float for goto "
        "if inline int long register return short signed sizeof static struct switch typedef "
        "union unsigned void volatile while"
    ),
)

# Macros before a declaration: `API void f();`, `PUBLIC(int) f();`. And a comment in a macro's
# body, which the grammar takes for its end.
NOISE = (
    rb"(?m:^)(?:[A-Z][A-Z0-9_]*_(?:API|EXPORT)(?= +\w)"
    rb"|(?=\w*_)\w++(?= +(?:(?:void|int|char|const|unsigned|struct) "
    rb"|\w++[ *]++\(?\w++\)? ?\()))"
    rb"|\((?<=(?:PUBLIC|EXPORT|EXTERN)\()[^()\n]*\)(?= +\w+ ?\()"
    rb"|/\*[^\n*]*\*/(?=[^\n]{0,200}\\\r?\n)"
)

C = Language(
    name="c",
    family="c",
    bindings=BINDINGS,
    expressions=EXPRESSIONS,
    rules=RULES,
    extensions=(".c",),
    definitions=f"""{TYPES}
(function_definition declarator: {declarator(FUNCTION)}) @function
(declaration declarator: {declarator(FUNCTION)}) @declaration
""",
    depth=10,
    noise=NOISE,
)

NAME = "[(identifier) (field_identifier) (operator_name) (destructor_name)] @name"
OWNER = "[(namespace_identifier) @owner (template_type name: (_) @owner)]"
METHOD = declarator(
    f"""(function_declarator declarator: [
      (identifier) @name (field_identifier) @name (operator_name) @name (destructor_name) @name
      {BRACKETED}
      (qualified_identifier scope: {OWNER} name: {NAME})
      (qualified_identifier name: (qualified_identifier scope: {OWNER} name: {NAME}))])""",
    "reference_declarator",
)

CPP_BINDINGS = """
(lambda_expression) @scope.closure
[(for_range_loop) (catch_clause) (if_statement)] @scope.block
(namespace_definition !name) @internal
(using_declaration "namespace" (_) @star)
(using_declaration (qualified_identifier name: [
  (identifier) @import @member
  (qualified_identifier name: (identifier) @import @member)]))

(base_class_clause [(type_identifier) (qualified_identifier) (template_type)] @base)
(alias_declaration type: (_) @base)
(enum_specifier ["class" "struct"] body: (_ (enumerator name: (_) @field)))
(function_declarator declarator: (field_identifier) @name (virtual_specifier "override")) @overrides
(optional_parameter_declaration type: (_) @type declarator: (_) @parameter)
(for_range_loop type: (_) @type declarator: (_) @variable right: (_) @each)
"""

# Macros that annotate a declaration: `class EXPORT Name`, `int n_ GUARDED_BY(mu);`
CPP_NOISE = (
    rb"(?:(?<=class )|(?<=struct ))[A-Z][A-Z0-9_]+(?= +(?!final\b)\w+\s*(?:final\s*)?[:{])"
    rb"|(?<=class )[A-Z][A-Z0-9_]+(?= +\w+;)"
    rb"|(?<![\w.>])[A-Z_]*(?:GUARDED_BY|LOCKS_REQUIRED|LOCKS_EXCLUDED|LOCK_FUNCTION)\([^()\n]*\)"
    rb"(?=\s*[;{=])"
)

# A header may be either language, and the C++ grammar reads both.
CPP = Language(
    name="cpp",
    family="c",
    extensions=(".cc", ".cpp", ".cxx", ".c++", ".h", ".hh", ".hpp", ".hxx", ".ipp", ".inl"),
    definitions=f"""{TYPES}
(class_specifier name: [(type_identifier) @name (template_type name: (_) @name)] body: (_)) @class
(struct_specifier name: (template_type name: (_) @name) body: (_)) @struct
(class_specifier name: (qualified_identifier scope: {OWNER} name: (type_identifier) @name)
  body: (_)) @class
(struct_specifier name: (qualified_identifier scope: {OWNER} name: (type_identifier) @name)
  body: (_)) @struct
(namespace_definition name: (_) @name) @namespace
(alias_declaration name: (_) @name) @type
(function_definition declarator: {METHOD}) @function
(declaration declarator: {METHOD}) @declaration
(field_declaration declarator: {METHOD}) @declaration
""",
    wrappers=("template_declaration",),
    depth=16,
    noise=CPP_NOISE + b"|" + NOISE,
    bindings=CPP_BINDINGS + BINDINGS,
    expressions=replace(EXPRESSIONS, selves=words("this")),
    rules=replace(
        RULES,
        members_in="project",
        implicit_self=True,
        several_bases=rb"class \w+[^{;:]{0,200}:[^{;,]{1,200},",
        keywords=RULES.keywords
        | words(
            "bool catch class delete false friend namespace new nullptr operator private "
            "protected public template this throw true try typename using virtual"
        ),
    ),
)
