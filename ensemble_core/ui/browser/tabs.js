// Asks Python to draw this tab again when another tab has changed the visitor's work.

// On a phone, the menu would stay over the page that was chosen.
document.addEventListener("click", (window.ensembleLabMenu ??= ({ target }) => {
  if (target.closest('[data-testid="stSidebarNavLink"]')) setTimeout(() => document.querySelector('[data-testid="stSidebar"][aria-expanded="true"] [data-testid="stSidebarCollapseButton"] button')?.click());
}));

export default function ({ data, setTriggerValue }) {
  const line = tabs();
  line.onStale = (revision) => setTriggerValue("stale", revision);
  line.announce(data.revision);
}
