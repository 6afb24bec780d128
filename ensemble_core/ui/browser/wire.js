// The invisible end of a channel. It lives in a fragment, so a request reruns almost nothing.

export default function ({ data, setStateValue }) {
  const line = channel(data.id);
  line.send = (request) => setStateValue("request", request);
  line.receive(data.ticket, data.reply);
  tabs().announce(data.revision);
  return () => line.close();
}
