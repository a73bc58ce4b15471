description: Renames a symbol, or moves a file if the old name is a path.
goals:
  - >-
    (rename|change the name of) [all] [uses of|occurrences of|references to|from] <old> (to|as|into|->|=>|→) <new>
    [everywhere|across|throughout|in] [the|this] [whole|entire] [codebase|project|repo|repository]
    [and update|and fix] [all|every] [the|its] [callers|caller|references|uses|usages|call sites]
methods:
  # A package may have the name of a function in it.
  - when: {exists: "${old}", identifier: ["${old}", "${new}"], symbol: "${old}"}
    unless: {like: {old: "*.*"}}
    steps: &symbol
      - {recipe: rename-symbol, args: {old: "${old}", new: "${new}"}}
  - steps:
      - {recipe: rename-path, args: {old: "${old}", new: "${new}"}}
  - steps: *symbol
