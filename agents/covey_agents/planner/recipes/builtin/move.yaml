description: Moves a file or folder.
goals:
  - move [the] [file|folder|directory] <old> to <new>
when: {exists: "${old}"}
unless: {like: {old: "*[*?]*"}}
methods:
  - when: {exists: "/${new}/*"}
    unless: {like: {new: "*/"}}
    steps:
      - {id: move, capability: move_path, args: {source: "${old}", destination: "${new}/"}}
  - steps:
      - {id: move, capability: move_path, args: {source: "${old}", destination: "${new}"}}
notes: Imports and other mentions of ${old} were left as they are.
