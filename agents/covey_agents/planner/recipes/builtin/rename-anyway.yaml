description: Renames a symbol although something may call it by its old name unseen.
goals:
  - >-
    rename [the] [function|method|class|variable|constant|symbol|type|struct|interface|enum|field|attribute|property|helper]
    <old> (to|as|into|->|=>|→) <new> anyway
  - >-
    rename [the] [function|method|class|variable|constant|symbol|type|struct|interface|enum|field|attribute|property|helper]
    <old> (in|of|from) <path> (to|as|into|->|=>|→) <new> anyway
  - >-
    rename [the] [function|method|class|variable|constant|symbol|type|struct|interface|enum|field|attribute|property|helper]
    <old> (to|as|into|->|=>|→) <new> in <path> anyway
when: {identifier: ["${old}", "${new}"]}
methods:
  - unless: {like: {path: "?*"}}
    steps:
      - {id: rename, capability: rename_symbol, args: {old: "${old}", new: "${new}", force: true}}
  - when: {only: "${path}"}
    steps:
      - id: rename
        capability: rename_symbol
        args: {old: "${old}", new: "${new}", path: "${file}", force: true}
