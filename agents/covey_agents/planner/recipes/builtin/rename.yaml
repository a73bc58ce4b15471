description: Renames a symbol, or moves a file if the old name is a path.
goals:
  - rename [all] [uses of|occurrences of|references to] <old> (to|as|into|->|=>|→) <new> [everywhere]
  - rename <old> (to|as|into|->|=>|→) <new> (across|throughout|in) the (codebase|project|repo|repository)
methods:
  # A package may have the name of a function in it.
  - when: {exists: "${old}", identifier: ["${old}", "${new}"], symbol: "${old}"}
    unless: {like: {old: "*.*"}}
    steps: &symbol
      - {recipe: rename-symbol, args: {old: "${old}", new: "${new}"}}
  - steps:
      - {recipe: rename-path, args: {old: "${old}", new: "${new}"}}
  - steps: *symbol
