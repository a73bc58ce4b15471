description: Has a model do one task in every file that matches a pattern, all at once.
goals:
  - <task...> (in|to|for|from) (every|each|all) (file|files) (matching|that matches|that match) <glob>
  - <task...> (in|to|for|from) (every|each|all) <glob> (file|files)
  - (in|for) (every|each|all) (file|files) (matching|that matches|that match) <glob> <task...>
when: {model: true, like: {glob: "*[*./]*"}, exists: "${glob}"}
steps:
  - id: edit
    capability: reason
    for_each: ${glob}
    args:
      task: "In ${file}, and in no other file: ${task}"
      difficulty: simple
    title: ${file}
