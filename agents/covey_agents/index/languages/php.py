from covey_agents.index.languages.language import Language

DEFINITIONS = """
(class_declaration name: (_) @name) @class
(trait_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @interface
(enum_declaration name: (_) @name) @enum
(function_definition name: (_) @name) @function
(method_declaration name: (_) @name) @method
(const_element . (name) @name) @constant
"""

PHP = Language(
    name="php",
    extensions=(".php",),
    definitions=DEFINITIONS,
    wrappers=("const_declaration",),
    depth=8,
)
