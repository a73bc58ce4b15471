from covey_agents.index.languages.language import Expressions, Language, Rules, words

DEFINITIONS = """
(class_declaration name: (_) @name) @class
(trait_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @interface
(enum_declaration name: (_) @name) @enum
(function_definition name: (_) @name) @function
(method_declaration name: (_) @name) @method
(const_element . (name) @name) @constant
"""

USED = "[(name) @member (qualified_name (name) @member)]"
VARIABLE = "(variable_name (name) @variable)"

BINDINGS = f"""
[(anonymous_function) (arrow_function)] @scope.closure
(anonymous_class) @scope.class
(namespace_definition name: (_) @namespace body: (_)) @scope.namespace
(namespace_definition name: (_) @namespace !body)

(namespace_use_clause . {USED} alias: (_) @import)
(namespace_use_clause . [(name) @import @member (qualified_name (name) @import @member)] !alias)

(base_clause (_) @base)
(use_declaration [(name) (qualified_name)] @base)
(class_interface_clause (_) @implements)
(function_definition return_type: (_) @returns)
(method_declaration return_type: (_) @returns)
(return_statement (_) @result)

(property_declaration
  type: (_)? @type (property_element name: (variable_name (name) @field))) @whole
(enum_case name: (_) @constant) @whole
(property_promotion_parameter type: (_)? @type name: (variable_name (name) @parameter)) @promoted
(simple_parameter type: (_)? @type name: (variable_name (name) @parameter))
(variadic_parameter name: (variable_name (name) @parameter))
(assignment_expression
  left: (member_access_expression object: (_) @_this name: (name) @field) right: (_) @value
  (#eq? @_this "$this")) @attribute
(assignment_expression left: {VARIABLE} right: (_) @value) @whole
(foreach_statement "as" . [{VARIABLE} (pair {VARIABLE})])
(list_literal {VARIABLE})
(catch_clause type: (_ . (_) @type) name: {VARIABLE})
(function_call_expression function: (_) @of arguments: (_ (argument name: (_) @key)))
(object_creation_expression . (_) @of (arguments (argument name: (_) @key)))
(argument name: (_) @key)
"""

MEMBER = ("object", "name")

PHP = Language(
    name="php",
    family="php",
    extensions=(".php",),
    definitions=DEFINITIONS,
    bindings=BINDINGS,
    wrappers=("const_declaration",),
    depth=8,
    expressions=Expressions(
        names=words("name"),
        members={
            "member_access_expression": MEMBER,
            "member_call_expression": MEMBER,
            "nullsafe_member_access_expression": MEMBER,
            "nullsafe_member_call_expression": MEMBER,
            "scoped_call_expression": ("scope", "name"),
            "scoped_property_access_expression": ("scope", "name"),
            "class_constant_access_expression": (0, -1),
        },
        calls={
            "function_call_expression": "function",
            "member_call_expression": "name",
            "nullsafe_member_call_expression": "name",
            "scoped_call_expression": "name",
            "object_creation_expression": 0,
        },
        through={
            "parenthesized_expression": 0,
            "variable_name": 0,
            "named_type": 0,
            "optional_type": 0,
            "clone_expression": 0,
        },
        unions=words("union_type"),
        nulls=words("null primitive_type"),
        literals=words("string encapsed_string integer array_creation_expression"),
        paths=words("qualified_name namespace_name"),
        path_groups=words("namespace_use_declaration"),
        path_group_parts=words("namespace_use_group namespace_use_clause"),
        sigil="variable_name",
        selves=words("this self static"),
        supers=words("parent"),
    ),
    rules=Rules(
        imports="none",
        namespaces=True,
        declaration_line=rb"\b(class|interface|trait|enum|function|const)\b",
        ordered_locals=False,
        dynamic=True,
        keyword_arguments=True,
        strict_arity=False,
        separate_methods=True,
        file_per_class=True,
        several_bases=rb"extends [^{;]{1,200}\bimplements\b|[ \t]use [A-Z]",
        initializer="__construct",
        keywords=words(
            "abstract and array as break case catch class clone const continue declare default do "
            "echo else elseif empty eval exit extends final finally fn for foreach function global "
            "goto if implements include instanceof interface isset list match namespace new or "
            "print private protected public readonly require return static switch throw trait try "
            "unset use var while xor yield"
        ),
    ),
)
