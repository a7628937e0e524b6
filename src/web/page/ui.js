// Starts the live UI: the report's views, those that change things, and the loop that follows the store.

import { drawPageWith, redraw } from "../../../crates/report/src/page/dom.js";
import { startPage } from "../../../crates/report/src/page/frame.js";
import { mutantActions } from "../../../crates/report/src/page/mutant.js";
import { holdsResults, resumeOwnJob, watchOtherTabs } from "./actions.js";
import { casesView } from "./cases.js";
import { dismissDialog, drawDialog } from "./dialog.js";
import { generateView } from "./generate.js";
import { actionsOnMutant } from "./mutant-actions.js";
import { hasProject, isUpToDate, project, refresh } from "./project.js";
import { firstSteps, runButton } from "./run.js";
import { selectionView } from "./selection.js";
import { pause, reasonOf, takePulse } from "./server.js";
import { sessionsView } from "./sessions.js";
import { announceFailure, dismiss, drawStatus, status } from "./status.js";

/** How often the server is asked whether anything has changed, in milliseconds. */
const PULSE = 500;
/** After a read, the page waits this many times as long as it took, so that it slows no run down much. */
const REST = 4;

function arrive() {
  dismissDialog();
  // What an action has said while it led to this view is about this view.
  if (!status.activity) dismiss();
}

function drawRest() {
  drawStatus();
  drawDialog();
}

/** Takes in what a terminal or another tab has changed. */
async function catchUp() {
  if (holdsResults()) return;
  const wasIdle = !status.activity;
  const hasChanged = await refresh();
  // A notice may give a score that no longer holds.
  if (hasChanged && wasIdle && !status.activity && !status.notice?.hasFailed) dismiss();
}

async function followStore() {
  for (;;) {
    const started = performance.now();
    try {
      const pulse = await takePulse();
      watchOtherTabs(pulse.jobs);
      if (!isUpToDate(pulse.revision)) await catchUp();
    } catch (error) {
      status.problem = reasonOf(error);
      redraw();
    }
    await pause(Math.max(PULSE, REST * (performance.now() - started)));
  }
}

async function start() {
  drawPageWith(drawStatus);
  await refresh();
  while (!hasProject()) {
    await pause(REST * PULSE);
    await refresh();
  }
  mutantActions.push(actionsOnMutant);
  startPage({
    results: () => project().results,
    withoutMutants: firstSteps,
    moreViews: [
      { name: "sessions", title: "Sessions", show: sessionsView },
      { name: "cases", title: "Cases", show: casesView },
      { name: "generate", title: "Generate", show: generateView },
      { name: "selection", title: "Selection", show: selectionView },
    ],
    tools: runButton,
    drawRest,
    arrive,
  });
  // An edit to a source or to the cases file is no change to the store. It is seen when the user comes back.
  addEventListener("focus", catchUp);
  resumeOwnJob();
  await followStore();
}

addEventListener("unhandledrejection", ({ reason }) => announceFailure("That did not work", [reasonOf(reason)]));
start();
