description: Runs a command on every file that matches a pattern, with the file as $file, or else last.
goals:
  - run <command...> (on|for) (every|each|all) (file|files) (matching|that matches|that match) <glob>
  - run <command...> (on|for) (every|each|all) <glob> (file|files)
when: {like: {glob: "*[*./]*"}}
unless: {like: {command: "the *"}}  # "the formatter" describes a command
methods:
  - when: {like: {command: "*${file}*"}}
    steps: &named
      - id: run
        capability: run_shell
        for_each: ${glob}
        args:
          command: file=./${file} sh -c ${command}
        title: ${file}
  - when: {like: {command: "*$file*"}}
    steps: *named
  - steps:
      - id: run
        capability: run_shell
        for_each: ${glob}
        args:
          command: sh -c ${command}' "$1"' sh ./${file}
        title: ${file}
