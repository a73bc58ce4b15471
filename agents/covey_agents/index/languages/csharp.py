from covey_agents.index.languages.language import Expressions, Language, Rules, words

DEFINITIONS = """
(class_declaration name: (_) @name) @class
(record_declaration name: (_) @name) @class
(struct_declaration name: (_) @name) @struct
(interface_declaration name: (_) @name) @interface
(enum_declaration name: (_) @name) @enum
(delegate_declaration name: (_) @name) @type
(method_declaration name: (_) @name) @method
(constructor_declaration name: (_) @name) @constructor
(destructor_declaration name: (_) @name) @constructor
(property_declaration name: (_) @name) @property
(local_function_statement name: (_) @name) @function
"""

BINDINGS = """
[(lambda_expression) (anonymous_method_expression)] @scope.closure
[(operator_declaration) (conversion_operator_declaration) (indexer_declaration)] @scope.function
[(block) (for_statement) (foreach_statement) (catch_clause) (using_statement) (query_expression)]
  @scope.block
(namespace_declaration name: (_) @namespace) @scope.namespace
(file_scoped_namespace_declaration name: (_) @namespace)

(using_directive name: (_) @import [(identifier) @member (qualified_name name: (_) @member)])
(using_directive "global" !name (_) @star) @everywhere
(using_directive !name (_) @star)

(base_list (_) @base)
(method_declaration returns: (_) @returns)
(local_function_statement type: (_) @returns)
(property_declaration type: (_) @returns)
(class_declaration (modifier) @_partial name: (_) @name (#eq? @_partial "partial")) @open
(struct_declaration (modifier) @_partial name: (_) @name (#eq? @_partial "partial")) @open
(method_declaration parameters: (_ . (parameter (modifier) @_this type: (_) @extends))
  (#eq? @_this "this"))

(field_declaration (variable_declaration type: (_) @type (_ name: (_) @field))) @whole
(event_field_declaration (variable_declaration type: (_) @type (_ name: (_) @field))) @whole
(method_declaration (modifier) @_mark name: (_) @name (#eq? @_mark "override")) @overrides
(enum_member_declaration name: (_) @constant) @whole
(record_declaration (parameter_list (parameter name: (_) @field)))
(parameter type: (_)? @type name: (_) @parameter)
(parameter_list name: (_) @parameter)
(implicit_parameter) @parameter
(type_parameter name: (_) @parameter)
(variable_declaration type: (_) @type (variable_declarator name: (_) @variable (_)? @value))
(foreach_statement type: (_) @type left: (_) @variable right: (_) @each)
(declaration_expression type: (_) @type name: (_) @variable)
(declaration_pattern type: (_) @type name: (_) @variable)
(catch_declaration type: (_) @type name: (_) @variable)
(from_clause name: (_) @variable)

(object_creation_expression type: (_) @of
  initializer: (_ (assignment_expression left: (identifier) @key)))
(initializer_expression (assignment_expression left: (identifier) @key))
(invocation_expression function: (_) @of arguments: (_ (argument name: (_) @key)))
(object_creation_expression type: (_) @of arguments: (_ (argument name: (_) @key)))
(argument name: (_) @key)
(conditional_access_expression condition: (_) @of [
  (member_binding_expression name: (identifier) @key)
  (invocation_expression function: (member_binding_expression name: (identifier) @key))])
(member_binding_expression name: (identifier) @key)
"""

CSHARP = Language(
    name="csharp",
    family="csharp",
    extensions=(".cs",),
    definitions=DEFINITIONS,
    bindings=BINDINGS,
    preambles=("comment", "documentation_comment"),
    depth=12,
    expressions=Expressions(
        names=words("identifier implicit_parameter"),
        members={"member_access_expression": ("expression", "name")},
        calls={
            "invocation_expression": "function",
            "object_creation_expression": "type",
        },
        through={
            "parenthesized_expression": 0,
            "await_expression": 0,
            "postfix_unary_expression": 0,
            "nullable_type": "type",
            "member_binding_expression": "name",
            "primary_constructor_base_type": 0,
        },
        casts={"cast_expression": "type", "as_expression": "right"},
        elements={"element_access_expression": "expression"},
        arrays={"array_type": "type"},
        generics=words("generic_name"),
        transparent=words("Task ValueTask Nullable"),
        containers=words("List IList IEnumerable ICollection IReadOnlyList HashSet Queue"),
        unwrappers=words("First Single Last FirstOrDefault SingleOrDefault Dequeue"),
        mappings=words("Dictionary IDictionary IReadOnlyDictionary"),
        visitors=words("Select Where Any All ForEach OrderBy"),
        keepers=words("Where ToList ToArray"),
        nulls=words("null_literal"),
        literals=words("string_literal"),
        paths=words("qualified_name"),
        selves=words("this"),
        supers=words("base"),
    ),
    rules=Rules(
        imports="none",
        namespaces=True,
        declaration_line=rb"\b(class|struct|interface|enum|record|delegate|this|global)\b",
        implicit_self=True,
        keyword_arguments=True,
        several_bases=rb"class \w+[^{;:]{0,200}:[^{;,]{1,200},",
        reaches_everywhere=True,
        keywords=words(
            "abstract as base bool break byte case catch char checked class const continue "
            "decimal default delegate do double else enum event explicit extern false finally "
            "fixed float for foreach goto if implicit in int interface internal is lock long "
            "namespace new null object operator out override params private protected public "
            "readonly ref return sealed short sizeof static string struct switch this throw true "
            "try typeof uint ulong unsafe using virtual void volatile while"
        ),
    ),
)
