// Requests that are repeated until the server has dealt with them.

import { delay } from "./dom.js";

const PATIENCE_S = 20;
const LONGEST_WAIT_S = 5;
const TRIES_BEFORE_TELLING = 2;

/** Gives "lost" and "found" events, as the connection is. */
export const connection = new EventTarget();

export class Refusal extends Error {
  constructor(status) {
    super(`the server refused with status ${status}`);
    this.status = status;
  }
}

/** The reply's bytes. Each try may take longer than the last, for a slow line's sake. */
export async function request(path, options = {}) {
  for (let tries = 1; ; tries++) {
    const giveUp = new AbortController();
    const timer = setTimeout(() => giveUp.abort(), 1000 * PATIENCE_S * tries);
    try {
      const reply = await fetch(path, { ...options, signal: giveUp.signal });
      if (reply.ok) {
        const bytes = await reply.arrayBuffer();
        connection.dispatchEvent(new Event("found"));
        return bytes;
      }
      if (reply.status < 500 && ![408, 429].includes(reply.status)) throw new Refusal(reply.status);
    } catch (error) {
      if (error instanceof Refusal) throw error;
    } finally {
      clearTimeout(timer);
    }
    if (tries >= TRIES_BEFORE_TELLING) connection.dispatchEvent(new Event("lost"));
    await delay(Math.min(0.1 * 2 ** tries, LONGEST_WAIT_S) * (0.5 + Math.random()));
  }
}

export const requestJson = async (path, options) =>
  JSON.parse(new TextDecoder().decode(await request(path, options)));
