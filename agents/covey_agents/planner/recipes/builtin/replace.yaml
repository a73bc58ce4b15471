description: Replaces a text in every file that matches a pattern.
goals:
  - replace <"old"> (with|by) <"new"> in (every|each|all) (file|files) (matching|that matches|that match) <glob>
  - replace <"old"> (with|by) <"new"> in (every|each|all) <glob> (file|files)
when: {like: {glob: "*[*./]*", old: "?*"}}
steps:
  - id: replace
    capability: edit_file
    for_each: ${glob}
    containing: ${old}
    args: {path: "${file}", old: "${old}", new: "${new}", replace_all: true}
    title: ${file}
