description: Moves a file or a top-level folder into a folder, which need not exist yet.
goals:
  - move [the] [file|folder|directory] <old> into <new>
methods:
  - when: {like: {new: "*[!/].*"}}  # a file's name, unless there is such a folder
    unless: {exists: "/${new}/*"}
    steps:
      - {recipe: move, args: {old: "${old}", new: "${new}"}}
  - when: {like: {old: "*[!/]"}}
    unless: {exists: "/${old}/*"}
    steps:
      - {recipe: move, args: {old: "${old}", new: "${new}/"}}
  - unless: {like: {old: "*/?*"}}
    steps:
      - {recipe: move, args: {old: "${old}", new: "${new}/${old}"}}
