// Connecting, messages and the log, as docs/protocol.md has them.

import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Objm } from "@nats-io/obj";
import { connect, headers, nkeyAuthenticator } from "@nats-io/transport-node";

const VERSION = 1;
const MAX_INLINE_BYTES = 256 * 1024;
const NO_MESSAGE = 10037;
const ALREADY_WRITTEN = 10071;
const NO_STREAM = 10059;
const TRY_AGAIN = [10008, 10009, 10164, NO_STREAM];

export class Failure extends Error {
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

export const now = () => Date.now() / 1000;
export const encode = (message) => JSON.stringify({ ...message, v: VERSION, at: now() });
const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");

export class Bus {
  static async open({ COVEY_CREDENTIALS, COVEY_NATS_URL, COVEY_HOME }) {
    const read = (path) => JSON.parse(readFileSync(path, "utf8"));
    const given = COVEY_CREDENTIALS ? read(COVEY_CREDENTIALS) : {};
    const url = COVEY_NATS_URL || given.url;
    const local = url ? {} : read(`${COVEY_HOME}/local/stack.json`);
    const servers = url?.split(",") ?? [`nats://127.0.0.1:${local.port}`];
    const bus = new Bus();
    bus.nats = await connect({
      servers,
      token: local.token,
      maxReconnectAttempts: -1,
      // Without `host`, Node checks the certificate of a server at an IP address against "localhost".
      ...(given.ca && { tls: { ca: given.ca, host: new URL(servers[0]).hostname } }),
      ...(given.inbox_prefix && { inboxPrefix: given.inbox_prefix }),
      ...(given.nkey_seed && { authenticator: nkeyAuthenticator(Buffer.from(given.nkey_seed)) }),
    });
    return bus;
  }

  /** JetStream's answer, however long the server or a coordinator takes to come. */
  async ask(subject, body, { header, expected } = {}) {
    const options = { timeout: 3000, headers: headers() };
    if (header) options.headers.set(...header);
    while (!this.nats.isClosed()) {
      const answer = await this.nats.request(subject, body, options).then((m) => m.json(), () => null);
      if (answer && (!answer.error || answer.error.err_code === expected)) return answer;
      if (answer && !TRY_AGAIN.includes(answer.error.err_code)) throw new Error(answer.error.description);
      await sleep(250);
    }
    throw new Error("the connection is closed");
  }

  async find(subject) {
    const request = JSON.stringify({ last_by_subj: subject });
    const { message } = await this.ask("$JS.API.STREAM.MSG.GET.COVEY", request, { expected: NO_MESSAGE });
    return message && this.unpack(Buffer.from(message.data, "base64"));
  }

  async write(subject, fact) {
    const header = ["Nats-Expected-Last-Subject-Sequence", "0"];
    await this.ask(subject, await this.pack(fact), { header, expected: ALREADY_WRITTEN });
  }

  async pack(message) {
    const bytes = Buffer.from(encode(message));
    if (bytes.length <= MAX_INLINE_BYTES) return bytes;
    const [blobs, digest] = [await this.blobs(), sha256(bytes)];
    if (!(await blobs.info(digest))) await blobs.putBlob({ name: digest }, bytes);
    return encode({ type: "spilled", digest });
  }

  async unpack(bytes) {
    const message = JSON.parse(Buffer.from(bytes).toString());
    if (message.v > VERSION) throw new Failure("unsupported_version", `cannot read format ${message.v}`);
    if (message.type !== "spilled") return message;
    const blob = await (await this.blobs()).getBlob(message.digest);
    if (!blob || sha256(blob) !== message.digest) throw new Failure("corrupt", "a blob is damaged");
    return this.unpack(blob);
  }

  blobs() {
    return new Objm(this.nats).open("covey_blobs");
  }
}
