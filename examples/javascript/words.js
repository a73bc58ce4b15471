// COVEY_CREDENTIALS=words.json node words.js, then: covey call count_words --args '{"text": "a b"}'

import { setTimeout as sleep } from "node:timers/promises";
import { serve } from "./agent.js";
import { Failure } from "./bus.js";

await serve("words", {
  count_words: {
    description: "Count the words of a text.",
    parameters: {
      type: "object",
      properties: { text: { type: "string" }, pause: { type: "number", description: "Seconds" } },
      required: ["text"],
    },
    async run({ text, pause = 0 }, { progress, signal }) {
      if (typeof text !== "string") throw new Failure("invalid_arguments", "text must be a string");
      progress("counting");
      await sleep(pause * 1000, null, { signal });
      return text.split(/\s+/).filter(Boolean).length;
    },
  },
});
