// The socket to the server. It asks for an update only when the last one has been shown.

const RETRY_MS = 1000;
const PATIENCE_MS = 3000;
let socket;

// Returns whether it could be sent.
export function send(name, values = [], more = {}) {
  const open = socket?.readyState === WebSocket.OPEN;
  if (open) socket.send(JSON.stringify({ name, values, ...more }));
  return open;
}

// `onLoss` is given the run's last message if the run has ended, and null if the link has failed.
export function connect(onUpdate, onLoss, ended = null) {
  const own = (socket = new WebSocket(new URL("link", location.href.replace(/^http/, "ws"))));
  let watchdog;
  // A network that has gone does not close a socket, and an old picture must not pass for a live one.
  const watch = () => {
    clearTimeout(watchdog);
    watchdog = setTimeout(lose, PATIENCE_MS);
  };
  const lose = () => {
    clearTimeout(watchdog);
    own.onopen = own.onclose = own.onmessage = null;
    own.close();
    onLoss(ended);
    setTimeout(connect, RETRY_MS, onUpdate, onLoss, ended);
  };
  watch();
  own.binaryType = "arraybuffer";
  own.onclose = lose;
  own.onopen = () => {
    ended = null;
    send("next");
  };
  own.onmessage = async ({ data }) => {
    if (typeof data === "string") {
      ended = JSON.parse(data);
      return lose();
    }
    watch();
    const bytes = new Uint8Array(data);
    const end = bytes.indexOf("\n".charCodeAt(0));
    const jpeg = bytes.subarray(end + 1);
    const bitmap = jpeg.length ? await createImageBitmap(new Blob([jpeg])) : null;
    if (!own.onmessage) return;
    onUpdate(JSON.parse(new TextDecoder().decode(bytes.subarray(0, end))), bitmap);
    send("next");
  };
}
