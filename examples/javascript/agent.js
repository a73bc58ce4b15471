// Serves read-only capabilities in the `query` lane, as docs/protocol.md has it.

import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { jetstream } from "@nats-io/jetstream";
import { Bus, Failure, encode, now } from "./bus.js";

const LANE = "query";
const SLOTS = 4;
const MAX_RESTARTS = 4;
const BUILT_IN = ["coordinator", "planner", "reasoning", "search", "indexer", "executor"];

export async function serve(role, capabilities) {
  await new Agent(await Bus.open(process.env), role, capabilities).serve();
}

class Agent {
  calls = new Set();
  jobs = new Set();
  draining = false;

  constructor(bus, role, capabilities) {
    Object.assign(this, { bus, role, capabilities, id: `${role}-${randomBytes(3).toString("hex")}` });
    this.queue = `${role}_${LANE}`;
    this.cardSubject = `$KV.covey_agents.${role}.${this.id}`;
  }

  async serve() {
    const { bus, role } = this;
    await this.register();
    bus.nats.subscribe("covey.stop", { callback: (_, m) => this.track(this.stop(m)) });
    const addresses = [`one.${this.id}`, ...Object.keys(this.capabilities).map((name) => `any.${name}`)];
    const subscriptions = addresses.flatMap((address) =>
      ["call", "hand"].map((way) =>
        bus.nats.subscribe(`covey.${way}.${role}.${address}`, {
          queue: role,
          callback: (_, m) => m?.reply?.startsWith("_INBOX") && this.track(this.fromCaller(way, m)),
        }),
      ),
    );
    const pulling = Array.from({ length: SLOTS }, () => this.pull());
    await this.announce();
    const announcing = setInterval(() => bus.nats.publish(this.cardSubject, this.card()), 2000);

    await new Promise((resolve) => ["SIGTERM", "SIGINT"].forEach((name) => process.once(name, resolve)));
    this.draining = true;
    await Promise.all([this.announce(), ...subscriptions.map((each) => each.drain()), ...pulling]);
    await Promise.all(this.jobs);
    clearInterval(announcing);
    await bus.ask(this.cardSubject, "", { header: ["KV-Operation", "DEL"] });
    await bus.nats.drain();
  }

  async register() {
    const { bus, role, queue } = this;
    for (const [name, { description, parameters }] of Object.entries(this.capabilities)) {
      const texts = Object.keys(parameters.properties).filter((p) => parameters.properties[p].type === "string");
      const route = { role, lane: LANE, effect: "read", texts };
      await bus.ask(`$KV.covey_capabilities.${role}.${name}`, JSON.stringify({ name, description, parameters, route }));
    }
    const config = {
      durable_name: queue,
      filter_subject: `g.*.*.task.${role}.${LANE}.*`,
      ack_policy: "explicit",
      ack_wait: 2e9,
      max_ack_pending: -1,
      max_waiting: 100000,
    };
    await bus.ask(`$JS.API.CONSUMER.DURABLE.CREATE.COVEY.${queue}`, JSON.stringify({ stream_name: "COVEY", config }));
    this.consumer = await jetstream(bus.nats).consumers.get("COVEY", queue);
  }

  card() {
    const { id, role, draining } = this;
    const [capabilities, lanes] = [Object.keys(this.capabilities), { [LANE]: { slots: SLOTS, busy: this.calls.size } }];
    return JSON.stringify({ v: 1, id, role, pid: process.pid, host: hostname(), capabilities, lanes, draining });
  }

  announce() {
    return this.bus.ask(this.cardSubject, this.card());
  }

  track(job) {
    const tracked = job.catch(console.error).finally(() => this.jobs.delete(tracked));
    this.jobs.add(tracked);
  }

  /** One slot: it asks for a task only when it is free. */
  async pull() {
    while (!this.draining) {
      try {
        const message = await this.consumer.next({ expires: 1000 });
        if (message) await this.holding(() => message.working(), () => this.fromQueue(message));
      } catch (error) {
        console.error(error);
        await sleep(250);
      }
    }
  }

  async holding(beat, work) {
    const timer = setInterval(beat, 500);
    return work().finally(() => clearInterval(timer));
  }

  async fromQueue(message) {
    const [, goal, writer, , , , key] = message.subject.split(".");
    await this.runLogged(goal, key, writer, message.redelivered, () => this.bus.unpack(message.data));
    message.ack();
  }

  async fromCaller(way, message) {
    const { bus } = this;
    await this.holding(() => message.respond("+WPI"), async () => {
      const sent = await bus.unpack(message.data);
      const { goal, key, caller, resent } = sent;
      if (way === "call" && !goal) {
        message.respond(await bus.pack(await this.run(null, key, message.reply, () => sent)));
      } else if (way === "hand") {
        const logged = await bus.find(`g.${goal}.${caller}.task.${this.role}.pinned.${key}`);
        if (logged) message.respond(await bus.pack(await this.runLogged(goal, key, caller, resent, () => logged)));
      }
    });
  }

  async runLogged(goal, key, writer, again, taskOf) {
    const subject = `g.${goal}.${this.role}.ev.result.${key}`;
    const earlier = await this.bus.find(subject);
    if (earlier) return earlier;
    const result = await this.run(goal, key, `covey.progress.${goal}`, async () => {
      if (!BUILT_IN.includes(writer)) throw new Failure("denied", "this agent takes no calls from plug-ins");
      const halt = await this.bus.find(`g.${goal}.control.ev.halt.${key.split(":")[0]}`);
      if (halt) throw new Failure("cancelled", "the goal was stopped");
      if (again) await this.countRestart(goal, key);
      return taskOf();
    });
    await this.bus.write(subject, result);
    return result;
  }

  async countRestart(goal, key) {
    for (let number = 1; number <= MAX_RESTARTS; number++) {
      const note = { type: "note", key: `${key}/restart-${number}`, kind: "restart", value: this.id };
      const subject = `g.${goal}.${this.role}.note.${note.key}`;
      await this.bus.write(subject, note);
      if ((await this.bus.find(subject))?.value === this.id) return;
    }
    throw new Failure("dead_letter", "it keeps losing its agent");
  }

  async run(goal, key, progressSubject, taskOf) {
    const result = { type: "result", key, agent: this.id, started: now() };
    const call = { goal, key, stopper: new AbortController() };
    const { signal } = call.stopper;
    const progress = (text) => this.bus.nats.publish(progressSubject, encode({ type: "progress", key, text }));
    let timer;
    this.calls.add(call);
    try {
      const task = await taskOf();
      if (!Object.hasOwn(this.capabilities, task.capability)) throw new Failure("unknown_capability", task.capability);
      const late = new Failure("timeout", `it took over ${task.timeout} s`);
      if (task.timeout) timer = setTimeout(() => call.stopper.abort(late), task.timeout * 1000);
      result.output = await this.capabilities[task.capability].run(task.args ?? {}, { progress, signal });
    } catch (thrown) {
      const error = signal.reason ?? thrown;
      result.error = { code: error instanceof Failure ? error.code : "internal", message: error.message };
    } finally {
      clearTimeout(timer);
      this.calls.delete(call);
    }
    return result;
  }

  async stop(message) {
    const { goal = null, keys } = message.json();
    for (const call of this.calls) {
      if (call.goal === goal && keys.some((key) => `${call.key}/`.startsWith(`${key}/`))) {
        call.stopper.abort(new Failure("cancelled", "the call was cancelled"));
      }
    }
  }
}
