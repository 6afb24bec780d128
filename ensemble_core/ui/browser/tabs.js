// Asks Python to draw this tab again when another tab has changed the visitor's work.

export default function ({ data, setTriggerValue }) {
  const line = tabs();
  line.onStale = (revision) => setTriggerValue("stale", revision);
  line.announce(data.revision);
}
