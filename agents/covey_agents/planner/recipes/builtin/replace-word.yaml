description: Replaces an unquoted word as plain text, when no model can say what it stands for.
goals:
  - replace <old> (with|by) <new> in (every|each|all) (file|files) (matching|that matches|that match) <glob>
  - replace <old> (with|by) <new> in (every|each|all) <glob> (file|files)
when: {model: false}
steps:
  - {recipe: replace, args: {old: "${old}", new: "${new}", glob: "${glob}"}}
notes: With no model, '${old}' was replaced as plain text, also inside longer words.
