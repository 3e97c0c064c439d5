// What is the same for every rank: the verdict at the top, and the command and notes at the end.
"use strict";

function showVerdict() {
  document.title = `oomsim: ${run.headline}`;
  byId("verdict").className = run.message ? "failed" : run.isAtRisk ? "at-risk" : "";
  showText("caption", run.caption);
  showText("headline", unbroken(run.headline));
  showText("reason", unbroken(`${run.reason} ${run.leak}`.trim()));
  const caveats = [...run.notes.slice(0, run.leadingNotes), run.closeCall];
  showText("caveats", unbroken(caveats.join(" ").trim()));
  showText("notes", run.notes.slice(run.leadingNotes).join(" "));
  byId("message").replaceChildren(makeCopyable(run.message));
  byId("message-box").hidden = !run.message;
  byId("advise-box").hidden = !run.message || !run.adviseCommand;
  byId("advise-command").replaceChildren(makeCopyable(run.adviseCommand));
  byId("command").replaceChildren(makeCopyable(run.command));
}
