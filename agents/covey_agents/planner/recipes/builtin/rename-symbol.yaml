description: Renames a symbol and every reference to it, through the code graph.
# Where `rename` fits as well, it wins: it tells symbols from paths.
goals:
  - >-
    rename [the] [function|method|class|variable|constant|symbol|type|struct|interface|enum|field|attribute|property|helper]
    [called|named] <old> [function|method|class|variable|constant] (to|as|into|->|=>|→) <new>
    [everywhere|across|throughout|in] [the|this] [whole|entire] [codebase|project|repo|repository]
    [and update|and fix] [all|every] [the|its] [callers|caller|references|uses|usages|call sites]
  - >-
    rename [the] [function|method|class|variable|constant|symbol|type|struct|interface|enum|field|attribute|property|helper]
    <old> (in|of|from) <path> (to|as|into|->|=>|→) <new>
  - >-
    rename [the] [function|method|class|variable|constant|symbol|type|struct|interface|enum|field|attribute|property|helper]
    <old> (to|as|into|->|=>|→) <new> in <path>
when: {identifier: ["${old}", "${new}"]}
methods:
  - unless: {like: {path: "?*"}}
    steps:
      - {id: rename, capability: rename_symbol, args: {old: "${old}", new: "${new}"}}
  - when: {only: "${path}"}
    steps:
      - {id: rename, capability: rename_symbol, args: {old: "${old}", new: "${new}", path: "${file}"}}
