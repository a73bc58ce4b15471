description: Renames a file or folder. A file keeps its folder unless the new name has one.
goals:
  - rename [the] (file|folder|directory) <old> (to|as|into|->|=>|→) <new>
methods:
  - when: {like: {old: "*.*"}, only: "${old}"}
    unless: {like: {new: "*/*"}}
    steps:
      - {id: move, capability: move_path, args: {source: "${file}", destination: "${folder}${new}"}}
  - when: {exists: "${old}"}
    steps:
      - {id: move, capability: move_path, args: {source: "${old}", destination: "${new}"}}
unless: {like: {old: "*[*?]*"}}
notes: Imports and other mentions of ${old} were left as they are.
