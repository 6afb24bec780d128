// The invisible end of a channel. It lives in a fragment, so a request reruns almost nothing.

export default function ({ data, setStateValue }) {
  const line = channel(data.id);
  line.send = (request) => setStateValue("request", request);
  line.live = data.socket;
  if (data.socket) liveSocket(data.socket.path);
  // A page that was begun before the last release would put the sliders back. Another is coming.
  if (!data.socket || data.socket.after >= line.released || line.reply === null) line.receive(data.ticket, data.reply);
  tabs().announce(data.revision);
  return () => line.close();
}
