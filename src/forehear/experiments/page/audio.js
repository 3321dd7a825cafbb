// Sounds, and the audio clock. All times are in seconds on that clock.

import { delay } from "./dom.js";
import { request } from "./network.js";

const LEAD_S = 0.03; // a sound that is due sooner than this might start late
const DOWNLOADS = 4;

export class Undecodable extends Error {}

function playbackContext() {
  // iOS otherwise takes Web Audio for a sound effect, which its silent switch mutes.
  if (navigator.audioSession) navigator.audioSession.type = "playback";
  return new AudioContext();
}

export class Player {
  #context = playbackContext();
  #fail;
  /** Rejects once any sound cannot be decoded, whoever asked for it. */
  failure = new Promise((_, reject) => (this.#fail = reject));
  // Files stay compressed until they are needed: a decoded block could fill a phone's memory.
  #files = new Map();

  constructor() {
    // A browser allows sound only after a gesture, and a phone takes that back when it is locked.
    const wake = () => this.#context.resume();
    for (const type of ["click", "keydown", "visibilitychange"]) {
      document.addEventListener(type, wake, { capture: true });
    }
  }

  lacks(names) {
    return names.some((name) => !this.#files.has(name));
  }

  /** Hold these sounds and no others. `progressed` gets the share that has come. */
  async hold(names, progressed = () => {}) {
    const wanted = new Set(names);
    this.#files = new Map([...this.#files].filter(([name]) => wanted.has(name)));
    const queue = [...wanted].filter((name) => !this.#files.has(name));
    const download = async () => {
      for (let name; (name = queue.shift()); ) {
        this.#files.set(name, await request(name));
        progressed(this.#files.size / wanted.size);
      }
    };
    await Promise.all(Array.from({ length: DOWNLOADS }, download));
  }

  async decode(name) {
    const bytes = this.#files.get(name).slice(0);
    try {
      return await this.#context.decodeAudioData(bytes);
    } catch (cause) {
      this.#fail(new Undecodable(`${name} cannot be decoded`, { cause }));
      return this.failure;
    }
  }

  /** Start a decoded sound at time `at`, or as soon after as is safe. */
  play(buffer, at = 0) {
    const source = new AudioBufferSourceNode(this.#context, { buffer });
    const ended = new Promise((resolve) => source.addEventListener("ended", resolve));
    const { currentTime, sampleRate } = this.#context;
    // On a sample, or the browser would interpolate.
    const onset = Math.ceil(Math.max(at, currentTime + LEAD_S) * sampleRate) / sampleRate;
    source.connect(this.#context.destination);
    source.start(onset);
    return { onset, duration: buffer.duration, ended, stop: () => source.stop() };
  }

  /** The time of the sample that was leaving the headphones at an event's time stamp. */
  heardAt(timeStamp = performance.now()) {
    const { currentTime, baseLatency = 0, outputLatency = 0 } = this.#context;
    const { contextTime, performanceTime } = this.#context.getOutputTimestamp?.() ?? {};
    const now = performance.now();
    const stamped = contextTime + (now - performanceTime) / 1000;
    // The stamp is the better guide, unless it is absent, or stale because the clock has stood.
    const isFresh = performanceTime > 0 && Math.abs(currentTime - stamped) < 1;
    const heardNow = isFresh ? stamped : currentTime - baseLatency - outputLatency;
    return heardNow - (now - timeStamp) / 1000;
  }

  /** How far what is heard lags what is rendered, as far as the browser knows. */
  get latency() {
    return Math.max(this.#context.currentTime - this.heardAt(), 0);
  }

  /** Wait until a sound has left the headphones. */
  async heardOut(sound) {
    await sound.ended;
    await delay(sound.onset + sound.duration - this.heardAt());
  }

  /** Wait until there is only so long left to prepare a sound that starts at `time`. */
  until(time, preparing) {
    return delay(time - preparing - LEAD_S - this.#context.currentTime);
  }
}
