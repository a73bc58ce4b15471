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
  - when: {like: {old: "*.*"}, exists: "**/${old}"}
    error: give the whole path of ${old}, from the repository's top
unless: {like: {old: "*[*?]*"}}
notes: Imports and other mentions of ${old} were left as they are.
