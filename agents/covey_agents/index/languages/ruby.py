from covey_agents.index.languages.language import Language

NAME = "[(constant) @name (scope_resolution scope: (_) @owner name: (_) @name)]"

DEFINITIONS = f"""
(class name: {NAME}) @class
(module name: {NAME}) @module
(method name: (_) @name) @function
(singleton_method name: (_) @name) @function
(assignment left: (constant) @name) @constant
"""

RUBY = Language(name="ruby", extensions=(".rb", ".rake", ".gemspec"), definitions=DEFINITIONS)
