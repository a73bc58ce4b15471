from covey_agents.index.languages.language import Expressions, Language, Rules, words

DEFINITIONS = """
(class_declaration name: (_) @name) @class
(record_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @interface
(annotation_type_declaration name: (_) @name) @interface
(enum_declaration name: (_) @name) @enum
(method_declaration name: (_) @name) @method
(annotation_type_element_declaration name: (_) @name) @method
(constructor_declaration name: (_) @name) @constructor
(compact_constructor_declaration name: (_) @name) @constructor
"""

BINDINGS = """
(lambda_expression) @scope.closure
(object_creation_expression type: (_) @base (class_body) @scope.class)
(enum_declaration name: (_) @base body: (_ (enum_constant body: (class_body) @scope.class)))
[(block) (for_statement) (enhanced_for_statement) (catch_clause) (try_with_resources_statement)]
  @scope.block
(package_declaration [(identifier) (scoped_identifier)] @namespace)

(import_declaration (scoped_identifier name: (_) @import @member) .)
(import_declaration (_) @star . (asterisk))

(superclass (_) @base)
(extends_interfaces (type_list (_) @base))
(super_interfaces (type_list (_) @implements))
(method_declaration type: (_) @returns)

(field_declaration type: (_) @type declarator: (_ name: (_) @field)) @whole
(constant_declaration type: (_) @type declarator: (_ name: (_) @constant)) @whole
(enum_constant name: (_) @constant) @whole
(record_declaration parameters: (_ (formal_parameter name: (_) @field)))
(formal_parameter type: (_) @type name: (_) @parameter)
(spread_parameter (variable_declarator name: (_) @parameter))
(catch_formal_parameter (catch_type . (_) @type) name: (_) @parameter)
(type_parameter . (type_identifier) @parameter (type_bound . (_) @type)?)
(lambda_expression parameters: (identifier) @parameter)
(inferred_parameters (identifier) @parameter)
(local_variable_declaration
  type: (_) @type declarator: (_ name: (_) @variable value: (_)? @value))
(enhanced_for_statement type: (_) @type name: (_) @variable value: (_) @each)
(resource type: (_) @type name: (_) @variable value: (_) @value)
(instanceof_expression right: (_) @type name: (_) @variable)
(type_pattern . (_) @type (identifier) @variable)

(method_declaration (modifiers (marker_annotation name: (_) @_mark)) name: (_) @name
  (#eq? @_mark "Override")) @overrides
(switch_label (identifier) @label)
(annotation name: (_) @of arguments: (_ (element_value_pair key: (_) @key)))
"""

JAVA = Language(
    name="java",
    family="java",
    extensions=(".java",),
    definitions=DEFINITIONS,
    bindings=BINDINGS,
    preambles=("line_comment", "block_comment"),
    depth=10,
    expressions=Expressions(
        names=words("identifier type_identifier"),
        members={
            "field_access": ("object", "field"),
            "method_invocation": ("object", "name"),
            "method_reference": (0, -1),
        },
        calls={
            "method_invocation": "name",
            "method_reference": -1,
            "object_creation_expression": "type",
        },
        through={"parenthesized_expression": 0, "annotated_type": -1, "wildcard": -1},
        casts={"cast_expression": "type"},
        elements={"array_access": "array"},
        arrays={"array_type": "element"},
        generics=words("generic_type"),
        containers=words(
            "List ArrayList LinkedList Set HashSet Collection Iterable Iterator Optional Deque "
            "ArrayDeque Queue Stream Consumer Predicate Function Comparator"
        ),
        mappings=words("Map HashMap LinkedHashMap TreeMap ConcurrentMap ConcurrentHashMap"),
        unwrappers=words("get next orElse orElseThrow peek poll pop getOrDefault"),
        visitors=words("forEach map flatMap filter anyMatch allMatch removeIf ifPresent"),
        keepers=words("stream iterator filter values findFirst"),
        nulls=words("null_literal"),
        literals=words("string_literal class_literal"),
        paths=words("scoped_identifier scoped_type_identifier"),
        selves=words("this"),
        supers=words("super"),
    ),
    rules=Rules(
        imports="none",
        namespaces=True,
        declaration_line=rb"\b(class|interface|enum|record)\s+NAME",
        implicit_self=True,
        several_bases=rb"extends [^{;]{1,200}\bimplements\b",
        separate_methods=True,
        file_per_class=True,
        closed_types=True,
        imports_namespaces=False,
        identifier=r"(?!\d)[\w$]+",
        keywords=words(
            "abstract assert boolean break byte case catch char class const continue default do "
            "double else enum extends false final finally float for goto if implements import "
            "instanceof int interface long native new null package private protected public "
            "return short static super switch synchronized this throw throws transient true try "
            "void volatile while"
        ),
    ),
)
