from covey_agents.index.languages.language import Expressions, Language, Rules, words

DEFINITIONS = """
(function_item name: (_) @name) @function
(function_signature_item name: (_) @name) @function
(struct_item name: (_) @name) @struct
(union_item name: (_) @name) @struct
(enum_item name: (_) @name) @enum
(trait_item name: (_) @name) @interface
(type_item name: (_) @name) @type
(const_item name: (_) @name) @constant
(static_item name: (_) @name) @variable
(macro_definition name: (_) @name) @macro
(mod_item name: (_) @name body: (_)) @namespace
(impl_item type: [
  (type_identifier) @name
  (primitive_type) @name
  (scoped_type_identifier name: (_) @name)
  (generic_type type: [(type_identifier) @name (scoped_type_identifier name: (_) @name)])
  (reference_type type: [(type_identifier) @name (generic_type type: (_) @name)])]) @impl
"""

USED = "[(identifier) @import @member (scoped_identifier name: (_) @import @member)]"
SOME = "(tuple_struct_pattern type: (_) @_some . [(identifier) (ref_pattern)] @variable .)"
IS_SOME = '(#any-of? @_some "Some" "Ok") (#match? @variable "^[a-z_]")'

IMPL = rb"(\bimpl(<.*>)?|\bfor|^>|^ +) ?&?('\w+ )?(mut |dyn )?(\w+::)*NAME(<|\s*\{|\s*$| where)"

BINDINGS = f"""
(closure_expression) @scope.closure
(impl_item) @scope.class
(enum_variant body: (field_declaration_list) @scope.record)
[(block) (match_arm) (for_expression) (if_expression) (while_expression)] @scope.block

(mod_item name: (_) @import @module !body)
(extern_crate_declaration name: (_) @import @member !alias)
(use_declaration argument: {USED})
(use_list {USED})
(scoped_use_list path: {USED} list: (use_list (self)))
(use_as_clause
  path: [(identifier) @member (scoped_identifier name: (_) @member)] alias: (_) @import)
(use_wildcard (_) @star)

(impl_item trait: (_) @implements)
(trait_item bounds: (trait_bounds (_) @base))
(type_item type: (_) @base)
(function_item return_type: (_) @returns)
(function_signature_item return_type: (_) @returns)

(field_declaration name: (_) @field type: (_) @type) @whole
(enum_variant name: (_) @constant) @whole
(associated_type name: (_) @field)
(static_item name: (_) @name type: (_) @type)
(const_item name: (_) @name type: (_) @type)
(type_parameter name: (_) @parameter bounds: (trait_bounds . (_) @type)?)
(parameter pattern: (_) @parameter type: (_) @type)
(closure_parameters (_) @parameter)
(let_declaration pattern: (_) @variable type: (_)? @type value: (_)? @value) @whole
(let_condition pattern: {SOME} value: (_) @each {IS_SOME})
(let_declaration pattern: {SOME} value: (_) @each {IS_SOME})
(match_expression
  value: (_) @each body: (match_block (match_arm pattern: (match_pattern . {SOME}))) {IS_SOME})
(let_condition pattern: (_) @variable) @whole
(for_expression pattern: (_) @variable value: (_) @each)
(match_pattern . (identifier) @variable (#match? @variable "^[a-z_]"))
(match_pattern . [(tuple_struct_pattern) (struct_pattern) (tuple_pattern) (slice_pattern)
  (or_pattern) (ref_pattern) (reference_pattern) (captured_pattern) (mut_pattern)] @variable)
(tuple_struct_pattern type: (_) @variant . [(identifier) (ref_pattern)] @name)

(token_tree (identifier) @of . (token_tree "{{" (identifier) @key . ":"))
(token_tree (identifier) @of .
  (token_tree ["{{" ","] . (identifier) @key @shorthand . ["," "}}"]) @_all
  (#match? @of "^[A-Z].*[a-z]|^[A-Z]$") (#match? @key "^[a-z_]") (#match? @_all "^[{{]"))
(struct_expression name: (_) @of body: (field_initializer_list [
  (field_initializer field: (_) @key)
  (shorthand_field_initializer (identifier) @key @shorthand)]))
(struct_pattern type: (_) @of (field_pattern name: [
  (field_identifier) @key
  (shorthand_field_identifier) @key @shorthand]))
(attribute . (identifier) @ignore)
"""

RUST = Language(
    name="rust",
    family="rust",
    extensions=(".rs",),
    definitions=DEFINITIONS,
    bindings=BINDINGS,
    preambles=("line_comment", "block_comment", "attribute_item"),
    depth=9,
    expressions=Expressions(
        names=words("identifier field_identifier type_identifier shorthand_field_identifier"),
        members={"field_expression": ("value", "field")},
        calls={
            "call_expression": "function",
            "struct_expression": "name",
            "macro_invocation": "macro",
        },
        through={
            "parenthesized_expression": 0,
            "reference_expression": "value",
            "unary_expression": 0,
            "await_expression": 0,
            "generic_function": "function",
            "generic_type_with_turbofish": "type",
            "reference_type": "type",
            "dynamic_type": "trait",
            "abstract_type": "trait",
        },
        casts={"type_cast_expression": "type"},
        elements={"try_expression": 0, "index_expression": 0},
        arrays={"array_type": "element"},
        generics=words("generic_type"),
        transparent=words("Box Rc Arc Cow Pin RefCell"),
        containers=words("Option Result Vec VecDeque HashSet BTreeSet"),
        unwrappers=words("unwrap expect unwrap_or unwrap_or_default unwrap_or_else"),
        visitors=words("map and_then filter filter_map flat_map for_each any all find retain"),
        keepers=words(
            "cloned to_vec iter iter_mut into_iter rev filter find next get get_mut first last "
            "last_mut pop take ok ok_or map_err"
        ),
        copiers=words("clone to_owned as_ref as_mut borrow borrow_mut"),
        literals=words("string_literal integer_literal"),
        paths=words("scoped_identifier scoped_type_identifier"),
        path_groups=words("scoped_use_list"),
        path_group_parts=words("use_list use_as_clause use_wildcard"),
        token_lists=words("token_tree"),
        patterns={
            **dict.fromkeys(
                words("tuple_pattern slice_pattern or_pattern captured_pattern"),
                (),
            ),
            "tuple_struct_pattern": ("type",),
            "struct_pattern": ("type",),
            "field_pattern": ("field_identifier",),
        },
        declarators=words("ref_pattern reference_pattern mut_pattern"),
        lowercase_patterns=True,
        selves=words("self Self"),
    ),
    rules=Rules(
        imports="crate",
        module_files=("{}.rs", "{}/mod.rs"),
        members_in="impls",
        declaration_line=IMPL,
        separate_methods=True,
        initializer="",
        keywords=words(
            "as async await break const continue crate dyn else enum extern false fn for if impl "
            "in let loop match mod move mut pub ref return self Self static struct super trait "
            "true type unsafe use where while"
        ),
    ),
)
