from dataclasses import replace

from covey_agents.index.languages import javascript

DEFINITIONS = f"""
(abstract_class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @interface
(enum_declaration name: (_) @name) @enum
(type_alias_declaration name: (_) @name) @type
(internal_module name: (identifier) @name) @namespace
(function_signature name: (_) @name) @function
(method_signature name: (property_identifier) @name) @method
(abstract_method_signature name: (property_identifier) @name) @method
(public_field_definition name: (_) @name value: {javascript.FUNCTION}) @method
"""

TYPESCRIPT = replace(
    javascript.JAVASCRIPT,
    name="typescript",
    extensions=(".ts", ".mts", ".cts"),
    definitions=DEFINITIONS + javascript.DEFINITIONS,
    wrappers=(*javascript.JAVASCRIPT.wrappers, "ambient_declaration"),
)
TSX = replace(TYPESCRIPT, name="tsx", extensions=(".tsx",))
