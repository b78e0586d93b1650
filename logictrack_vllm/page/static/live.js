// The page's entry: its two views, and what it learns from the server at the start.

import { get } from "./client.js";
import { startConversation } from "./conversation.js";
import { byId } from "./dom.js";
import { fillMenus } from "./menus.js";
import { fail } from "./notices.js";
import { startReview } from "./review.js";

/** One page holds both, since going to another would lose the key. */
function showView() {
  const wanted = location.hash === "#review" ? "#review" : "#conversation";
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === wanted ? "page" : null;
    byId(link.dataset.view).hidden = link.hash !== wanted;
  }
}

/** Nobody can ask before they have seen the rule sets that there are to choose from. */
async function connect() {
  const about = await get("logictrack/about");
  byId("served").textContent = about.model;
  fillMenus(about, await get("models"));
  byId("ask").hidden = false;
  byId("message").focus({ preventScroll: true });
}

addEventListener("hashchange", showView);
showView();
connect().catch(fail);
startConversation();
startReview();
