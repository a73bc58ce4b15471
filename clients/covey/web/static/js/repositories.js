// Chooses among the repositories that the server has. With just one, it is hidden.

import { h } from "./dom.js";
import { folderName } from "./format.js";

export function repoPicker(server, chosen) {
  const names = server.repositories.map(folderName);
  const options = server.repositories.map((path, at) => {
    const unique = names.indexOf(names[at]) === names.lastIndexOf(names[at]);
    return h("option", { value: path, selected: path === chosen }, unique ? names[at] : path);
  });
  return h(
    "select",
    { name: "repo", ariaLabel: "Repository", hidden: options.length < 2 },
    options,
  );
}
