// The few words at the top of the page. Green means that the target is being followed now, and nothing less.

export const words = (name) => name.replaceAll("_", " ");

// Returns the text and its class. `targets` has a row, or null, for each target.
export function headline({ mount, paused, silent }, targets, chosen) {
  if (silent) return ["No frames", "lost"];
  if (paused && mount?.engaged !== false) return ["Paused", ""];
  const row = (mount ? targets[0] : targets[chosen]) ?? targets.find(Boolean);
  const name = row && (row.target !== chosen || (mount && row.target)) ? `Target ${row.target} ` : "";
  if (mount && !["tracking", "holding"].includes(mount.mode)) return [words(mount.mode), "lost"];
  if (!row) return ["No target", ""];
  if (!row.locked) return [name + (row.state === "tracking" ? "unseen" : words(row.state)), "lost"];
  const followed = !mount || (row.target === 0 && mount.mode === "tracking");
  return [name ? `${name}locked` : "Locked", followed ? "locked" : ""];
}
