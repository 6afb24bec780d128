// The invisible end of a channel. It lives in a fragment, so a request reruns almost nothing.

export default function ({ data, setStateValue }) {
  const line = channel(data.id);
  line.send = (request) => setStateValue("request", request);
  if (line.live?.token !== data.socket?.token) line.released = 0; // The server has started again.
  line.live = data.socket;
  if (data.socket) liveSocket(data.socket.path);
  // A page that was begun before the last release would put the sliders back. Another is coming.
  const isOvertaken = data.isWithPage && data.socket?.after < line.released && line.reply !== null;
  if (!isOvertaken) line.receive(data.ticket, data.reply);
  tabs().announce(data.revision);
  return () => line.close();
}
