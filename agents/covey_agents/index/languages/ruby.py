from covey_agents.index.languages.language import Expressions, Language, Rules, words

NAME = "[(constant) @name (scope_resolution scope: (_) @owner name: (_) @name)]"
# A writer, `name=`, is one symbol with its reader.
METHOD = "[(identifier) @name (constant) @name (operator) @name (setter (identifier) @name)]"
# What takes a symbol for the name of one of the class's own members.
NAMERS = (
    "private|protected|public|private_class_method|private_constant|module_function|alias_method|"
    "send|public_send|__send__|method|instance_method|respond_to[?]|autoload|helper_method|"
    "validate|(skip_)?(before|after|around)_[a-z_]+"
)

DEFINITIONS = f"""
(class name: {NAME}) @class
(module name: {NAME}) @module
(method name: {METHOD}) @function
(singleton_method name: {METHOD}) @function
(assignment left: (constant) @name) @constant
"""

BINDINGS = f"""
[(block) (do_block) (lambda)] @scope.block
(call method: (identifier) @_load arguments: (_ . (string . (string_content) @include .))
  (#any-of? @_load "require" "require_relative"))

(class name: {NAME}) @open
(module name: {NAME}) @open
(superclass (_) @base)
(call !receiver method: (identifier) @_mix arguments: (_ [(constant) (scope_resolution)] @base)
  (#any-of? @_mix "include" "prepend" "extend"))
(method body: (_ (_) @result .))
(singleton_method body: (_ (_) @result .))
(return (argument_list . (_) @result))

(call !receiver method: (identifier) @_attr arguments: (_ (simple_symbol) @field)
  (#any-of? @_attr "attr_reader" "attr_writer" "attr_accessor"))
(method_parameters [(identifier) @parameter (_ name: (_) @parameter)])
(block_parameters [(identifier) @parameter (_ name: (_) @parameter)])
(lambda_parameters [(identifier) @parameter (_ name: (_) @parameter)])
(destructured_parameter (identifier) @parameter)
(assignment left: (constant) @name right: (_) @value)
(assignment left: (instance_variable) @field right: (_) @value) @attribute
(operator_assignment left: (instance_variable) @field right: (_) @value) @attribute
(assignment left: [(identifier) (left_assignment_list)] @variable right: (_) @value) @hoisted
(operator_assignment left: (identifier) @variable right: (_) @value) @hoisted
(exception_variable (identifier) @variable)
(for pattern: (_) @variable)
(simple_symbol) @key
(call !receiver method: (identifier) @_namer arguments: (_ (simple_symbol) @spelled)
  (#match? @_namer "^({NAMERS})$"))
(call method: (_) @of arguments: (_ (pair key: (hash_key_symbol) @key)))
(alias (simple_symbol) @spelled)
"""

RUBY = Language(
    name="ruby",
    family="ruby",
    extensions=(".rb", ".rake", ".gemspec"),
    definitions=DEFINITIONS,
    bindings=BINDINGS,
    expressions=Expressions(
        names=words("identifier constant instance_variable simple_symbol"),
        members={"call": ("receiver", "method")},
        calls={"call": "method"},
        through={"parenthesized_statements": -1, "assignment": "right"},
        nulls=words("nil"),
        literals=words("string integer hash regex"),
        lists=words("array"),
        paths=words("scope_resolution"),
        patterns={"left_assignment_list": (), "rest_assignment": ()},
        selves=words("self"),
    ),
    rules=Rules(
        imports="include",
        module_files=("{}.rb",),
        namespaces=True,
        members_in="project",
        declaration_line=rb"\b(class|module|def)\b|^\s*[A-Z]\w*\s*=",
        implicit_self=True,
        dynamic=True,
        keyword_arguments=True,
        strict_arity=False,
        several_bases=rb"(include|prepend) [A-Z]",
        initializer="initialize",
        allocator="new",
        identifier=r"@?[^\W\d]\w*[?!]?",
        keywords=words(
            "alias and begin break case class def do else elsif end ensure false for if in module "
            "next nil not or redo rescue retry return self super then true undef unless until "
            "when while yield"
        ),
    ),
)
