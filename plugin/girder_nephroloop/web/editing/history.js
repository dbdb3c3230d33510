// The steps that can be undone and redone.

import { inverted } from "./changes.js";

/** @import {Change} from "./changes.js" */

/** @typedef {{changes: Change[]}} Step */

export class History {
  /** @type {Step[]} */
  done = [];
  /** @type {Step[]} */
  undone = [];

  /** @param {Change[]} changes @param {object} [amend] An earlier step to join. */
  record(changes, amend) {
    const earlier = this.done.find((step) => step === amend);
    earlier?.changes.push(...changes);
    if (earlier || !changes.length) return earlier ?? {};
    const step = { changes: [...changes] };
    this.done.push(step);
    this.undone = [];
    return step;
  }

  /** @param {"undo" | "redo"} direction
   * @param {(changes: Change[]) => Change[]} replay Returns the changes that it made. */
  go(direction, replay) {
    const [from, to] = direction === "undo" ? [this.done, this.undone] : [this.undone, this.done];
    const step = from.pop();
    const changes = step ? replay(inverted(step.changes)) : [];
    if (changes.length) to.push({ changes });
    return changes;
  }
}
