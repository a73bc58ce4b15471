"""The code graph. Nothing is stored: a question parses the files that mention its name.

Each part imports only those above it:

    parse/       one file by itself: its scopes, and the names bound in them
    resolve/     from a token to the definition that it means, in whichever file
    symbols      from what a person types to a definition
    references   from a definition to the tokens that mean it
    hierarchy    from a class or member to those above and below it
    cache        where a caller starts: `Graphs.open(tree)`
    ask/         the questions of `code_graph`
    rename/      `rename_symbol`
"""
