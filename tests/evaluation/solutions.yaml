# Model-written edits, as [path, old, new], that solve each shipped fixture.
python-pagination:
  - [shop/paging.py, "total // size", "max(1, -(-total // size))"]
python-shared-default:
  - [httpkit/options.py, "merged[key].update(value)", "merged[key] = merge(merged[key], value)"]
python-cache-expiry:
  - [cache.py, "time.monotonic):\n", "time.monotonic, ttl=None):\n        self.ttl = ttl\n"]
  - [cache.py, "[key] = value", "[key] = value, self.clock()"]
  - [cache.py, "if key not in self._entries:", "if key not in self._entries or not self._fresh(key):"]
  - [cache.py, "return self._entries[key]", "return self._entries[key][0]"]
  - - cache.py
    - "return len(self._entries)"
    - |-
      return sum(map(self._fresh, self._entries))

          def _fresh(self, key):
              return self.ttl is None or self.clock() - self._entries[key][1] < self.ttl
python-money-rounding:
  - [billing/money.py, "int(float", "round(float"]
  - [billing/split.py, "cents = to_cents(total)", "share, rest = divmod(to_cents(total), len(people))"]
  - [billing/split.py, "cents // len(people)) for name in people", "share + (i < rest)) for i, name in enumerate(people)"]
javascript-once-listener:
  - [src/emitter.js, "this.on(name, wrapper);", "this.on(name, Object.assign(wrapper, { listener }));"]
  - [src/emitter.js, "indexOf(listener)", "findIndex((l) => l === listener || l.listener === listener)"]
  - [src/emitter.js, "of this.#listeners.get(name) ?? [])", "of [...(this.#listeners.get(name) ?? [])])"]
javascript-retry:
  - [src/retry.js, "return action()", "return await action()"]
  - [src/retry.js, "await sleep(", "if (attempt === tries) throw error;\n      await sleep("]
javascript-route-wildcard:
  - - src/pattern.js
    - "if (wanted.length"
    - |-
      if (wanted.at(-1)?.startsWith("*") && given.length >= wanted.length) {
          given.push(given.splice(wanted.length - 1).join("/"));
        }
        if (wanted.length
  - [src/pattern.js, 'part.startsWith(":")', '/^[:*]/.test(part)']
  - - src/router.js
    - "push({ pattern, handler });"
    - |-
      push({ pattern, handler });
          this.routes.sort((a, b) => a.pattern.includes("*") - b.pattern.includes("*"));
c-ring-buffer:
  - [ring.c, "(ring->tail + RING_CAPACITY - ring->head) % RING_CAPACITY", "ring->tail - ring->head"]
  - [ring.c, "tail] = value;\n    ring->tail = (ring->tail + 1) % RING_CAPACITY;", "tail++ % RING_CAPACITY] = value;"]
  - [ring.c, "head];\n    ring->head = (ring->head + 1) % RING_CAPACITY;", "head++ % RING_CAPACITY];"]
c-version-order:
  - [src/version.c, "string.h", "stdlib.h"]
  - - src/version.c
    - "return strcmp(a, b);"
    - |-
      while (*a || *b) {
              char *p, *q;
              long x = strtol(a, &p, 10), y = strtol(b, &q, 10);
              if (x != y) return x < y ? -1 : 1;
              a = p + (*p != 0);
              b = q + (*q != 0);
          }
          return 0;
c-csv-quotes:
  - - csv.c
    - "while (*line && *line != ',') line++;"
    - |-
      if (*line == '"') {
                  char *out = line++;
                  while (*line != '"' || *++line == '"') {
                      if (!*line) return -1;
                      *out++ = *line++;
                  }
                  *out = '\0';
              }
              while (*line && *line != ',') line++;
