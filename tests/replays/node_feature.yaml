# The repository and the replies are model-written.
goal: Give slug an optional maximum number of words, and have links keep at most four.
needs: npm
files:
  package.json: |
    {"name": "slug", "type": "module", "scripts": {"test": "node --test"}}
  src/links.js: |
    import { slug } from "./slug.js";

    export function link(post) {
      return `/posts/${slug(post.title)}`;
    }
  src/slug.js: |
    export function slug(title) {
      return title.toLowerCase().match(/[a-z0-9]+/g).join("-");
    }
  test/links.test.js: |
    import assert from "node:assert";
    import test from "node:test";
    import { link } from "../src/links.js";

    test("a link holds the title", () => {
      assert.equal(link({ title: "Hello, World" }), "/posts/hello-world");
    });
turns:
- relies_on:
  - export function slug
  - export function link
  - a link holds the title
  - npm run test
  calls:
  - edit_file:
      path: src/slug.js
      old: slug(title)
      new: slug(title, maxWords = Infinity)
  - edit_file:
      path: src/slug.js
      old: .join(
      new: .slice(0, maxWords).join(
  - edit_file:
      path: src/links.js
      old: post.title
      new: post.title, 4
  - edit_file:
      path: test/links.test.js
      old: test("a link holds
      new: |-
        test("a link keeps four words", () => {
          assert.equal(link({ title: "a b c d e" }), "/posts/a-b-c-d");
        });

        test("a link holds
  - run_shell:
      command: npm test
- relies_on:
  - exit code 0
  - a link keeps four words
  says: slug takes an optional maxWords (src/slug.js:1-2), and links pass 4 (src/links.js:4). Both tests
    pass.
patch_holds: +  return `/posts/${slug(post.title, 4)}`;
