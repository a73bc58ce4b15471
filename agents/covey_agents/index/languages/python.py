import keyword

from covey_agents.index.languages.language import Expressions, Language, Rules, words

DEFINITIONS = """
(class_definition name: (identifier) @name) @class
(function_definition name: (identifier) @name) @function
(module (assignment left: (identifier) @name) @variable)
"""

BINDINGS = """
(lambda) @scope.closure
[(list_comprehension) (set_comprehension) (dictionary_comprehension) (generator_expression)]
  @scope.comprehension

(import_statement name: (dotted_name . (identifier) @import @module))
(import_statement name: (dotted_name) @ignore)
(import_statement name: (aliased_import name: (_) @module alias: (_) @import))
(import_from_statement module_name: (_) @module name: (dotted_name (identifier) @import @member))
(import_from_statement
  module_name: (_) @module
  name: (aliased_import name: (dotted_name (identifier) @member) alias: (_) @import))
(import_from_statement module_name: (_) @module (wildcard_import) @star)
(global_statement (identifier) @global)
(nonlocal_statement (identifier) @nonlocal)

(class_definition superclasses: (argument_list [(identifier) (attribute) (subscript)] @base))
(function_definition return_type: (_) @returns)
(return_statement (_) @result)
(yield) @result
(decorated_definition
  (decorator [(identifier) @_name (attribute attribute: (_) @_name)])
  definition: (function_definition name: (_) @property)
  (#match? @_name "property$"))
(decorated_definition
  (decorator) @_text
  definition: (function_definition name: (_) @name) @fixture
  (#match? @_text "^@(pytest(_asyncio)?[.])?fixture"))
(decorated_definition
  (decorator) @_text
  definition: (function_definition name: (_) @name) @overrides
  (#match? @_text "^@(typing(_extensions)?[.])?override$"))
(decorated_definition
  (decorator (identifier) @_name)
  definition: (function_definition name: (_) @name) @static
  (#eq? @_name "staticmethod"))

(parameters [(identifier) (list_splat_pattern) (dictionary_splat_pattern)] @parameter)
(lambda_parameters [(identifier) (list_splat_pattern) (dictionary_splat_pattern)] @parameter)
(default_parameter name: (_) @parameter)
(typed_parameter . (_) @parameter type: (_) @type)
(typed_default_parameter name: (_) @parameter type: (_) @type)

(assignment
  left: (attribute object: (identifier) @receiver attribute: (_) @field)
  type: (_)? @type right: (_)? @value) @attribute
(assignment
  left: (pattern_list (attribute object: (identifier) @receiver attribute: (_) @field))) @attribute
(assignment
  left: [(identifier) (pattern_list) (tuple_pattern) (list_pattern)] @variable
  type: (_)? @type right: (_)? @value) @whole
(named_expression name: (_) @variable value: (_) @value) @hoisted
(for_statement left: (_) @variable right: (_) @each)
(for_in_clause left: (_) @variable right: (_) @each)
(except_clause (as_pattern . (_) @type alias: (as_pattern_target (identifier) @variable)))
(with_item (as_pattern . (_) @entered alias: (as_pattern_target (_) @variable)))
(as_pattern_target (_) @variable)
(case_pattern (dotted_name . (identifier) @variable .))
(keyword_pattern (dotted_name . (identifier) @variable .))
(case_pattern (as_pattern (identifier) @variable))
(splat_pattern (identifier) @variable)
(type_alias_statement left: (type [(identifier) @variable (generic_type (identifier) @variable)]))

(call function: (_) @of arguments: (argument_list (keyword_argument name: (_) @key)))
(class_definition superclasses: (argument_list (keyword_argument name: (_) @key)))
(class_pattern (dotted_name) @of (case_pattern (keyword_pattern . (identifier) @key)))

(assignment left: (identifier) @_all right: (_) @public (#eq? @_all "__all__"))
(augmented_assignment left: (identifier) @_all right: (_) @public (#eq? @_all "__all__"))
(call function: (attribute object: (identifier) @_all) arguments: (_) @public
  (#eq? @_all "__all__"))
"""

PYTHON = Language(
    name="python",
    family="python",
    extensions=(".py", ".pyi", ".pyw"),
    definitions=DEFINITIONS,
    bindings=BINDINGS,
    wrappers=("decorated_definition",),
    depth=7,
    expressions=Expressions(
        names=words("identifier"),
        members={"attribute": ("object", "attribute")},
        calls={"call": "function", "decorator": 0},
        through={
            "parenthesized_expression": 0,
            "await": 0,
            "type": 0,
            "assignment": "right",
            "named_expression": "value",
        },
        elements={"subscript": "value"},
        generics=words("generic_type subscript"),
        transparent=words("Optional Annotated Final ClassVar Type type Awaitable"),
        containers=words(
            "list List set Set frozenset Sequence Iterable Iterator Collection deque Generator"
        ),
        mappings=words("dict Dict Mapping MutableMapping defaultdict OrderedDict"),
        unwrappers=words("pop popleft get setdefault"),
        keepers=words("copy values"),
        unions=words("binary_operator union_type boolean_operator conditional_expression"),
        nulls=words("none"),
        literals=words(
            "string concatenated_string integer float dictionary "
            "list_comprehension dictionary_comprehension set_comprehension"
        ),
        lists=words("list set tuple"),
        paths=words("dotted_name"),
        patterns=dict.fromkeys(
            words(
                "pattern_list tuple_pattern list_pattern list_splat_pattern tuple list "
                "dictionary_splat_pattern parenthesized_expression"
            ),
            (),
        ),
        supers=words("super"),
    ),
    rules=Rules(
        imports="dotted",
        module_files=("{}/__init__.py", "{}.py", "{}/__init__.pyi", "{}.pyi"),
        explicit_self=True,
        dynamic=True,
        keyword_arguments=True,
        several_bases=rb"class \w+\([^():]*,",
        ordered_locals=False,
        initializer="__init__",
        import_as="{new} as {old}",
        keywords=frozenset(keyword.kwlist),
    ),
)
