// The batches that made the segments which strand memory at the OOM.
"use strict";

/**
 * @param {Rank} rank
 * @param {Visit} visit
 */
function showOrigins({ oom }, visit) {
  byId("origins").hidden = !oom || !oom.origins.length;
  if (!oom) return;
  const rows = oom.origins.map((origin) =>
    makeButton(
      "measure",
      () => visit(origin, "map"),
      make("span", "size", sizeText(origin.stranded)),
      makeBar(origin.stranded / oom.origins[0].stranded),
      make("span", "why", origin.segments)
    )
  );
  byId("origin-bars").replaceChildren(...rows);
  showText("origin-note", `Choose one to see its step's new segments. ${oom.originCaveat}`);
}
