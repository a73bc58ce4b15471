description: Renames a symbol although something may call it by its old name unseen.
goals:
  - >-
    rename [the] [function|method|class|variable|constant|symbol|type|struct|interface|enum|field|attribute|property|helper]
    <old> (to|as|into|->|=>|→) <new> anyway
when: {identifier: ["${old}", "${new}"]}
methods:
  - steps:
      - {id: rename, capability: rename_symbol, args: {old: "${old}", new: "${new}", force: true}}
