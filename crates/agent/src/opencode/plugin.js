// Written by `reprogate init --agent opencode`, which replaces any change to this file.
//
// It passes OpenCode's events to reprogate's hooks. If a hook cannot be run, the work goes on.

import { spawn } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";

/**
 * @typedef {{ block?: string, context?: string }} Reply
 * @typedef {{ sessionID: string, tool: string, args?: unknown }} Call
 * @typedef {{ type: string, text?: string }} Part
 * @typedef {{ agent?: string, model?: unknown }} Speaker
 * @typedef {object} Session
 * @property {string} [parent] The session that started this subagent.
 * @property {Promise<Reply>} [start]
 * @property {Reply} [prompt]
 * @property {Speaker} [speaker]
 * @property {boolean} [isWorking] It has had a prompt, and has not been stopped since.
 * @property {Promise<void>} [hold]
 * @typedef {object} Client
 * @property {{ prompt(request: object): Promise<{ error?: unknown }> }} session
 * @property {{ showToast(request: object): Promise<unknown> }} tui
 */

const MINUTE = 60_000;
/** `opencode run` begins to shut down within this many milliseconds of going idle. */
const SHUTDOWN = 1000;
const WRITERS = new Set(["bash", "write", "edit", "multiedit", "patch", "apply_patch"]);

/**
 * A prompt during shutdown starts a second instance of the plugin, which has to share these.
 * @type {Map<string, Session>}
 */
const sessions = new Map();

/** @param {string} id */
function session(id) {
  const found = sessions.get(id) ?? {};
  sessions.set(id, found);
  return found;
}

/**
 * @param {string} id
 * @returns {string}
 */
function rootOf(id) {
  const { parent } = session(id);
  return parent ? rootOf(parent) : id;
}

/**
 * @param {string} hook
 * @param {string} cwd
 * @param {object} payload
 * @returns {Promise<{ code: number | null, stdout: string, stderr: string }>}
 */
function run(hook, cwd, payload) {
  return new Promise((resolve, reject) => {
    const timeout = hook === "stop" ? 10 * MINUTE : MINUTE;
    const child = spawn("reprogate", [hook, "--agent", "opencode"], { cwd, timeout });
    const output = { stdout: "", stderr: "" };
    child.on("error", reject).on("close", (code) => resolve({ code, ...output }));
    child.stdout.setEncoding("utf8").on("data", (text) => (output.stdout += text));
    child.stderr.setEncoding("utf8").on("data", (text) => (output.stderr += text));
    child.stdin.on("error", reject).end(JSON.stringify({ cwd, ...payload }));
  });
}

/** @param {{ client: Client, directory: string }} host */
export const Reprogate = async ({ client, directory }) => {
  /**
   * @param {string} hook
   * @param {string} event
   * @param {string} id
   * @param {object} fields
   * @returns {Promise<Reply>}
   */
  async function ask(hook, event, id, fields) {
    const caller = { session_id: rootOf(id), agent_id: session(id).parent && id };
    try {
      const payload = { hook_event_name: event, ...caller, ...fields };
      const { code, stdout, stderr } = await run(hook, directory, payload);
      if (code === 2) return { block: stderr.trim() };
      const { systemMessage: message, hookSpecificOutput } = JSON.parse(stdout || "{}");
      if (message) client.tui.showToast({ body: { message, variant: "warning" } }).catch(() => {});
      return { context: hookSpecificOutput?.additionalContext };
    } catch {
      return {};
    }
  }

  /**
   * OpenCode has no stop hook, so each objection to a stop is sent as a new prompt.
   * @param {string} id
   */
  async function hold(id) {
    const state = session(id);
    for (let isHeld = false; state.isWorking; isHeld = true) {
      state.isWorking = false;
      const { block } = await ask("stop", "Stop", id, { stop_hook_active: isHeld });
      if (!block) return;
      // Shutting down cancels a prompt that is already running, but not a later one.
      if (!isHeld) await sleep(SHUTDOWN);
      // The person has sent a prompt meanwhile, and its own stop will be judged.
      if (state.isWorking) return;
      const body = { ...state.speaker, parts: [{ type: "text", text: block }] };
      if ((await client.session.prompt({ path: { id }, body })).error) return;
    }
  }

  return {
    /** @param {{ event: { type: string, properties: { sessionID?: string, info?: { parentID?: string } } } }} input */
    async event({ event: { type, properties } }) {
      const id = properties?.sessionID;
      if (!id) return;
      const state = session(id);
      if (type === "session.created") state.parent = properties.info?.parentID;
      // A turn that failed, or that the person interrupted, is not started again.
      if (type === "session.error") state.isWorking = false;
      if (type === "session.idle") {
        state.hold ??= hold(id)
          .catch(() => {})
          .finally(() => delete state.hold);
      }
    },

    /**
     * @param {{ sessionID: string }} input
     * @param {{ message: Speaker, parts: Part[] }} output
     */
    async "chat.message"({ sessionID }, { message, parts }) {
      const state = session(sessionID);
      if (state.parent) return;
      state.isWorking = true;
      state.speaker = { agent: message.agent, model: message.model };
      // A resumed session has no event of its own, so every session starts at its first prompt.
      await (state.start ??= ask("session-start", "SessionStart", sessionID, {}));
      const prompt = parts.flatMap((part) => part.text ?? []).join("\n");
      state.prompt = await ask("session-start", "UserPromptSubmit", sessionID, { prompt });
    },

    /**
     * @param {{ sessionID?: string }} input
     * @param {{ system: string[] }} output
     */
    async "experimental.chat.system.transform"({ sessionID }, { system }) {
      if (!sessionID) return;
      const { start, prompt } = session(sessionID);
      system.push(...[await start, prompt].flatMap((reply) => reply?.context ?? []));
    },

    /**
     * @param {Call} input
     * @param {{ args: unknown }} output
     */
    async "tool.execute.before"({ sessionID, tool }, { args }) {
      if (!WRITERS.has(tool)) return;
      const fields = { tool_name: tool, tool_input: args };
      const { block } = await ask("pre-edit", "PreToolUse", sessionID, fields);
      if (block) throw new Error(block);
    },

    /**
     * @param {Call} input
     * @param {{ output: string }} result
     */
    async "tool.execute.after"({ sessionID, tool, args }, result) {
      if (tool !== "bash") return;
      const fields = { tool_name: tool, tool_input: args };
      const { block } = await ask("post-edit", "PostToolUse", sessionID, fields);
      if (block) result.output += `\n\n${block}`;
    },

    async dispose() {
      await Promise.all([...sessions.values()].map((state) => state.hold));
    },
  };
};
