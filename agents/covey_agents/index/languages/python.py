from covey_agents.index.languages.language import Language

DEFINITIONS = """
(class_definition name: (identifier) @name) @class
(function_definition name: (identifier) @name) @function
(module (assignment left: (identifier) @name) @variable)
"""

PYTHON = Language(
    name="python",
    extensions=(".py", ".pyi", ".pyw"),
    definitions=DEFINITIONS,
    wrappers=("decorated_definition",),
    depth=7,
)
